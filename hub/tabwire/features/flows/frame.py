"""Where a block runs, and the definitions that its run has pinned."""

from dataclasses import dataclass, replace
from typing import Self, TypeVar

from tabwire.core.definitions.base import Definition
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.pins import pin
from tabwire.core.runs.run import Run
from tabwire.values import JsonObject

D = TypeVar("D", bound=Definition)

BODY = "~"
"""The step in a path at which a function's blocks begin."""
WIDTH = 32


@dataclass(frozen=True, slots=True)
class Flow:
    """The function or chain that a block belongs to."""

    ref: str
    """Such as `function:refund`."""
    version: int | None = None
    """None for a draft."""
    macro: bool = False
    private: bool = True
    """Whether its calls' arguments and results are for authors only. Those of a person's own macro are not."""
    by_name: bool = False
    """Its `roles` let it start. Otherwise a binding or a block did."""
    draft: bool = False


@dataclass(frozen=True, slots=True)
class Frame:
    run: Run
    bot: Bot
    """The bot that called the function, or else the built-in one."""
    flow: Flow
    path: str
    variables: JsonObject
    width: int = WIDTH
    """How many elements a loop here may work on at once."""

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


def leave_unsent(run: Run, path: str) -> None:
    """Note that a test run has left out the write at `path`."""
    run.record(f"unsent:{path}", True)


def unsent(journal: JsonObject, path: str) -> bool:
    return f"unsent:{path}" in journal


def pinned_version(run: Run, library: Library, model: type[Definition], name: str) -> int:
    """The version that was published when the run first needed it."""
    key = f"pinned:{model.__name__}/{name}"
    if key not in run.journal:
        definition, version = library.published(model, name)
        run.record(key, version)
        run.conversation.attach(pin(run.conversation.id, run.id, definition.kind, name, version))
    return int(run.journal[key])


async def pinned(run: Run, library: Library, model: type[D], name: str) -> D:
    return await library.at(model, name, pinned_version(run, library, model, name))
