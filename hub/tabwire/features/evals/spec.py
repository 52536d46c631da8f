"""A suite of regression tests. Its cases are in the WebMCP evals format, whose field names it keeps."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from tabwire.core.definitions.base import Definition, Name, Spec
from tabwire.documented import RefersTo
from tabwire.values import Json, JsonObject

_NUMBER = (int, float)
_OPERANDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("$gt", "$gte", "$lt", "$lte"), _NUMBER),
    **dict.fromkeys(("$pattern", "$contains", "$type"), (str,)),
    **dict.fromkeys(("$any", "$eq"), (object,)),
}
TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": _NUMBER,
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}


def is_operator(value: Json) -> bool:
    return isinstance(value, dict) and bool(value) and all(key.startswith("$") for key in value)


def _check_operators(value: Json) -> None:
    """A misspelt operator would otherwise make a case that can never fail."""
    if not is_operator(value):
        for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            _check_operators(part)
        return
    for name, operand in value.items():
        if name not in _OPERANDS:
            raise ValueError(f"{name} is no operator. They are {', '.join(_OPERANDS)}")
        if not isinstance(operand, _OPERANDS[name]):
            raise ValueError(f"{name} takes {'a number' if _OPERANDS[name] is _NUMBER else 'text'}")
        if name == "$type" and operand not in TYPES:
            raise ValueError(f"$type takes one of {', '.join(TYPES)}")
        if name == "$pattern":
            import regex

            try:
                regex.compile(str(operand))
            except regex.error as error:
                raise ValueError(f"$pattern is no regular expression: {error}") from None


class CaseMessage(Spec):
    role: Literal["user", "model"]
    type: Literal["message", "functioncall", "functionresponse"] = "message"
    content: str | None = None
    context: str | None = None
    """What the model is told with a user's message, in place of today's date and the state of the apps."""
    name: str | None = None
    """The tool that is called, or that responds."""
    arguments: JsonObject | None = None
    response: Json = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        needed = "content" if self.type == "message" else "name"
        if not (getattr(self, needed) or "").strip():
            raise ValueError(f"a {self.type} needs its {needed}")
        return self

    @property
    def from_person(self) -> bool:
        return (self.role, self.type) == ("user", "message")


class Expected(Spec):
    """A call, or a group of calls. Give exactly one of functionName, ordered and unordered."""

    model_config = ConfigDict(serialize_by_alias=True)

    function: str | None = Field(None, alias="functionName")
    arguments: JsonObject | None = None
    """Those that matter. A value may be an operator, such as {"$gt": 0}."""
    optional: bool = False
    mock_output: Json = Field(None, alias="mockOutput")
    """What the model is told that the call returned, when there is no live page."""
    result: Json = None
    """What the call must return in a live page."""
    ordered: list["Expected"] | None = None
    unordered: list["Expected"] | None = None

    @field_validator("arguments", "result")
    @classmethod
    def _operators(cls, value: Json) -> Json:
        _check_operators(value)
        return value

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if sum(form is not None for form in (self.function, self.ordered, self.unordered)) != 1:
            raise ValueError("give exactly one of functionName, ordered and unordered")
        return self

    @property
    def parts(self) -> list["Expected"]:
        return self.ordered or self.unordered or []


def calls_of(expected: Sequence[Expected], *, required: bool = False) -> Iterator[Expected]:
    """The calls inside any groups."""
    for each in expected:
        if not (required and each.optional):
            yield from [each] if each.function is not None else calls_of(each.parts, required=required)


class Case(Spec):
    model_config = ConfigDict(serialize_by_alias=True)

    name: str = ""
    messages: list[CaseMessage]
    expected: list[Expected] | None = Field(alias="expectedCall")
    """All the calls that the model makes, in order. Null means that it makes none."""
    variables: JsonObject = {}
    state: Name | None = None
    """The bot's state at the start. By default its first."""

    @field_validator("expected", mode="before")
    @classmethod
    def _listed(cls, value: Json) -> Json:
        return [value] if isinstance(value, dict) else value

    @field_validator("messages")
    @classmethod
    def _answerable(cls, messages: list[CaseMessage]) -> list[CaseMessage]:
        if not any(message.from_person for message in messages):
            raise ValueError("a case needs a message from the user")
        if (messages[-1].role, messages[-1].type) == ("model", "message"):
            raise ValueError("the last message is the model's, so there is nothing for it to answer")
        return messages

    @property
    def question(self) -> str:
        return next(message.content or "" for message in reversed(self.messages) if message.from_person)

    @property
    def title(self) -> str:
        return self.name or " ".join(self.question.split())[:80]


class Suite(Definition):
    renamable = True

    kind: Literal["suite"] = "suite"
    bot: Annotated[Name | None, RefersTo("bot", draft_will_do=True)] = None
    """The bot that it tests."""
    cases: list[Case] = Field([], max_length=10_000)
