"""A conversation's state: a pure reduction of the events and records in its log."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import NotRequired, Self, TypedDict

from pydantic import TypeAdapter

from tabwire.core.conversations.records import (
    CallStateChanged,
    FactSet,
    HistoryAdded,
    Record,
    RunCreated,
    StepDone,
    StopRequested,
    from_stored,
)
from tabwire.core.conversations.tree import Tree
from tabwire.models.interface import Message
from tabwire.person import Person
from tabwire.protocol.events import (
    BranchChanged,
    CallChanged,
    Event,
    GroupChanged,
    MessageAdded,
    RunEnded,
    RunStarted,
    StateEntered,
    VariablesSet,
)
from tabwire.protocol.shapes import Call, Member
from tabwire.store.logs import Commit
from tabwire.values import Json, JsonObject

OPEN = frozenset({"queued", "waiting", "running"})
"""The statuses of a call that has no outcome yet."""


class StateRead(TypedDict):
    """A key of an app's state that a call depends on, with the value that it had."""

    app: str
    key: str
    digest: str
    text: str
    """The value, shortened for a card."""


class AllowOffer(TypedDict):
    """What "Allow" on a card would cover."""

    key: str
    effect: str
    host: str | None
    """In a caller's conversation: the user in whose tabs it would hold."""


class CardBasis(TypedDict):
    """What a card rests on, besides what the call itself shows. The approval holds only while all of it does."""

    tool: str | None
    """The digest of the tool's declaration. Format 0001 did not store one."""
    version: int | None
    approver: str | None
    reads: list[StateRead]
    allow: NotRequired[AllowOffer]
    copied: NotRequired[list[JsonObject]]
    """The card's `copied`, by which a later card tells the model's values from the person's edits."""
    refuse_when: NotRequired[list[str]]
    """The rules that read only the arguments, by which an edit is checked while it is typed."""


@dataclass(frozen=True, slots=True)
class CallState:
    """What the hub remembers of a call besides its public `Call`, for as long as its run lasts."""

    given: JsonObject | None = None
    """The caller's arguments, or the person's edit of them. None while they are the call's own `arguments`."""
    chosen: dict[str, str] = field(default_factory=dict)
    """The id of the app that the person picked, by the app's name."""
    answer: str | None = None
    """The person's answer to a question."""
    response: list[Json] | None = None
    """The person's answer to a command's `ask`, as a list of one, since it may be null."""
    card: CardBasis | None = None
    """Set once a card has been shown."""
    approved: bool = False
    decider: str | None = None
    """The user who last answered its card."""
    attempt: int = 0
    """How often it has been started."""
    state_object: list[str | None] | None = None
    """The key of the object whose state allowed the call, as a list of one. The key is None if there was no object."""
    message_for_model: str | None = None
    """Its binding's `tell_model`, rendered."""

    def as_fields(self) -> JsonObject:
        """Unlike `asdict`, this copies no value, since `given` may hold megabytes."""
        return {each.name: getattr(self, each.name) for each in fields(self)}


@dataclass(slots=True)
class RunState:
    id: str
    program: str
    input: JsonObject
    person: Person
    """Who started it, as they were then."""
    exclusive: bool
    """Exclusive runs, such as chat turns, run one at a time, in the order in which they began."""
    journal: JsonObject = field(default_factory=dict)
    calls: dict[str, CallState] = field(default_factory=dict)
    stop_reason: str | None = None


NEW_CALL = CallState()


@cache
def _events() -> TypeAdapter[list[Event]]:
    return TypeAdapter(list[Event])


@dataclass(slots=True)
class State:
    runs: dict[str, RunState] = field(default_factory=dict)
    """Those that have not ended."""
    endings: dict[str, RunEnded] = field(default_factory=dict)
    calls: dict[str, Call] = field(default_factory=dict)
    waiting: dict[str, Call] = field(default_factory=dict)
    """The calls that have an open interrupt, by the call's id."""
    interrupts: set[str] = field(default_factory=set)
    """The id of every interrupt that there has been."""
    messages: dict[str, MessageAdded] = field(default_factory=dict)
    members: list[Member] = field(default_factory=list)
    ever_paired: dict[tuple[str, str], Member] = field(default_factory=dict)
    """By origin and label. What an app has said stays in the conversation after it is unpaired."""
    variables: JsonObject = field(default_factory=dict)
    bot_state: str | None = None
    tree: Tree = field(default_factory=Tree)
    said: dict[str, dict[str, Message]] = field(default_factory=dict)
    """The model's messages on every branch, by run and then by path. It is told only those in `transcript`."""
    _on_branch: dict[str, dict[str, Message]] | None = None
    facts: dict[str, JsonObject] = field(default_factory=dict)
    """By name and then by key. Use a `Fact` to read them."""

    @classmethod
    def of(cls, commits: Iterable[Commit]) -> Self:
        state = cls()
        for commit in commits:
            for stored in commit.notes:  # Records first: a run may begin and end in one commit.
                state.apply_record(from_stored(stored))
            for event in _events().validate_python(commit.events):
                state.apply(event)
        return state

    @property
    def transcript(self) -> dict[str, dict[str, Message]]:
        """What the model is told: the part of `said` that is on the present branch."""
        if not self.tree.hidden:
            return self.said
        if self._on_branch is None:
            self._on_branch = {run: said for run, said in self.said.items() if run not in self.tree.hidden}
        return self._on_branch

    def messages_on_branch(self) -> Iterator[MessageAdded]:
        return (message for message in self.messages.values() if message.run not in self.tree.hidden)

    def opening_message(self, run: str) -> MessageAdded | None:
        """The person's message that a turn answers. A turn that goes on after a failure answers an earlier one."""
        for each in self.tree.back_from(run):
            if (message := self.messages.get(each.removeprefix("turn:"))) and message.run == each:
                return message
        return None

    def open_calls(self) -> list[Call]:
        return [call for call in self.calls.values() if call.status in OPEN]

    def call_state(self, call: Call) -> CallState:
        return self.runs[call.run].calls.get(call.id, NEW_CALL)

    def has_run(self, id: str) -> bool:
        """Whether there is or was a run with this id."""
        return id in self.runs or id in self.endings

    def compact(self) -> tuple[list[Record], list[Event]]:
        """Forget the runs that have ended, with their calls. Gives what rebuilds the rest, bar the model's history."""
        for id in [id for id, call in self.calls.items() if call.run not in self.runs]:
            del self.calls[id]
        self.endings.clear()
        self.said.clear()
        self.tree = Tree()
        self.interrupts = {call.interrupt.id for call in self.waiting.values() if call.interrupt}
        records: list[Record] = [
            FactSet(f"{name}:{key}", value) for name, values in self.facts.items() for key, value in values.items()
        ]
        for run in self.runs.values():
            records.append(RunCreated(run.id, run.program, run.input, run.person, run.exclusive))
            records += [StepDone(run.id, path, value) for path, value in run.journal.items()]
            records += [CallStateChanged(run.id, id, state.as_fields()) for id, state in run.calls.items()]
            records += [StopRequested(run.id, run.stop_reason)] if run.stop_reason else []
        return records, [GroupChanged(members=self.members), *(CallChanged(call=call) for call in self.calls.values())]

    def apply(self, event: Event) -> None:
        match event:
            case CallChanged(call=call):
                self.calls[call.id] = call
                if call.interrupt:
                    self.waiting[call.id] = call
                    self.interrupts.add(call.interrupt.id)
                else:
                    self.waiting.pop(call.id, None)
            case MessageAdded():
                self.messages[event.id] = event
            case RunStarted():
                self.tree.add(event)
            case BranchChanged():
                self.tree.move(event)
                self._on_branch = None
            case RunEnded():
                self.runs.pop(event.run, None)
                self.endings[event.run] = event
            case GroupChanged():
                self.members = event.members
                self.ever_paired |= {(member.origin, member.label): member for member in event.members}
            case VariablesSet():
                self.variables |= event.values
            case StateEntered():
                self.bot_state = event.state

    def apply_record(self, record: Record) -> None:
        match record:
            case StepDone(run) | HistoryAdded(run) | CallStateChanged(run) | StopRequested(run) if run not in self.runs:
                pass  # The replay began after the run did. A checkpoint follows if it still matters.
            case StepDone():
                self.runs[record.run].journal[record.path] = record.value
            case HistoryAdded():
                self.runs[record.run].journal[record.path] = record.message
                if record.run not in self.said:
                    self.said[record.run], self._on_branch = {}, None
                self.said[record.run][record.path] = record.message
            case CallStateChanged():
                calls = self.runs[record.run].calls
                calls[record.call] = replace(calls.get(record.call, NEW_CALL), **record.fields)
            case RunCreated():
                self.runs[record.run] = RunState(*record)
            case StopRequested():
                self.runs[record.run].stop_reason = record.reason
            case FactSet():
                name, _, key = record.key.partition(":")
                self.facts.setdefault(name, {})[key] = record.value
