"""Parsing a call as the model generates it, with the probability of each argument."""

import json
import math
from dataclasses import dataclass

from tabwire.models.local.child import Token
from tabwire.models.local.grammar import ARGUMENTS
from tabwire.values import Json, is_exact

_DECODER = json.JSONDecoder(parse_float=lambda text: float(text) if is_exact(text) else text)
_STUCK = 24


@dataclass(frozen=True, slots=True)
class Argument:
    value: Json
    chance: float
    """The model's probability of this value."""
    absent: float
    """Its probability of null instead."""


class Draft:
    def __init__(self) -> None:
        self.text = ""
        self.tokens: list[tuple[int, Token]] = []
        self.rest = ""
        """What follows the call, as of the last look at its arguments."""

    def add(self, token: Token) -> None:
        self.tokens.append((len(self.text), token))
        self.text += token.text

    @property
    def name(self) -> str | None:
        name, quote, _ = self.text.partition('"')
        return name if quote else None

    @property
    def chance(self) -> float:
        """The model's probability of the name's first token, which is where it chooses."""
        return self.tokens[0][1].chance

    @property
    def stuck(self) -> bool:
        """A small model can fall into writing one token for ever."""
        return len(self.tokens) > _STUCK and len({token.text for _, token in self.tokens[-_STUCK:]}) == 1

    def arguments(self) -> dict[str, Argument] | None:
        """None until they are complete. A repeated key completes them too: the model has nothing more to say."""
        found: dict[str, Argument] = {}
        at = len(self.name or "") + len(ARGUMENTS) + 1
        try:
            while self.text[at] != "}":
                key, at = _DECODER.raw_decode(self.text, at + len(", ") if found else at)
                if key in found:
                    break
                start = at + len(": ")
                value, at = _DECODER.raw_decode(self.text, start)
                found[key] = self._argument(value, start, at)
        except (IndexError, ValueError):
            return None
        self.rest = self.text[at + len("}}") :] if self.text[at] == "}" else "]"
        return found

    def _argument(self, value: Json, start: int, end: int) -> Argument:
        # The token with the space before the value is where the model chose between a value and null.
        spanned = [token for at, token in self.tokens if at < end and at + len(token.text) >= start]
        # A closing quote shares its token with what follows, which says nothing of the value.
        said = [token for token in spanned if any(letter not in ' ",[]{}' for letter in token.text)]
        return Argument(value, math.prod(token.chance for token in said), spanned[0].rivals.get(" null", 0.0))
