"""Large values by reference. A handle is `handle:<id>`, optionally followed by a JSON pointer into the value."""

import hashlib
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from tabwire.core.conversations.attachments import any_attached
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.tools.file_arguments import file_named_by, is_file
from tabwire.errors import Invalid, TooLarge
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.protocol.shapes import Call
from tabwire.store.logs import HANDLE, HANDLE_USED
from tabwire.values import Json, JsonObject, dumps, new_id, replace_strings

_HANDLE = re.compile(r"(handle:[0-9a-f]{12})(/.*)?")
_SAMPLES = ((10, 4000), (5, 500), (3, 200), (1, 80))
"""Items of each list and characters of each text, from the fullest sample to the barest."""
_LONG_LIST = 10
_MOST_RESOLVED = 64 * MIB
_SHORT_TEXT_CHARS = 200
_STORED = Fact[bool]("stored", transient=True)
"""By handle, so that a value which comes again is neither written nor counted again."""
_HASH_KEY = Fact[str]("handles")
"""Secret, so that nobody can work out two values with one handle, and have a card show the one and run the other."""
_FILE_NAMES = Fact[str]("handle_file")
"""By handle: the name of the attached file that its value is from."""


@dataclass(frozen=True, slots=True)
class Abridged:
    value: Json
    """The value itself, or a sample of it."""
    handle: str | None = None
    parts: dict[str, str] = field(default_factory=dict)
    """A description of the handle, and of a handle to each long list inside it."""


def abridge(conversation: Conversation, value: Json, chars: int, *, admitted: bool = True) -> Abridged:
    """Store a value whose JSON is longer than `chars` under a handle.

    Unless it was `admitted` on its way in, this raises `TooLarge` if its user has no room for it.
    """
    text = dumps(value)
    if len(text) <= chars:
        return Abridged(value)
    handle = "handle:" + hashlib.blake2b(text.encode(), key=_hash_key(conversation), digest_size=6).hexdigest()
    if not _STORED.get(conversation, handle):
        if not admitted:
            conversation.logs.reserve(conversation.header, len(text))
        _STORED.set(conversation, True, handle)
        conversation.attach((HANDLE, (conversation.id, handle, text, conversation.buffer.next_seq)))
    elif conversation.header.kind == "caller":  # There it expires with the last call that used it.
        conversation.attach((HANDLE_USED, (conversation.id, handle, "null", conversation.buffer.next_seq)))
    parts = {handle + pointer: describe(part) for pointer, part in islice(_long_lists(value, "", 3), 10)}
    return Abridged(sample(value, chars // 4), handle, {handle: describe(value)} | parts)


def store_from_file(conversation: Conversation, name: str, json: str) -> str:
    """A handle that no other value shares, so it can be deleted with its file. A card names the file beside it."""
    _hash_key(conversation)  # By which `any_stored` knows.
    handle = f"handle:{secrets.token_hex(6)}"
    _FILE_NAMES.set(conversation, name, handle)
    conversation.attach((HANDLE, (conversation.id, handle, json, conversation.buffer.next_seq)))
    return handle


def is_from_file(conversation: Conversation, value: Json) -> bool:
    """Whether the value is a handle to an attached file, or to what was read from one."""
    return (
        isinstance(value, str)
        and _HANDLE.fullmatch(value) is not None
        and value.partition("/")[0] in _FILE_NAMES.all(conversation)
    )


def _hash_key(conversation: Conversation) -> bytes:
    _HASH_KEY.set(conversation, key := _HASH_KEY.get(conversation) or new_id())
    return key.encode()


def any_stored(conversation: Conversation) -> bool:
    return _HASH_KEY.get(conversation) is not None


def for_card(
    conversation: Conversation,
    given: JsonObject,
    resolved: JsonObject,
    described: dict[str, str],
    final: JsonObject,
    chars: int,
) -> tuple[JsonObject, dict[str, str]]:
    """The `final` arguments as a call's public record holds them, and a description of each handle among them.

    An argument that is still as it was `given` keeps its handles, which `resolved` and `described` explain. Any other
    that is longer than `chars` is stored whole under a handle of its own, so no handle ever holds another.
    """
    shown, described = dict(final), dict(described)
    for name, value in final.items():
        as_given = name in given and (value is resolved[name] or dumps(value) == dumps(resolved[name]))
        if as_given and not is_file(given[name]) and len(dumps(given[name])) <= chars:
            shown[name] = given[name]
        elif any_attached(conversation) and (file := file_named_by(conversation, value)):  # A handler returned it.
            shown[name], described[file["handle"]] = file["handle"], file["shown"]["name"]
        elif (short := abridge(conversation, value, chars)).handle:
            shown[name], described[short.handle] = short.handle, short.parts[short.handle]
    return shown, described


async def arguments_of(conversation: Conversation, call: Call) -> JsonObject:
    """The arguments that the call's public record stands for."""
    arguments: JsonObject = replace_strings(
        call.arguments, {each: await read(conversation, each) for each in call.handles}
    )
    return arguments


def short_text(value: Json) -> str:
    text = dumps(value)
    return text if len(text) <= _SHORT_TEXT_CHARS else f"{describe(value)}: {text[:_SHORT_TEXT_CHARS]}…"


def sample(value: Json, chars: int) -> Json:
    for items, length in _SAMPLES:
        if len(text := dumps(short := _shorten(value, items, length))) <= chars:
            return short
    return text[:chars] + "…"


def describe(value: Json) -> str:
    if isinstance(value, str):
        return phrase("size.characters", count=len(value))
    if isinstance(value, list):
        return phrase("size.item") if len(value) == 1 else phrase("size.items", count=len(value))
    if isinstance(value, dict):
        return phrase("size.field") if len(value) == 1 else phrase("size.fields", count=len(value))
    return dumps(value)


def explain(parts: dict[str, str]) -> str:
    """For the model."""
    return ", ".join(f'"{handle}" ({description})' for handle, description in parts.items())


async def read(conversation: Conversation, reference: str) -> Json:
    match = _HANDLE.fullmatch(reference)
    await conversation.stored()
    value = await conversation.logs.handle(conversation.id, match[1]) if match else None
    if match is None or value is None:
        raise Invalid(phrase("handle.unknown", handle=reference[:100]))
    for step in (match[2] or "").split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and int(key[:12]) < len(value):
            value = value[int(key)]
        else:
            raise Invalid(phrase("handle.bad_pointer", step=step[:100], handle=match[1]))
    return value


async def resolve(conversation: Conversation, value: Json) -> tuple[Json, dict[str, str]]:
    """The value with each handle replaced by what it stands for, and a description of each."""
    if "handle:" not in dumps(value):
        return value, {}
    found: dict[str, Json] = {}
    sizes: dict[str, int] = {}
    total = 0
    for reference in _references(value):
        if reference not in found:
            found[reference] = await read(conversation, reference)
            sizes[reference] = len(dumps(found[reference]))
        if (total := total + sizes[reference]) > _MOST_RESOLVED:
            raise TooLarge(phrase("handle.too_large", mib=_MOST_RESOLVED // MIB))
    return replace_strings(value, found), {
        reference: _summary(conversation, reference, part) for reference, part in found.items()
    }


def _summary(conversation: Conversation, reference: str, value: Json) -> str:
    if (name := _FILE_NAMES.get(conversation, reference.partition("/")[0])) is None:
        return describe(value)
    return name if is_file(value) else phrase("text.labelled", label=name, text=describe(value))


def _references(value: Json) -> Iterator[str]:
    if isinstance(value, str) and _HANDLE.fullmatch(value):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _references(part)


def _long_lists(value: Json, pointer: str, depth: int) -> Iterator[tuple[str, Json]]:
    if isinstance(value, list) and len(value) > _LONG_LIST:
        yield pointer, value
    elif isinstance(value, dict) and depth:
        for key, part in islice(value.items(), 100):
            yield from _long_lists(part, f"{pointer}/{key[:100].replace('~', '~0').replace('/', '~1')}", depth - 1)


def _shorten(value: Json, items: int, length: int) -> Json:
    if isinstance(value, dict):
        return {key: _shorten(part, items, length) for key, part in islice(value.items(), items * 10)}
    if isinstance(value, list):
        flat = not any(isinstance(part, list | dict) for part in value[:items])  # Such as a row, or a coordinate.
        return [_shorten(part, items, length) for part in value[: items * 4 if flat else items]]
    return value[:length] + "…" if isinstance(value, str) and len(value) > length else value
