"""What is said about an undo that would overwrite a later change."""

from typing import Annotated

from pydantic import Field

from tabwire.protocol.shapes import Change, Id, Shape
from tabwire.values import Json


class UndoTerms(Shape):
    """The `arguments` of an `invoke` that has `undo`."""

    together: list[str] = []
    """The calls that are undone with this one, or that belong to the same turns. None of them stands in its way."""
    overwrite: str | None = None
    """The `id` of a `Touched` that the person has accepted. It holds only while nothing more has changed."""


class Touched(Shape):
    """What has happened since a call. It is the `value` of an undo that ends as `not_run` for that reason."""

    id: Id
    later: list[Id] = Field([], max_length=10_000)
    """The later calls that touched what the undo depends on, or may have."""
    state: dict[str, Annotated[list[Json], Field(min_length=2, max_length=2)]] = {}
    """For each value that is no longer as the call left it: what it was, and what it is."""
    notes: list[str] = []
    """What the undo's own checks say. An empty one only says that something has changed."""
    final: bool | None = None
    """This person may not overwrite it."""


class LaterCall(Shape):
    id: str
    title: str


class UndoConflict(Shape):
    """Why an undo has stopped. Nothing was overwritten."""

    id: str | None = None
    """Pass it as `overwrite` to undo all the same. Left out if this person may not."""
    later: list[LaterCall]
    """The calls of the later turns that touched the same thing. Pass their ids as `later` to undo those too."""
    others: int
    """How many more calls did that cannot be undone from here, such as another caller's."""
    changes: list[Change]
    notes: list[str]
    """The app's own words for what has changed."""


class StandingChanges(Shape):
    """What the turns that would be replaced have changed. They have not been replaced: ask again with `changes`."""

    undoable: list[LaterCall]
    lasting: list[LaterCall]
    """The calls that cannot be undone."""
    conflict: UndoConflict | None = None
    """Why the undo that was asked for has stopped."""
