"""Where a block runs, and the definitions that its run has pinned."""

from dataclasses import dataclass, replace
from typing import Self, TypeVar

from tabwire.errors import Invalid, TabwireError
from tabwire.runs.run import Run
from tabwire.spec.base import Definition
from tabwire.spec.bot import Bot
from tabwire.store.library import Library
from tabwire.store.pins import pin
from tabwire.values import JsonObject

D = TypeVar("D", bound=Definition)

BODY = "~"
"""The step in a path at which a function's blocks begin."""
WIDTH = 32


class BlockFailed(Invalid):
    """Its message already says which block."""


class OutcomeUnknown(TabwireError):
    """A write may or may not have happened."""


@dataclass(frozen=True, slots=True)
class Frame:
    run: Run
    bot: Bot
    """The bot that called the function, or else the built-in one."""
    path: str
    variables: JsonObject
    width: int = WIDTH
    """How many elements a loop here may work on at once."""
    macro: bool = False

    def at(self, step: str | int, variables: JsonObject | None = None) -> Self:
        return replace(self, path=f"{self.path}/{step}", variables=self.variables | (variables or {}))


def override_bot(run: Run, path: str, bot: str) -> None:
    """Note that every step of the chain that runs at `path` has been given this bot."""
    if f"bot:{path}" not in run.journal:
        run.record(f"bot:{path}", bot)


def overriding_bot(run: Run, path: str) -> str | None:
    """That bot, if `path` is one of those steps itself, and not a call that its model makes."""
    chain, _, step = path.rpartition(f"/{BODY}/")
    return None if "/" in step else run.journal.get(f"bot:{chain}")


async def pinned(run: Run, library: Library, model: type[D], name: str) -> D:
    """The version that was published when the run first needed it."""
    key = f"pinned:{model.__name__}/{name}"
    if key not in run.journal:
        definition, version = library.published(model, name)
        run.record(key, version)
        run.conversation.attach(pin(run.conversation.id, run.id, definition.kind, name, version))
    return await library.at(model, name, run.journal[key])
