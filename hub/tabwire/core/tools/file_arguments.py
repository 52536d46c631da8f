"""Attached files as a command's arguments.

A file's handle resolves to a short reference, which is validated, stored and sent like any other text. The page then
fetches the bytes by that reference, and gives its handler a `File`.
"""

import re
from collections.abc import Iterator
from secrets import compare_digest

from tabwire.core.conversations.attachments import FILES, StoredFile
from tabwire.core.conversations.conversation import Conversation
from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.schema import Schema
from tabwire.values import Json, JsonObject

_REFERENCE = re.compile(r"tabwire-file:[0-9a-f]+/[0-9a-f]+")


def reference_to(conversation: str, key: str) -> str:
    return f"tabwire-file:{conversation}/{key}"


def is_file(value: Json) -> bool:
    return isinstance(value, str) and _REFERENCE.fullmatch(value) is not None


def file_named_by(conversation: Conversation, value: Json) -> StoredFile | None:
    """None if the value is no reference to one of this conversation's files."""
    files = filter(None, FILES.all(conversation).values()) if is_file(value) else ()
    return next((file for file in files if compare_digest(value, reference_to(conversation.id, file["key"]))), None)


def has_files(arguments: Json) -> bool:
    if isinstance(arguments, list | dict):
        return any(map(has_files, arguments.values() if isinstance(arguments, dict) else arguments))
    return is_file(arguments)


def check_files(conversation: Conversation, schema: Schema, arguments: JsonObject, *, in_page: bool) -> None:
    """Refuse a file where text is wanted, and text where a file is. Only a page can be given one."""
    if not (in_page and schema.takes_files):
        raise Invalid(phrase("attachment.not_taken"))
    for name, value in arguments.items():
        for text, forms in _texts(value, _within([schema.simple], name)):
            wanted = [form.get("format") == "binary" for form in forms if form.get("type") != "null"]
            if is_file(text) and not any(wanted):
                raise Invalid(phrase("attachment.not_taken_here", argument=name))
            if (is_file(text) or (wanted and all(wanted))) and not file_named_by(conversation, text):
                raise Invalid(phrase("attachment.needed", argument=name))


def _texts(value: Json, forms: list[JsonObject]) -> Iterator[tuple[str, list[JsonObject]]]:
    """Each text in the value, with the simplified schemas of which it must fit one."""
    if isinstance(value, str):
        yield value, forms
    elif isinstance(value, dict):
        for name, part in value.items():
            yield from _texts(part, _within(forms, name))
    elif isinstance(value, list):
        items = _within(forms, None)
        for part in value:
            yield from _texts(part, items)


def _within(forms: list[JsonObject], name: str | None) -> list[JsonObject]:
    """The schemas of a field or, with no name, of an item."""
    if name is None:
        inner = [form.get("items") for form in forms]
    else:
        inner = [form.get("properties", {}).get(name, form.get("additionalProperties")) for form in forms]
    return [form for each in inner if isinstance(each, dict) for form in _alternatives(each)]


def _alternatives(schema: JsonObject) -> Iterator[JsonObject]:
    if "anyOf" not in schema:
        yield schema
    for each in schema.get("anyOf", ()):
        yield from _alternatives({key: part for key, part in schema.items() if key != "anyOf"} | each)
