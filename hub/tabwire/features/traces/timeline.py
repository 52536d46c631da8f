"""When each run, call and wait began and ended: a pure reduction of a conversation's log."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tabwire.core.conversations.records import RunCreated, from_stored
from tabwire.core.conversations.state import OPEN
from tabwire.person import Person
from tabwire.store.logs import Commit
from tabwire.values import JsonObject


class Ended(NamedTuple):
    person: Person
    start: int
    end: int
    what: JsonObject
    """The run's last event, or the call as it then stood."""
    program: str | None = None
    """Set for a run."""
    interrupt: JsonObject | None = None
    """Set for a wait."""


@dataclass(slots=True)
class Timeline:
    seq: int = 0
    """Of the last commit that was read."""
    _at: int = 0
    _runs: dict[str, tuple[Person, str, int]] = field(default_factory=dict)
    _calls: dict[str, int] = field(default_factory=dict)
    _waits: dict[str, tuple[JsonObject, int]] = field(default_factory=dict)
    _just_ended: set[str] = field(default_factory=set)
    """The calls that ended in the millisecond `_at`, or later."""

    def read(self, commit: Commit) -> list[Ended]:
        """What ended in this commit, which must be the next."""
        for record in map(from_stored, commit.notes):
            if isinstance(record, RunCreated):  # A checkpoint repeats it.
                self._runs.setdefault(record.run, (record.person, record.program, commit.at))
        ended: list[Ended] = []
        for event in commit.events:
            if event["type"] == "call" and event["call"]["run"] in self._runs:
                ended += self._read_call(event["call"], commit.at)
        for event in commit.events:
            if event["type"] == "run_ended" and event["run"] in self._runs:
                person, program, start = self._runs.pop(event["run"])
                ended.append(Ended(person, start, commit.at, event, program))
        if commit.at > self._at:
            self._just_ended = {each.what["id"] for each in ended if each.what.get("ended_at", 0) >= commit.at}
        self.seq, self._at = commit.seq, commit.at
        return ended

    def _read_call(self, call: JsonObject, at: int) -> Iterator[Ended]:
        id, person, interrupt = call["id"], self._runs[call["run"]][0], call.get("interrupt")
        at = min(at, call.get("ended_at") or at)
        if id in self._waits and (not interrupt or interrupt["id"] != self._waits[id][0]["id"]):
            awaited, since = self._waits.pop(id)
            yield Ended(person, since, at, call, interrupt=awaited)
        if interrupt:
            self._waits.setdefault(id, (interrupt, at))
        if call["status"] in OPEN:
            self._calls.setdefault(id, at)
        # A call that has ended is stored again by a checkpoint, or when it is undone.
        elif id in self._calls or (at >= self._at and id not in self._just_ended):
            self._just_ended.add(id)
            yield Ended(person, min(self._calls.pop(id, at), call.get("started_at") or at), at, call)
