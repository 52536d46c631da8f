"""What the three wire formats share."""

import itertools
from dataclasses import dataclass, field

import orjson

from tests.provider.replies import Point

USAGE = (120, 30)
"""The input and output tokens that every reply reports."""

serial = itertools.count(1)


@dataclass
class Request:
    """A request that passed the rules. All but `body` and `headers` reads the same on every wire."""

    wire: str
    body: dict
    headers: dict
    path: str = ""
    system: str = ""
    tools: dict = field(default_factory=dict)
    """Name -> {"description", "input"}."""
    results: list = field(default_factory=list)
    """The texts of the tool results since the model last spoke."""
    images: list = field(default_factory=list)
    """The base64 images since the model last spoke."""
    last_text: str = ""
    """The newest user message that has text, with its context."""
    output: dict | None = None
    thoughts: list = field(default_factory=list)
    """The reasoning that was replayed and accepted."""
    abandoned: bool = False
    """The client went away before the reply was complete."""

    @property
    def text(self):
        return orjson.dumps(self.body).decode()


def event(data, *, named=True):
    head = f"event: {data['type']}\n".encode() if named else b""
    return head + b"data: " + orjson.dumps(data) + b"\n\n"


def each(pieces, make):
    """An event for each piece of text, with the points between them passed through."""
    return (piece if isinstance(piece, Point) else make(piece) for piece in pieces)


def openai_error(status, message):
    code = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}.get(status)
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}
