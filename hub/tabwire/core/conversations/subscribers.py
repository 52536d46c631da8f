"""The clients that follow a conversation, and what they are told that is not stored."""

import asyncio
import math
from collections.abc import Callable

from tabwire.protocol.frames import Delta, Events, HubFrame, Progress, Streaming
from tabwire.store.logs import Commit
from tabwire.values import Json

Subscriber = Callable[[HubFrame], None]

_DELTA_SECONDS = 0.03
"""A streaming reply is sent at most this often, which is still smooth to the eye."""


class Subscribers:
    def __init__(self, conversation: str) -> None:
        self._conversation = conversation
        self.followers: dict[Subscriber, int] = {}
        """Each follower, and the sequence number that it has been told up to."""
        self._texts: dict[tuple[str, str], list[str]] = {}
        self._unsent: dict[tuple[str, str], int] = {}
        self._reasoning: set[str] = set()
        """The messages among those that are a model's reasoning."""
        self._deltas_due: asyncio.Handle | None = None
        self._deltas_sent_at = -math.inf
        self._progress: dict[str, Progress] = {}
        self._calls: dict[str, Streaming] = {}

    def join(self, follower: Subscriber, seq: int) -> None:
        """The follower must have caught up with all that is stored."""
        self._send_deltas()
        self.followers[follower] = seq
        for key, parts in self._texts.items():
            follower(self._delta(key, parts, reset=True))
        for progress in self._progress.values():
            follower(progress)
        for call in self._calls.values():
            follower(call)

    def send(self, frame: HubFrame) -> None:
        for follower in list(self.followers):
            follower(frame)

    def tell(self, commit: Commit) -> None:
        if not commit.events:
            return
        self._send_deltas()  # Text that came before these events must not arrive after them.
        self._progress.clear()
        for follower, after in list(self.followers.items()):
            self.followers[follower] = commit.seq
            follower(self.events(after, commit.seq, commit.events))

    def events(self, after: int, seq: int, events: list[Json]) -> Events:
        # The events are already as they go on the wire, so they are not parsed only to be written out again.
        return Events.model_construct(conversation=self._conversation, after=after, seq=seq, events=events)

    def write(self, run: str, message: str, text: str, *, reasoning: bool = False) -> None:
        """Add to a reply. Text after a pause goes out at once, and text that follows it closely is gathered."""
        self._progress.pop(run, None)
        if reasoning:
            self._reasoning.add(message)
        parts = self._texts.setdefault((run, message), [])
        if not self._unsent:
            loop = asyncio.get_running_loop()
            self._deltas_due = loop.call_later(
                max(self._deltas_sent_at + _DELTA_SECONDS - loop.time(), 0), self._send_deltas
            )
        self._unsent.setdefault((run, message), len(parts))
        parts.append(text)

    def finish(self, run: str, message: str, *, erase: bool) -> None:
        """The reply is stored or, with `erase`, withdrawn."""
        self._send_deltas()
        self._progress.pop(run, None)
        if self._texts.pop((run, message), None) and erase:
            self.send(self._delta((run, message), [], reset=True))
        self._reasoning.discard(message)

    def write_call(self, call: Streaming) -> None:
        self._send_deltas()
        self._calls[call.id] = call
        self.send(call)

    def finish_call(self, call: Streaming, *, erase: bool) -> None:
        """The call is made or, with `erase`, withdrawn."""
        del self._calls[call.id]
        if erase:
            self.send(call.model_copy(update={"arguments": None}))

    def wait(self, run: str, text: str, done: int | None = None, total: int | None = None) -> None:
        self._progress[run] = Progress(conversation=self._conversation, run=run, text=text, done=done, total=total)
        self.send(self._progress[run])

    def _send_deltas(self) -> None:
        if self._deltas_due:
            self._deltas_due.cancel()
            self._deltas_due, self._deltas_sent_at = None, asyncio.get_running_loop().time()
        unsent, self._unsent = self._unsent, {}
        for key, start in unsent.items():
            self.send(self._delta(key, self._texts[key][start:], reset=start == 0))

    def _delta(self, key: tuple[str, str], parts: list[str], *, reset: bool) -> Delta:
        (run, message), text = key, "".join(parts)
        reasoning = message in self._reasoning or None
        return Delta(
            conversation=self._conversation, run=run, message=message, text=text, reset=reset, reasoning=reasoning
        )
