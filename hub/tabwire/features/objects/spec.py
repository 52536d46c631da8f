"""Object types, and the actions that edit their objects."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tabwire.core.definitions.base import Definition, Name, Spec, VariableName
from tabwire.core.definitions.references import Reference, Target
from tabwire.documented import RefersTo
from tabwire.errors import Invalid
from tabwire.features.objects.datatypes import WHOLE, Typed, conform_all, refuse_duplicates, schema_of
from tabwire.values import Json, JsonObject

MOST_PROPERTIES = 500

Value = Json
"""JSON whose strings are templates. A string that is one `{{ expression }}` alone keeps the expression's type."""

Expression = Annotated[str, Field(max_length=10_000)]
"""Jinja, with or without the braces."""

Roles = Annotated[
    list[str],
    RefersTo("role"),
    Field(description='Who may use it besides the owner: roles, or "everyone". By default nobody.'),
]


class Property(Typed):
    searchable: bool = False
    """Semantic search reads it. If none is marked, it reads every string but the key."""
    generated: bool = False
    """For a key that is a string: a row or an object that has none is given one."""
    former_names: list[VariableName] = Field([], max_length=100)
    """Oldest first. To rename a property, add its old name here, and the stored values follow."""

    @model_validator(mode="after")
    def _holds_no_object(self) -> Self:
        if self.object_types():
            raise ValueError("a property cannot hold another object. Store that object's key")
        return self


def _distance(old: list[str], new: list[str]) -> tuple[int, int]:
    """How unlikely it is that two lists of names, oldest first, are one property's. A name may be used again."""
    signs = [
        old == new and len(old) > 1,
        old != new and old == new[: len(old)],  # Renamed since.
        old[-1] in new[:-1],
        old == new,
        new == old[: len(new)],  # Rolled back.
        old[-1] == new[-1],
        True,
    ]
    return signs.index(True), abs(len(old) - len(new))


class ObjectType(Definition):
    parts = {"property": "properties"}

    kind: Literal["object_type"] = "object_type"
    key: str = "id"
    """The property that tells its objects apart."""
    properties: list[Property] = Field(default=[Property.model_construct(name="id")], max_length=MOST_PROPERTIES)
    roles: Roles = []
    embedding_model: str | None = None
    initial: list[JsonObject] = Field([], max_length=1_000)
    """The objects that it starts with."""

    @model_validator(mode="after")
    def _has_its_key(self) -> Self:
        refuse_duplicates("property", (each.name for each in self.properties))
        key = self.property(self.key)
        if key is None or key.optional or key.type not in ("string", *WHOLE):
            raise ValueError(f'the key "{self.key}" must be a required property that holds a string or a whole number')
        try:
            refuse_duplicates("initial object", (conform_all(self.properties, each)[self.key] for each in self.initial))
        except Invalid as error:
            raise ValueError(f"in an initial object, {str(error).rstrip('.')}") from None
        return self

    def note_rename(self, body: JsonObject, old: str, new: str) -> None:
        renamed = next(each for each in body["properties"] if each["name"] == new)
        renamed["former_names"] = [*renamed.get("former_names", []), old]
        body["key"] = new if self.key == old else self.key
        body["initial"] = [
            {new if name == old else name: value for name, value in each.items()} for each in self.initial
        ]

    def renamed_parts(self, before: Self) -> dict[tuple[str, str], str]:
        return {("property", old): new for old, new in self.renames(before).items()}

    def renames(self, before: "ObjectType") -> dict[str, str]:
        """The new name of each property of `before` that has another here."""
        return {old: new for new, old in self.sources(before).items() if old != new}

    def sources(self, before: "ObjectType") -> dict[str, str]:
        """For each property that `before` has too, its name there. `before` may be a later version, in a rollback."""
        histories = [(old, {old.name, *old.former_names}) for old in before.properties]
        pairs = [
            (_distance([*old.former_names, old.name], [*new.former_names, new.name]), new.name, old.name)
            for new in self.properties
            for old, names in histories
            if new.name in names or old.name in new.former_names
        ]
        sources: dict[str, str] = {}
        for _, new_name, old_name in sorted(pairs):
            if new_name not in sources and old_name not in sources.values():
                sources[new_name] = old_name
        return sources

    def current_name(self, name: str) -> str:
        """What a property is called now, for a script or a conversation that knows it by a former name."""
        if self.property(name):
            return name
        return next((each.name for each in self.properties if name in each.former_names), name)

    def generates_keys(self) -> bool:
        return any(each.generated and (each.name, each.type) == (self.key, "string") for each in self.properties)

    def property(self, name: str) -> Property | None:
        return next((each for each in self.properties if each.name == name), None)


class Requirement(Spec):
    when: Expression
    message: str = Field(max_length=2_000)
    """The error if it does not hold."""


class Rule(Spec):
    do: Literal["create", "change", "delete"]
    type: Annotated[Name, RefersTo("object_type")]
    object: Value = None
    """To change or delete: the object, or its key."""
    values: dict[str, Value] = {}
    """By property. A string key that is left out is made up."""


class Action(Definition):
    """Its values may use its parameters, `now`, `today` and `user` (`id`, `name` and `claims`)."""

    renamable = True
    parts = {"parameter": "parameters"}
    cannot_load_without = frozenset({"object_type"})

    kind: Literal["action"] = "action"
    parameters: list[Typed] = []
    requires: list[Requirement] = []
    edits: list[Rule] = []
    undoable: bool = True
    """Whether the person who ran it in a chat may undo it there, while they could run it again."""
    roles: Roles = []

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        refuse_duplicates("parameter", (each.name for each in self.parameters))
        return self

    def references(self) -> Iterator[Reference]:
        for at, rule in enumerate(self.edits):
            for name in rule.values:
                target = Target("object_type", rule.type, "property", name)
                yield Reference(target, ("edits", at, "values", name), in_key=True)

    def parameters_of(self, member: str) -> dict[str, JsonObject]:
        return {each.name: schema_of(each) for each in self.parameters}
