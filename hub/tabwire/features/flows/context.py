"""The interpreter's state: a block's context, the stack of open blocks, and what a run notes in its journal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self, TypeVar
from weakref import WeakKeyDictionary

from tabwire.core.definitions.base import Definition
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.pins import pin
from tabwire.core.runs.run import Run
from tabwire.features.flows.function_spec import Block, Loop, UseLlm
from tabwire.values import JsonObject

D = TypeVar("D", bound=Definition)

BODY = "~"
"""The path segment at which a function's blocks begin."""
MOST_CONCURRENCY = 32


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
    """Whether it was started by name, so that its `roles` apply. Otherwise a binding or a block called it."""
    draft: bool = False


@dataclass(frozen=True, slots=True)
class BlockContext:
    run: Run
    bot: Bot
    """The bot that called the function, or else the built-in one."""
    flow: Flow
    path: str
    variables: JsonObject
    concurrency: int = MOST_CONCURRENCY
    """How many elements a loop here may work on at once."""

    def at(self, step: str | int, variables: JsonObject | None = None) -> Self:
        return replace(self, path=f"{self.path}/{step}", variables=self.variables | (variables or {}))


def override_bot(run: Run, path: str, bot: str) -> None:
    """Record that every step of the chain at `path` uses this bot."""
    if f"bot:{path}" not in run.journal:
        run.record(f"bot:{path}", bot)


def overriding_bot(run: Run, path: str) -> str | None:
    """The bot that `override_bot` recorded, if `path` is a step of that chain and not a call by a step's model."""
    chain, _, step = path.rpartition(f"/{BODY}/")
    return None if "/" in step else run.journal.get(f"bot:{chain}")


def record_skipped(run: Run, path: str) -> None:
    """Record that a test run skipped the write at `path`."""
    run.record(f"unsent:{path}", True)


def was_skipped(journal: JsonObject, path: str) -> bool:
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


@dataclass(frozen=True, slots=True)
class OpenBlock:
    context: BlockContext
    block: Block
    later: Sequence[Block]
    """The blocks that follow it in its function, branch or loop."""

    @property
    def ahead(self) -> list[Block]:
        """What may still run at this level. A loop may go round again, and a model may make more calls."""
        return [self.block, *self.later] if isinstance(self.block, Loop | UseLlm) else list(self.later)


class CallStack:
    def __init__(self) -> None:
        self._open: WeakKeyDictionary[Run, dict[str, OpenBlock]] = WeakKeyDictionary()

    @contextmanager
    def inside(self, context: BlockContext, block: Block, later: Sequence[Block]) -> Iterator[None]:
        by_path = self._open.setdefault(context.run, {})
        by_path[context.path] = OpenBlock(context, block, later)
        try:
            yield
        finally:
            del by_path[context.path]

    def around(self, run: Run, path: str) -> list[OpenBlock]:
        """The blocks that a call at this path is made from, outermost first."""
        if not (by_path := self._open.get(run)):
            return []
        steps = path.split("/")
        paths = ("/".join(steps[:count]) for count in range(1, len(steps) + 1))
        return [by_path[each] for each in paths if each in by_path]
