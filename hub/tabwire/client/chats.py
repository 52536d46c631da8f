"""A conversation, followed from a script."""

import asyncio
from collections.abc import Callable

from tabwire.client.link import Link
from tabwire.errors import Conflict, ModelError, NotFound, TabwireError
from tabwire.messages import phrase, received
from tabwire.protocol.shapes import Call
from tabwire.values import JsonObject, new_id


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

    async def say(self, text: str, *, approve: Callable[[Call], bool] | None = None) -> str:
        """Send a message, and return the reply once the turn has ended.

        `approve` decides on each card, which takes a credential that may approve. Without it, a person does.
        """
        id, read = new_id(), len(self.events)
        run = None
        await self._link.request("send", conversation=self.id, id=id, text=text)
        while True:
            self._changed.clear()
            news, read = self.events[read:], len(self.events)
            for event in news:
                if event["type"] == "message" and event["id"] == id:
                    run = event["run"]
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
