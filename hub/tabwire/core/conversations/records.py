"""The records that a conversation's log holds for the hub alone. Clients see its events, and never these.

A record is stored as a JSON list: its kind, and then its fields in order.
"""

from typing import NamedTuple

from tabwire.models.interface import Block, Message
from tabwire.person import Person
from tabwire.values import Json, JsonObject


class RunCreated(NamedTuple):
    run: str
    program: str
    input: JsonObject
    person: Person
    exclusive: bool


class StepDone(NamedTuple):
    """An entry of a run's journal."""

    run: str
    path: str
    value: Json


class HistoryAdded(NamedTuple):
    """An entry of a run's journal that later turns send to the model too."""

    run: str
    path: str
    message: Message


class StopRequested(NamedTuple):
    run: str
    reason: str


class CallStateChanged(NamedTuple):
    run: str
    call: str
    fields: JsonObject
    """Those of `CallState` that changed."""


class FactSet(NamedTuple):
    """A value that outlasts the run which set it. It is read and written through a `Fact`."""

    key: str
    value: Json


class ModelRequested(NamedTuple):
    """A whole model request and its reply. Only a draft's conversations keep these, for the Studio's inspector."""

    run: str
    model: str
    request: JsonObject
    reply: list[Block]
    input_tokens: int
    output_tokens: int
    milliseconds: int


Record = RunCreated | StepDone | HistoryAdded | StopRequested | CallStateChanged | FactSet | ModelRequested

_TYPES: dict[str, type[Record]] = {
    "run": RunCreated,
    "step": StepDone,
    "said": HistoryAdded,
    "stop": StopRequested,
    "call": CallStateChanged,
    "fact": FactSet,
    "request": ModelRequested,
}
_KINDS = {type: kind for kind, type in _TYPES.items()}


def to_stored(record: Record) -> list[Json]:
    return [_KINDS[type(record)], *record]


def from_stored(stored: list[Json]) -> Record:
    record = _TYPES[stored[0]](*stored[1:])
    if isinstance(record, RunCreated) and not isinstance(stored[4], Person):
        return record._replace(person=Person(**stored[4]))
    return record
