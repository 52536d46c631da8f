"""The types of properties, parameters and variables: what each holds, and its JSON Schema."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tabwire.core.definitions.base import Name, Spec, VariableName
from tabwire.documented import RefersTo
from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.values import Json, JsonObject

TypeName = Literal[
    "string", "boolean", "short", "integer", "long", "float", "double", "date", "timestamp", "array", "object", "any"
]
WHOLE = {"short": 2**15, "integer": 2**31, "long": 2**63}
FRACTIONAL = {"float": 3.4028235e38, "double": 1.7976931348623157e308}
NUMBERS = [*WHOLE, *FRACTIONAL]
"""From the narrowest to the widest."""

_WANTED = {
    "string": "text",
    "boolean": "true or false",
    "date": "a date such as 2026-12-31",
    "timestamp": "a time with its offset, such as 2026-12-31T09:30:00Z",
    "array": "a list",
    "object": "an object",
    **dict.fromkeys(WHOLE, "a whole number"),
    **dict.fromkeys(FRACTIONAL, "a number"),
}


def refuse_duplicates(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f'the {what} "{name}" is defined twice')


class Type(Spec):
    """In a file, a type with no details may be written as its name alone."""

    type: TypeName = "string"
    choices: list[str] = []
    """For a string: the only values allowed."""
    items: "Type | None" = None
    """For an array: what it holds. By default anything."""
    of: Annotated[Name | None, RefersTo("object_type")] = None
    """For an object: its object type. A caller gives such an object by its key."""
    fields: "list[Typed]" = []
    """For an object of no object type: what it holds. By default anything."""

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, value: object) -> object:
        return {"type": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _details_fit(self) -> Self:
        for detail, type in (("choices", "string"), ("items", "array"), ("of", "object"), ("fields", "object")):
            if getattr(self, detail) and self.type != type:
                raise ValueError(f"only the type {type} has {detail}")
        if self.of and self.fields:
            raise ValueError("give of or fields, not both")
        refuse_duplicates("field", (field.name for field in self.fields))
        return self

    def __str__(self) -> str:
        return f"array of {self.items}" if self.items else self.of or self.type

    def object_types(self) -> set[str]:
        inner = filter(None, [self.items, *self.fields])
        return {self.of} if self.of else set().union(*(each.object_types() for each in inner))


class Typed(Type):
    """A named value: a property, a parameter, an input or a field."""

    name: VariableName
    title: str = Field("", max_length=200)
    description: str = Field("", max_length=2_000)
    optional: bool = False
    default: Json = None

    @model_validator(mode="after")
    def _default_fits(self) -> Self:
        try:
            if self.default is not None:
                conform(self, self.default, "its default")
        except Invalid as error:
            raise ValueError(str(error).rstrip(".")) from None
        return self

    @property
    def required(self) -> bool:
        return not self.optional and self.default is None


ANY = Type.model_construct(type="any")
STRING = Type.model_construct(type="string")


def conform(type: Type, value: Json, what: str) -> Json:
    """The value in its type's canonical form. An error names `what`, and never quotes the value."""
    try:
        return _conform(type, value, what)
    except (ValueError, OverflowError):
        raise Invalid(phrase("objects.wrong_type", what=what, wanted=_WANTED[type.type])) from None


def fits(value: Json, type: Type) -> bool:
    try:
        conform(type, value, "It")
    except Invalid:
        return False
    return True


def default_of(field: Typed) -> Json:
    return None if field.default is None else conform(field, field.default, field.name)


def conform_all(fields: Sequence[Typed], values: JsonObject, within: str = "") -> JsonObject:
    """A value for each field: the one given, else its default, else null where it is optional."""
    names = [field.name for field in fields]
    if unknown := [name for name in values if name not in names]:
        raise Invalid(
            phrase("objects.unexpected_field", within=within, name=unknown[0][:100], names=", ".join(names) or "none")
        )
    conformed = {}
    for field in fields:
        value = field.default if values.get(field.name) is None else values[field.name]
        if value is None and not field.optional:
            raise Invalid(phrase("objects.missing_field", within=within, field=field.name))
        conformed[field.name] = None if value is None else conform(field, value, within + field.name)
    return conformed


def _conform(type: Type, value: Json, what: str) -> Json:
    match type.type, value:
        case ("any", _) | ("boolean", bool()):
            return value
        case _, bool():
            raise ValueError
        case "string", str():
            if "\0" in value:
                raise Invalid(phrase("objects.nul_character", what=what))
            if type.choices and value not in type.choices:
                raise Invalid(phrase("objects.not_a_choice", what=what, choices=", ".join(type.choices)))
            return value
        case name, int() | float() if name in WHOLE and value == int(value):
            if not -WHOLE[name] <= value < WHOLE[name]:
                raise Invalid(
                    phrase(
                        "objects.integer_out_of_range", what=what, type=name, least=-WHOLE[name], most=WHOLE[name] - 1
                    )
                )
            return int(Decimal(str(value)))  # Past 2**53, int() of a float has other digits than those shown.
        case name, int() | float() if name in FRACTIONAL:
            if not abs(value) <= FRACTIONAL[name]:
                raise Invalid(phrase("objects.number_out_of_range", what=what, type=name, most=FRACTIONAL[name]))
            if Decimal(str(float(value))) != Decimal(str(value)):
                raise Invalid(phrase("objects.too_many_digits", what=what, name=name))
            return float(value)
        case "date", str() | date():  # YAML reads a date that has no quotation marks as one.
            return date.fromisoformat(str(value)).isoformat()
        case "timestamp", str() | datetime() if (moment := datetime.fromisoformat(str(value))).tzinfo:
            return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")
        case "array", list():
            return [conform(type.items or ANY, item, f"{what}[{index}]") for index, item in enumerate(value)]
        case "object", dict():
            return conform_all(type.fields, value, f"{what}.") if type.fields else value
        case "object", str() | int() if type.of:
            return value
    raise ValueError


def schema_of(type: Type) -> JsonObject:
    if type.of:
        return {"type": ["string", "integer"], "description": f"The key of an object of the type {type.of}."}
    if type.fields:
        return schema_of_all(type.fields)
    if type.type in WHOLE:
        limit = WHOLE[type.type]  # A browser cannot hold the bounds of a long.
        return {"type": "integer"} | ({} if type.type == "long" else {"minimum": -limit, "maximum": limit - 1})
    if type.type in FRACTIONAL:
        return {"type": "number"}
    if type.type in ("date", "timestamp"):
        return {"type": "string", "format": "date" if type.type == "date" else "date-time"}
    if type.type == "array":
        return {"type": "array", "items": schema_of(type.items or ANY)}
    return {} if type.type == "any" else {"type": type.type} | ({"enum": type.choices} if type.choices else {})


def schema_of_all(fields: Sequence[Typed]) -> JsonObject:
    properties = {}
    for field in fields:
        default = default_of(field)
        notes = {"title": field.title or None, "description": field.description or None, "default": default}
        properties[field.name] = schema_of(field) | {key: note for key, note in notes.items() if note is not None}
    required = [field.name for field in fields if field.required]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
