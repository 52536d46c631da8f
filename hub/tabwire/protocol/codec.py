"""Encoding and decoding frames as MessagePack."""

import itertools
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import msgpack
from pydantic import TypeAdapter, ValidationError

from tabwire.errors import Invalid, TabwireError
from tabwire.limits import CONTAINERS, FRAMES_PER_MESSAGE
from tabwire.messages import phrase
from tabwire.protocol.frames import ClientFrame, Events
from tabwire.protocol.shapes import Shape
from tabwire.values import Json, JsonObject, checked

_LIST_HEADER_BYTES = 3

_packer = msgpack.Packer()
_pack: Callable[[Json], bytes] = _packer.pack


class Undecodable(Invalid):
    """`ref` is set if the frame was a request, which can then be answered."""

    def __init__(self, message: str, ref: Json = None) -> None:
        super().__init__(message)
        self.ref = ref if type(ref) is int else None


@cache
def _client_frames() -> TypeAdapter[ClientFrame]:
    return TypeAdapter(ClientFrame)


@cache
def _client_frame_lists() -> TypeAdapter[list[ClientFrame]]:
    return TypeAdapter(list[ClientFrame])


def encode(frame: Shape | JsonObject) -> bytes:
    if isinstance(frame, dict):
        return _pack(frame)
    # The events of an `Events` frame come from the log, where they are already as they go on the wire.
    return _pack(vars(frame) if isinstance(frame, Events) else frame.on_wire())


def take_batch(queue: deque[bytes], most_bytes: int) -> list[bytes]:
    """Remove the next encoded frame, and those after it that fit in the same message."""
    frames = [queue.popleft()]
    room = most_bytes - _LIST_HEADER_BYTES - len(frames[0])
    while queue and len(frames) < FRAMES_PER_MESSAGE and (room := room - len(queue[0])) >= 0:
        frames.append(queue.popleft())
    return frames


def join(frames: Sequence[bytes]) -> bytes:
    """Encoded frames as one message, which holds the list of them. One alone stays as it is."""
    return frames[0] if len(frames) == 1 else b"".join([_packer.pack_array_header(len(frames)), *frames])


def decode(data: bytes) -> ClientFrame:
    return _frame(_unpacked(data))


def decode_all(data: bytes) -> Sequence[ClientFrame | Undecodable]:
    """The frames of a message, which holds one or a list. One that cannot be read does not spoil the others."""
    try:
        raw = _unpacked(data)
    except Undecodable as error:
        return [error]
    raws = raw if isinstance(raw, list) else [raw]
    if len(raws) > FRAMES_PER_MESSAGE:
        return [Undecodable(phrase("frame.too_many", most=FRAMES_PER_MESSAGE))]
    if len(raws) > 1:
        with suppress(TabwireError, ValidationError):
            return _client_frame_lists().validate_python(checked(raws))
    return list(map(_frame_or_error, raws))


def _frame_or_error(raw: Json) -> ClientFrame | Undecodable:
    try:
        return _frame(raw)
    except Undecodable as error:
        return error


def _unpacked(data: bytes) -> Json:
    try:
        return msgpack.unpackb(data, unicode_errors="replace", **(_counting() if len(data) > CONTAINERS else {}))
    except (ValueError, TypeError, msgpack.UnpackException):
        raise Undecodable(phrase("frame.undecodable")) from None


def _frame(raw: Json) -> ClientFrame:
    if not isinstance(raw, dict):
        raise Undecodable(phrase("frame.not_a_map"))
    try:
        return _client_frames().validate_python(_as_json(raw))
    except TabwireError as error:
        raise Undecodable(str(error), raw.get("ref")) from None
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        path, problem = ".".join(map(str, first["loc"]))[:200], first["msg"][:300]
        raise Undecodable(phrase("input.invalid_field", path=path, problem=problem), raw.get("ref")) from None


def _counting() -> dict[str, Json]:
    """Decoder hooks that count containers. One byte can decode to a 64-byte map, so a size limit is not enough."""
    count = itertools.count(1)

    def hook(container: Json) -> Json:
        if next(count) > CONTAINERS:
            raise Undecodable(phrase("frame.too_many_containers", most=CONTAINERS))
        return container

    return {"object_hook": hook, "list_hook": hook}


def _as_json(raw: dict[str, Json]) -> Json:
    try:
        return checked(raw)
    except TabwireError as error:
        if raw.get("type") == "declare":  # Commands are checked one by one, so that a bad one is set aside alone.
            return checked(raw | {"commands": []}) | {"commands": raw.get("commands")}
        if raw.get("type") == "result":  # A handler that ran is never reported as failed.
            return checked(raw | {"value": f"The result could not be read. {error}"})
        raise
