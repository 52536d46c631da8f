"""A definition as the library holds it: its draft, and what is published of it."""

from dataclasses import dataclass
from functools import cached_property

from tabwire.core.definitions.base import Definition, body_of


@dataclass(frozen=True)
class Entry:
    draft: Definition
    revision: int
    """Grows with each saved draft, for optimistic locking between editors."""
    updated_at: int
    version: int | None = None
    """What conversations and runs pin. No two definitions that have had this name share a version."""
    published: Definition | None = None
    after: int = 0
    """The versions up to this one were those of deleted definitions with the same name."""

    @property
    def number(self) -> int | None:
        """The published version as authors count it, from 1."""
        return self.version and self.version - self.after

    @cached_property
    def changed(self) -> bool:
        """Whether the draft differs from the published version."""
        live = self.published
        return live is not self.draft and (live is None or body_of(live) != body_of(self.draft))
