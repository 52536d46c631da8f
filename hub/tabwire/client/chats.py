"""A conversation, followed from a script."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from tabwire.client.files import upload
from tabwire.client.link import Link
from tabwire.errors import Conflict, ModelError, NotFound, TabwireError
from tabwire.messages import phrase, received
from tabwire.protocol.shapes import Call
from tabwire.values import JsonObject, new_id

Approve = Callable[[Call], bool]
Changes = Literal["undo", "keep"]


class Chat:
    def __init__(self, link: Link, id: str) -> None:
        self._link = link
        self.id = id
        self.events: list[JsonObject] = []
        """The conversation's log so far: see docs/protocol.md."""
        self._seq = 0
        self._changed = asyncio.Event()
        self._failure: TabwireError | None = None
        self._opening: asyncio.Task[None] | None = None

    async def pair(self, app: str) -> None:
        """Add the open app with this id to the group."""
        await self._link.request("pair", conversation=self.id, app=app)

    async def say(self, text: str, *, files: Sequence[str | Path] = (), approve: Approve | None = None) -> str:
        """Send a message, and return the reply once the turn has ended.

        `approve` decides on each card, which takes a credential that may approve. Without it, a person does.
        `files` are attached to the message.
        While staff have taken over there is no turn, and this returns "". Their answer comes in `events`.
        """
        attachments = [await upload(self._link, self.id, Path(file)) for file in files]
        id, read = new_id(), len(self.events)
        await self._link.request("send", conversation=self.id, id=id, text=text, attachments=attachments)
        return await self._reply_to(id, read, approve)

    async def edit(
        self, text: str, message: str | None = None, *, changes: Changes | None = None, approve: Approve | None = None
    ) -> str:
        """Like `say`, in place of the message with this id, or else of the last one.

        If the turns that it replaces made changes that can be undone, `changes` must say what to do with them.
        """
        message = message or self._last_turn().removeprefix("turn:")
        return await self._replace("edit_message", approve, message=message, text=text, changes=changes)

    async def regenerate(
        self, run: str | None = None, *, changes: Changes | None = None, approve: Approve | None = None
    ) -> str:
        """Like `edit` with the same words, for the turn with this run, or else the last one."""
        return await self._replace("regenerate", approve, run=run or self._last_turn(), changes=changes)

    def versions(self, run: str | None = None) -> list[str]:
        """The runs of all the versions of this turn, or else of the last one, oldest first."""
        run = run or self._last_turn()
        return next((each["versions"] for each in self._of_type("branch")[::-1] if run in each["versions"]), [run])

    async def show_version(self, run: str) -> None:
        """Go on from another version of a turn. Nothing is run or undone."""
        await self._link.request("show_version", conversation=self.id, run=run)
        await self._until(lambda: run not in self._hidden())

    @property
    def messages(self) -> list[JsonObject]:
        """The `message` events of the present branch."""
        hidden = self._hidden()
        return list({each["id"]: each for each in self._of_type("message") if each.get("run") not in hidden}.values())

    def reasoning(self, run: str | None = None) -> str:
        """The model's reasoning in this turn, or else in the last one. Empty unless the bot shows it."""
        run = run or self._last_turn()
        texts = {each["id"]: each["text"] for each in self._of_type("reasoning") if each["run"] == run}
        return "\n\n".join(texts.values())

    async def suggestions(self) -> list[str]:
        """What the bot suggests saying after the last turn, once it has written that."""
        run = f"suggestions:{self._last_turn()}"

        def found(type: str) -> list[JsonObject]:
            return [each for each in self._of_type(type) if each["run"] == run]

        await self._until(lambda: len(found("run_started")) == len(found("run_ended")))
        return [text for ending in found("run_ended") for text in ending.get("output", [])]

    def _of_type(self, type: str) -> list[JsonObject]:
        return [event for event in self.events if event["type"] == type]

    def _hidden(self) -> set[str]:
        hidden: set[str] = set()
        for event in self._of_type("branch"):
            hidden = hidden.union(event["hidden"]).difference(event["shown"])
        return hidden

    def _last_turn(self) -> str:
        for message in reversed(self.messages):
            if message.get("run") == f"turn:{message['id']}":
                return str(message["run"])
        raise NotFound(phrase("chat.turn_not_found"))

    async def _until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            if self._failure:
                raise self._failure
            self._changed.clear()
            await self._changed.wait()

    async def _replace(self, type: str, approve: Approve | None, **body: str | None) -> str:
        id, read = new_id(), len(self.events)
        if standing := await self._link.request(type, conversation=self.id, id=id, **body):
            titles = ", ".join(dict.fromkeys(call["title"] for call in standing["undoable"]))
            if body["changes"]:
                raise Conflict(phrase("client.not_undone", titles=titles))
            raise Conflict(phrase("client.changes_stand", titles=titles))
        return await self._reply_to(id, read, approve)

    async def _reply_to(self, id: str, read: int, approve: Approve | None) -> str:
        """Follow the turn of the message with this id, which is not among the first `read` events."""
        run = None
        while True:
            self._changed.clear()
            news, read = self.events[read:], len(self.events)
            for event in news:
                if event["type"] == "message" and event["id"] == id:
                    if (run := event.get("run")) is None:
                        return ""
                elif event["type"] == "run_ended" and event["run"] == run:
                    if event["status"] != "done":
                        raise (
                            ModelError(received(event["error"], event.get("error_phrase")))
                            if "error" in event
                            else Conflict(phrase("client.turn_stopped"))
                        )
                    return str(event.get("output", ""))
                elif (
                    approve and event["type"] == "call" and event["call"].get("interrupt", {}).get("kind") == "approval"
                ):
                    action = "approve" if approve(Call.model_validate(event["call"])) else "reject"
                    decision = {"interrupt": event["call"]["interrupt"]["id"], "action": action}
                    await self._link.request("decide", conversation=self.id, decisions=[decision])
            if self._failure:
                raise self._failure
            await self._changed.wait()

    def on_frame(self, frame: JsonObject) -> None:
        match frame["type"]:
            case "events" if frame["after"] == self._seq:
                self._seq = frame["seq"]
                self.events += frame["events"]
            case "gone" | "failed":
                self._failure = frame.get("error") or NotFound(phrase("client.conversation_gone"))
            case "welcome" | "reopen":
                self._opening = asyncio.create_task(self._open())
        self._changed.set()

    async def _open(self) -> None:
        try:
            await self._link.request("open", conversation=self.id, after=self._seq)
        except TabwireError as error:
            self.on_frame({"type": "failed", "error": error})
