"""JSON values: parsing, serialising, hashing and validating them.

No number is ever rounded. The hub supports 64-bit integers, signed or unsigned, and decimals that survive a round trip
through a double. Any other number is refused as input (`loads`). In the result of a call that has already run it is too
late to refuse, so the number becomes a string with all its digits (`loads_result`).
"""

import asyncio
import hashlib
import json
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

import orjson

from tabwire.errors import Invalid, TooLarge
from tabwire.limits import NESTING
from tabwire.messages import phrase

Json = Any
JsonObject = dict[str, Any]

# orjson refuses more than 254 levels of nesting. Wrapping a value in this many lists makes it enforce our limit.
_PADDING = 254 - NESTING

_QUICKLY_READ_CHARS = 50_000
_INTEGERS = range(-(2**63), 2**64)
# Skips strings, punctuation and short numbers, which are always exact, and captures the number that follows them.
# The bound on repetition keeps the matcher's memory small.
_LONG_NUMBER = re.compile(
    r"""(?:"[^"]*"?|[^"0-9-]+|-?[0-9.]{1,15}(?:[eE][+-]?[0-9]{1,2})?(?![0-9.eE])){1,1000}|([0-9.eE+-]+)"""
)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")


class NotJson(Invalid):
    def __init__(self, error: orjson.JSONDecodeError) -> None:
        super().__init__(phrase("value.text_not_json", problem=error.msg))
        self.reason = error.msg
        self.line = error.lineno


class InexactNumber(Invalid):
    def __init__(self, number: str | None) -> None:
        number = number or "that was given"
        short = number if len(number) <= 60 else f"{number[:60]}…"
        super().__init__(phrase("value.inexact_number", number=short))


def loads(text: str) -> Json:
    """The one reader of JSON text from outside. It raises `NotJson`, `InexactNumber` or `TooLarge`."""
    refuse_inexact(text)
    return _parsed(text)


def loads_result(text: str) -> Json:
    """Like `loads`, but a number that cannot be held exactly becomes a string."""
    return _parsed(quote_inexact(text))


def refuse_inexact(text: str) -> None:
    """Raise `InexactNumber` if parsing this JSON text would round a number."""
    for start, end in _inexact_spans(text):
        raise InexactNumber(text[start:end])


async def refuse_inexact_body(body: bytes) -> None:
    """`refuse_inexact` for a request body. A large one is scanned on a thread, to keep the event loop free."""
    text = body.decode(json.detect_encoding(body), "replace")
    if len(text) > _QUICKLY_READ_CHARS:
        await asyncio.to_thread(refuse_inexact, text)
    else:
        refuse_inexact(text)


def quote_inexact(text: str) -> str:
    """The same JSON text, with each number that cannot be held exactly in quotation marks."""
    pieces, done = [], 0
    for start, end in _inexact_spans(text):
        pieces += [text[done:start], text[start:end]]
        done = end
    return '"'.join([*pieces, text[done:]])


def is_exact(number: str) -> bool:
    """Whether this number literal can be stored without rounding."""
    if number.removeprefix("-").isdecimal():
        return len(number) <= 20 and int(number) in _INTEGERS
    held = repr(float(number))
    with suppress(ArithmeticError):  # An exponent can be too large even for Decimal.
        return held == number or Decimal(held) == Decimal(number)
    return False


def _inexact_spans(text: str) -> Iterator[tuple[int, int]]:
    # With the escapes blanked out, every quotation mark opens or closes a string.
    for match in _LONG_NUMBER.finditer(text.replace("\\\\", "__").replace('\\"', "__")):
        if (number := match[1]) and _NUMBER.fullmatch(number) and not is_exact(number):
            yield match.span()


def _parsed(text: str) -> Json:
    try:
        return checked(orjson.loads(text))
    except orjson.JSONDecodeError as error:
        raise NotJson(error) from None


def dumps(value: Json) -> str:
    return orjson.dumps(value).decode()


def size_of(value: Json) -> int:
    """The size in bytes of the value as JSON."""
    return len(orjson.dumps(value))


def digest(value: Json) -> str:
    """A fingerprint that ignores the order of keys."""
    return hashlib.blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=12).hexdigest()


def replace_strings(value: Json, replacements: Mapping[str, Json]) -> Json:
    """A copy in which each string that is a key of `replacements` is replaced, at any depth. Keys stay as they are."""
    if isinstance(value, dict):
        return {key: replace_strings(part, replacements) for key, part in value.items()}
    if isinstance(value, list):
        return [replace_strings(part, replacements) for part in value]
    return replacements.get(value, value) if isinstance(value, str) else value


def new_id() -> str:
    return secrets.token_hex(12)


def checked(value: Json) -> Json:
    """A copy of `value` that contains only JSON (NaN becomes null). Raises if it cannot be converted."""
    try:
        text = orjson.dumps(value)
        if text.count(b"[") + text.count(b"{") > NESTING:
            for _ in range(_PADDING):
                value = [value]
            orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        if "Recursion" in str(error):
            raise TooLarge(phrase("value.too_deep", most=NESTING)) from None
        if "Integer exceeds" in str(error):
            raise InexactNumber(None) from None
        raise Invalid(phrase("value.not_json", error=error)) from None
    return orjson.loads(text)


def quote_long_integers(value: Json) -> Json:
    """What `quote_inexact` does for text, for a result that Python code has returned."""
    if isinstance(value, dict):
        return {key: quote_long_integers(part) for key, part in value.items()}
    if isinstance(value, list):
        return [quote_long_integers(part) for part in value]
    return str(Decimal(value)) if type(value) is int and value not in _INTEGERS else value
