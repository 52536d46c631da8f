"""A conversation's runs as a tree, and which of its branches is the present one.

Each run follows the one that was last on the branch when it began. Editing a message, or regenerating a reply, starts a
turn beside the old one, as another *version* of it. What is not on the present branch is hidden, and never deleted.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tabwire.protocol.events import BranchChanged, RunStarted

SUGGESTIONS = "suggestions"
"""The kind of run that writes a turn's follow-up suggestions. It has no place of its own in the tree."""


@dataclass(slots=True)
class Tree:
    parents: dict[str, str | None] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    tip: str | None = None
    """The last run on the present branch."""
    hidden: set[str] = field(default_factory=set)
    """The runs that are not on the present branch."""
    changes: int = 0
    """How often the conversation has moved to another branch."""
    _followed: dict[str | None, str] = field(default_factory=dict)
    """For each run, the one that came next when it was last on the present branch."""
    _versions: dict[str, list[str]] = field(default_factory=dict)

    def add(self, event: RunStarted) -> None:
        if event.kind != SUGGESTIONS:
            self.parents[event.run], self.kinds[event.run] = self.tip, event.kind
            self._extend(event.run)

    def move(self, event: BranchChanged) -> None:
        self.changes += 1
        self.hidden.update(event.hidden)
        self.hidden.difference_update(event.shown)
        self.tip = self.parents[event.hidden[0]]
        for run in event.shown:
            self._extend(run)
        self._versions |= dict.fromkeys(event.versions, event.versions)

    def is_present(self, run: str) -> bool:
        return run in self.parents and run not in self.hidden

    def versions(self, run: str) -> list[str]:
        """The turn and those that stand beside it, oldest first."""
        return self._versions.get(run, [run])

    def back_from(self, run: str | None) -> Iterator[str]:
        """The run, and then each one before it."""
        while run is not None:
            yield run
            run = self.parents.get(run)

    def onward_from(self, run: str) -> list[str]:
        """The run, and those that followed it when it was last on the present branch."""
        runs = [run]
        while following := self._followed.get(runs[-1]):
            runs.append(following)
        return runs

    def _extend(self, run: str) -> None:
        self._followed[self.tip] = run
        self.tip = run
