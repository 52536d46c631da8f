"""Keys for what the SDK itself says about a call. It sends only English, which keeps it small."""

import re
from functools import cache

from tabwire.messages import phrase

_COMMAND_GONE = re.compile(r"The app no longer offers (\S{1,200})\.")
_TIMED_OUT = re.compile(r"It took over ([1-9][0-9]{0,11}) ms\.")


def with_key(message: str | None) -> str | None:
    """The same text, as a phrase if it is the SDK's. An app's own error stays as the app wrote it."""
    if not message:
        return message
    if found := _COMMAND_GONE.fullmatch(message):
        return phrase("page.command_gone", command=found[1])
    if found := _TIMED_OUT.fullmatch(message):
        return phrase("page.timed_out", milliseconds=int(found[1]))
    return next((known for known in fixed_messages() if known == message), message)


@cache
def fixed_messages() -> list[str]:
    return [
        phrase("page.cannot_undo"),
        phrase("page.left_before"),
        phrase("page.left_during"),
        phrase("page.result_lost"),
        phrase("page.stopped"),
        phrase("page.superseded"),
        phrase("page.too_late"),
        phrase("undo.changed"),
    ]
