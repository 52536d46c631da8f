"""The blocks that each run is in the middle of. A replay enters them again, so none of this is stored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from tabwire.core.runs.run import Run
from tabwire.features.flows.frame import Frame
from tabwire.features.flows.function_spec import Block, Loop, UseLlm


@dataclass(frozen=True, slots=True)
class OpenBlock:
    frame: Frame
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
    def inside(self, frame: Frame, block: Block, later: Sequence[Block]) -> Iterator[None]:
        by_path = self._open.setdefault(frame.run, {})
        by_path[frame.path] = OpenBlock(frame, block, later)
        try:
            yield
        finally:
            del by_path[frame.path]

    def around(self, run: Run, path: str) -> list[OpenBlock]:
        """The blocks that a call at this path is made from, outermost first."""
        if not (by_path := self._open.get(run)):
            return []
        steps = path.split("/")
        paths = ("/".join(steps[:count]) for count in range(1, len(steps) + 1))
        return [by_path[each] for each in paths if each in by_path]
