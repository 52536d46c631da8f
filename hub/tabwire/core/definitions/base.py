"""What all definitions share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import ConfigDict, Field

from tabwire.core.definitions.references import FieldPath, Reference
from tabwire.documented import Documented
from tabwire.values import JsonObject

Name = Annotated[str, Field(pattern=r"^[a-zA-Z][a-zA-Z0-9_-]{0,63}$")]
VariableName = Annotated[str, Field(pattern=r"^[a-zA-Z_][a-zA-Z0-9_]{0,63}$")]

_IMAGE = r"data:image/(png|jpeg|webp|gif);base64,[A-Za-z0-9+/]+={0,2}"
Avatar = Annotated[str, Field(pattern=rf"^([\s\S]{{0,16}}|{_IMAGE})$", max_length=50_000)]
"""An emoji, or a small image as a `data:` URL. Any other URL would tell its server who is chatting."""


class Spec(Documented):
    """An unknown field is an error: in a file that a person typed, it is a misspelling."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Definition(Spec):
    """Something that an author makes, stored as a draft and as published versions, and exported as one file."""

    # False for a kind that has data stored under its name, such as a bot's conversations.
    renamable: ClassVar[bool] = False
    # The parts of it that have names, each with the field that lists them: {"method": "methods"}.
    parts: ClassVar[Mapping[str, str]] = {}
    # The kinds, or a kind and its part, that a file is refused without. If it lacks another, it is marked as broken.
    cannot_load_without: ClassVar[frozenset[str]] = frozenset()

    kind: str
    name: Name
    title: str = Field("", max_length=200)
    description: str = Field("", max_length=10_000)

    def belongs_to(self, kind: str, name: str) -> bool:
        """Whether it is deleted together with that definition."""
        return False

    def references(self) -> Iterable[Reference]:
        """Those that no `RefersTo` on a field can show, such as the names in a template."""
        return ()

    def needs(self, path: FieldPath) -> bool:
        """False for a field that is kept but not in use, so that what it refers to may be missing."""
        return True

    def names_of(self, part: str) -> list[str]:
        items = getattr(self, self.parts[part]) if part in self.parts else []
        return [each if isinstance(each, str) else each.name for each in items]

    def note_rename(self, body: JsonObject, old: str, new: str) -> None:
        """Change what else must change in `body`, which is this definition with one part renamed."""

    def renamed_parts(self, before: Self) -> dict[tuple[str, str], str]:
        """The new name of each part that is the same as in `before` but for that, by the part and its old name."""
        renamed = {}
        for part, field in self.parts.items():
            old, new = (dict(zip(each.names_of(part), getattr(each, field), strict=True)) for each in (before, self))
            gone = {name: before.identity_of(item) for name, item in old.items() if name not in new}
            added = {name: self.identity_of(item) for name, item in new.items() if name not in old} if gone else {}
            for name, identity in gone.items():
                alike = [each for each in added if added[each] == identity]
                if len(alike) == list(gone.values()).count(identity) == 1:
                    renamed[part, name] = alike[0]
        return renamed

    def identity_of(self, item: Any) -> object:
        """What a part keeps when it is only renamed."""
        return None if isinstance(item, str) else item.model_dump(exclude={"name"})

    def parameters_of(self, member: str) -> Mapping[str, JsonObject] | None:
        """For one that is a tool, or whose part is: the schema of each parameter. None if they are not known."""
        return None


def body_of(definition: Definition) -> JsonObject:
    return {"kind": definition.kind, **definition.model_dump(mode="json", exclude_defaults=True)}


def noun(kind: str) -> str:
    """A kind, as a sentence has it."""
    return kind.replace("_", " ").replace("mcp", "MCP")


class Fault(Documented):
    """Something wrong with a definition that its own fields do not show, such as a reference to nothing."""

    path: list[str | int]
    message: str


class Tolerated(Fault):
    """It stops an author from publishing. A file loads all the same, since the hub may be given what it lacks later."""


class Advice(Fault):
    """It stops nothing."""


Lookup = Callable[[str, str], Definition | None]
"""Finds a definition by its kind and name."""

Kinds = Mapping[str, type[Definition]]
"""The kinds of definition that a hub has, by the value of their `kind` field."""
