"""What the model wrote, with how sure it was of each part."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from tabwire.values import JsonObject


@dataclass(frozen=True, slots=True)
class Token:
    """The chances are the model's own, before the grammar rules anything out."""

    text: str
    chance: float
    likeliest: dict[str, float]

    @classmethod
    def of(cls, entry: JsonObject) -> "Token":
        """From an entry of the API's `logprobs`."""
        likeliest = {each["token"]: math.exp(each["logprob"]) for each in entry["top_logprobs"]}
        return cls(entry["token"], math.exp(entry["logprob"]), likeliest)


@dataclass(slots=True)
class Draft:
    text: str = ""
    tokens: list[Token] = field(default_factory=list)
    is_cut: bool = False
    """It reached the most tokens allowed."""
    prompt_tokens: int = 0

    def least_chance(self, span: range) -> float:
        """Of the tokens in this part of the text. Punctuation does not count, since the grammar settles it."""
        return min((token.chance for token in self._within(span) if any(map(str.isalnum, token.text))), default=1)

    def chance_of_starting(self, text: str) -> float:
        """That the model would have begun with the first token of this text."""
        likeliest = self.tokens[0].likeliest if self.tokens else {}
        return sum(chance for token, chance in likeliest.items() if token and text.startswith(token))

    def _within(self, span: range) -> Iterator[Token]:
        at = 0
        for token in self.tokens:
            if at < span.stop and at + len(token.text) > span.start:
                yield token
            at += len(token.text)
