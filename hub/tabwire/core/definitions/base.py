"""What all definitions share."""

from collections.abc import Callable, Mapping
from typing import Annotated, ClassVar

from pydantic import ConfigDict, Field

from tabwire.documented import Documented

Name = Annotated[str, Field(pattern=r"^[a-zA-Z][a-zA-Z0-9_-]{0,63}$")]
VariableName = Annotated[str, Field(pattern=r"^[a-zA-Z_][a-zA-Z0-9_]{0,63}$")]


class Spec(Documented):
    """An unknown field is an error: in a file that a person typed, it is a misspelling."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Definition(Spec):
    """Something that an author makes, stored as a draft and as published versions, and exported as one file."""

    # False for a kind that has data stored under its name, such as a bot's conversations.
    renamable: ClassVar[bool] = False

    kind: str
    name: Name
    title: str = Field("", max_length=200)
    description: str = Field("", max_length=10_000)

    def belongs_to(self, kind: str, name: str) -> bool:
        """Whether it is deleted together with that definition."""
        return False


class Fault(Documented):
    """Something wrong with a definition that its own fields do not show, such as a reference to nothing."""

    path: list[str | int]
    message: str


Lookup = Callable[[str, str], Definition | None]
"""Finds a definition by its kind and name."""

Kinds = Mapping[str, type[Definition]]
"""The kinds of definition that a hub has, by the value of their `kind` field."""
