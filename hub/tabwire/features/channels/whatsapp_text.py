"""Fitting a reply to WhatsApp: its own formatting in place of Markdown, and its limits on length and buttons."""

import re
from collections.abc import Iterator

from tabwire.features.channels.adapter import Outgoing

TEXT_CHARS = 4096
BUTTON_BODY_CHARS = 1024
BUTTON_CHARS = 20
MOST_BUTTONS = 3

_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)
_FORMATS = (
    (re.compile(r"^#{1,6} +\**([^\n*]+)\**$", re.MULTILINE), r"*\1*"),
    (re.compile(r"\*\*([^\s*][^\n*]*)\*\*"), r"*\1*"),
    (re.compile(r"~~([^\s~][^\n~]*)~~"), r"~\1~"),
    (re.compile(r"!?\[([^\[\]\n]+)\]\((https?://[^\s()]+)\)"), r"\1 (\2)"),
)


def fit(message: Outgoing) -> list[Outgoing]:
    text, buttons = message.text, message.buttons
    titles = [button.title for button in buttons]
    if len(set(titles)) < len(titles) or len(titles) > MOST_BUTTONS or any(len(t) > BUTTON_CHARS for t in titles):
        text, buttons = "\n- ".join([text, *titles]), []  # The answer can be typed.
    if not message.buttons:  # A card's arguments must be shown just as they are.
        text = _formatted(text)
    parts = list(_split(text, TEXT_CHARS))
    if not buttons:
        return [Outgoing(part) for part in parts]
    *before, last = _split(parts.pop(), BUTTON_BODY_CHARS)
    return [*map(Outgoing, [*parts, *before]), Outgoing(last, buttons)]


def _formatted(text: str) -> str:
    pieces = _CODE.split(text)
    for pattern, mark in _FORMATS:
        pieces[::2] = [pattern.sub(mark, piece) for piece in pieces[::2]]
    return "".join(pieces)


def _split(text: str, most: int) -> Iterator[str]:
    """Split at a paragraph, line or word near the limit. Length is in UTF-16 units, which is the stricter count."""
    while text := text.strip():
        head = text[:most].encode("utf-16-le")[: most * 2].decode("utf-16-le", "ignore")
        if len(head) < len(text):
            ends = (head.rfind(gap, len(head) // 2) for gap in ("\n\n", "\n", " "))
            head = head[: next((end for end in ends if end > 0), len(head))]
        yield head.rstrip()
        text = text[len(head) :]
