"""Taking a participant out of someone else's conversation. What they wrote and decided stays, without their name."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from sqlalchemy import Connection, Executable, delete, select, update

from tabwire.core.conversations.staffing import NOTICE
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.store.database import Database
from tabwire.store.tables.conversations import log, participants, takeovers
from tabwire.store.user_data import ERASED, read_rows
from tabwire.values import Json, JsonObject, digest, dumps, loads

_NOBODY = Person("user", "", ERASED, scopes=())
"""With no scope, so that a call of theirs that has not started never does."""
_AT_ONCE = 50


def _openings(name: str) -> list[str]:
    """How the sentences that `Takeovers` writes about a member of staff begin."""
    return [f"{dumps(name)}, of the staff, wrote", f"{name} took over, and"]


class Anonymiser:
    def __init__(self, user: str, names: Sequence[str]) -> None:
        self._user = user
        self._names = names
        self._sentences = {
            old: new for name in names for old, new in zip(_openings(name), _openings(ERASED), strict=True)
        }

    async def rewrite(self, database: Database, conversation: str) -> None:
        """Nobody may have the conversation in memory. Every commit stays, and doing it again changes nothing."""
        own, after = log.c.conversation == conversation, 0
        query = select(log).where(own).order_by(log.c.seq).limit(_AT_ONCE)
        while commits := await read_rows(database, query.where(log.c.seq > after)):
            changes: list[Executable] = []
            for commit in commits:
                before = dumps([commit["events"], commit["notes"]])
                events, notes = loads(self._without_id(commit))
                if dumps([events, notes]) != before:
                    changes.append(
                        update(log).where(own, log.c.seq == commit["seq"]).values(events=events, notes=notes)
                    )
            if changes:
                await database.transact(partial(_execute, changes))
            after = commits[-1]["seq"]
        listed = takeovers.c.conversation == conversation
        last: list[Executable] = [
            update(takeovers).where(listed).values(self._staffing({"staff": row["staff"], "reason": row["reason"]}))
            for row in await read_rows(database, select(takeovers).where(listed))
        ]
        done = (participants.c.conversation == conversation) & (participants.c.user == self._user)
        await database.transact(partial(_execute, [*last, delete(participants).where(done)]))

    def _without_id(self, commit: JsonObject) -> str:
        for event in commit["events"]:
            self._event(event)
        for record in commit["notes"]:
            self._record(record)
        return dumps([commit["events"], commit["notes"]]).replace(self._user, "erased")

    def _event(self, event: JsonObject) -> None:
        match event:
            case {"type": "message", "role": "staff", "name": name} if name in self._names:
                event["name"] = ERASED
            case {"type": "message", "text_phrase": {"values": {"name": name}} as said, "id": id}:
                if id.startswith(NOTICE) and name in self._names:
                    said["values"]["name"], event["text"] = ERASED, phrase("takeover.joined", name=ERASED)
            case {"type": "takeover"}:
                self._staffing(event)
            case {"type": "call", "call": {"decided_by": name} as call} if name in self._names:
                call["decided_by"] = ERASED

    def _record(self, record: list[Json]) -> None:
        match record:
            case ["run", _, _, _, {"user": self._user} as person, _]:
                record[4] = asdict(_NOBODY) | {"tenant": person["tenant"]}
            case ["said", _, _, {"role": "system", "text": str(text)} as message]:
                message["text"] = self._sentence(text)
            case ["fact", "staffing" | "staffing:", staffing]:
                self._staffing(staffing)
            case ["fact", key, _] if key == f"participant:{self._user}":
                record[2] = []
            case ["fact", key, _] if key.startswith("allowed:") and key.endswith(self._user):
                record[2] = None

    def _staffing(self, staffing: JsonObject) -> JsonObject:
        if staffing.get("staff") in self._names:
            staffing["staff"] = ERASED
        if staffing.get("holder") == digest([self._user, None]):
            staffing["holder"] = ""
        if staffing.get("reason"):
            staffing["reason"] = self._sentence(staffing["reason"])
        return staffing

    def _sentence(self, text: str) -> str:
        return next((new + text[len(old) :] for old, new in self._sentences.items() if text.startswith(old)), text)


def _execute(statements: Sequence[Executable], connection: Connection) -> None:
    for statement in statements:
        connection.execute(statement)
