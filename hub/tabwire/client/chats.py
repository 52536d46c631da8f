"""A conversation, followed from a script."""

import asyncio
import base64
from collections.abc import Callable, Sequence
from pathlib import Path

from tabwire.client.link import Link
from tabwire.errors import Conflict, ModelError, NotFound, TabwireError
from tabwire.messages import phrase, received
from tabwire.protocol.attachments import PART_BYTES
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

    async def say(
        self, text: str, *, files: Sequence[str | Path] = (), approve: Callable[[Call], bool] | None = None
    ) -> str:
        """Send a message, and return the reply once the turn has ended.

        `approve` decides on each card, which takes a credential that may approve. Without it, a person does.
                `files` are attached to the message.
                While staff have taken over there is no turn, and this returns "". Their answer comes in `events`.
        """
        attachments = [await self._upload(Path(file)) for file in files]
        id, read = new_id(), len(self.events)
        run = None
        await self._link.request("send", conversation=self.id, id=id, text=text, attachments=attachments)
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

    async def _upload(self, path: Path) -> str:
        data = await asyncio.to_thread(path.read_bytes)
        file, part = {"id": (id := new_id()), "name": path.name, "size": len(data)}, 0
        while True:
            piece = base64.b64encode(data[part * PART_BYTES : (part + 1) * PART_BYTES]).decode()
            uploaded = await self._link.request("upload", conversation=self.id, **file, part=part, data=piece)
            if uploaded.get("attachment"):
                return id
            part = uploaded["parts"]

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
