"""What a test tells the fake provider to answer."""

import json
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str


def call(name, /, **arguments):
    return Call(name, json.dumps(arguments))


def raw_call(name, arguments):
    """A call whose arguments are this very text, which need not be JSON."""
    return Call(name, arguments)


@dataclass(frozen=True)
class Point:
    """A place in a stream at which a reply can be held, cut or failed."""

    name: str | int


@dataclass
class Reply:
    text: str | Sequence[str] = ""
    """A string is streamed in a few deltas; a list gives the deltas themselves."""
    calls: Sequence[Call] = ()
    thinking: str | None = None
    stop: str | None = None
    """`length`, `refusal`, `pause`, or a wire's own word. With `length` and `at="arguments"`, those end early."""

    status: int = 200
    message: str = "The request failed."
    body: dict | None = None
    """An error's whole body, in place of the wire's usual one."""
    retry_after: float | str | None = None

    at: str | int = "end"
    """Where `hold`, `error` and `cut` strike: `start` (before any token), `text` (after its first delta), `arguments`
    (halfway through the last call's), a number (after that many calls), or `end` (before the stop reason)."""
    hold: threading.Event | None = None
    """The stream waits until this is set."""
    error: str | None = None
    """The type of an error to send inside the stream, such as `overloaded_error`."""
    cut: bool = False
    """End the response as if all were well."""
    drop: bool = False
    """Close the connection in mid-response."""
    reached: threading.Event = field(default_factory=threading.Event)
    """Set by the server once all before `at` has been sent."""

    delay: float = 0
    """Seconds before the response begins."""
    pace: float = 0
    """Seconds between events."""
    quirks: Collection[str] = ()
    """Of Chat Completions servers: see `chat.QUIRKS`."""

    def deltas(self):
        if not isinstance(self.text, str):
            return list(self.text)
        size = max(len(self.text) // 3, 1)
        return [self.text[at : at + size] for at in range(0, len(self.text), size)]

    def argument_pieces(self, number):
        """The pieces of the arguments of the call with this number, counting from 1, and the point among them."""
        text = self.calls[number - 1].arguments
        yield text[: len(text) // 2]
        if number == len(self.calls):
            yield Point("arguments")
            if self.stop == "length" and self.at == "arguments":
                return
        yield text[len(text) // 2 :]

    def text_pieces(self):
        for number, delta in enumerate(self.deltas()):
            yield delta
            if number == 0:
                yield Point("text")
