"""Parts `<think>…</think>` from the start of a streamed text, for servers that leave a model's reasoning in it."""

from typing import Literal

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkTags:
    """A tag may be split between deltas, so text that could be the start of one is held back."""

    def __init__(self) -> None:
        self._state: Literal["start", "thinking", "gap", "text"] = "start"
        self._held = ""

    def feed(self, delta: str) -> tuple[str, str]:
        """The reasoning and the text that are now certain."""
        if self._state == "text":
            return "", delta
        text, self._held, reasoning = self._held + delta, "", ""
        if self._state == "start":
            if text.lstrip().startswith(_OPEN):
                self._state, text = "thinking", text.lstrip().removeprefix(_OPEN)
            elif _OPEN.startswith(text.lstrip()):
                self._held = text
                return "", ""
            else:
                self._state = "text"
                return "", text
        if self._state == "thinking":
            reasoning, closed, text = text.partition(_CLOSE)
            if not closed:
                if (at := reasoning.rfind("<")) >= 0 and _CLOSE.startswith(reasoning[at:]):
                    reasoning, self._held = reasoning[:at], reasoning[at:]
                return reasoning, ""
        text = text.lstrip()
        self._state = "text" if text else "gap"
        return reasoning, text

    def flush(self) -> tuple[str, str]:
        """What was held back, now that no more of it is coming."""
        held, self._held = self._held, ""
        return (held, "") if self._state == "thinking" else ("", held)
