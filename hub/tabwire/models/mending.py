"""Asking again without the part of a request that a provider refused.

No table can know every model behind a gateway. Without this, one refused image or piece of reasoning would fail every
later message of its conversation.
"""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from tabwire.models.failures import Refusal
from tabwire.models.interface import ModelRequest
from tabwire.models.transcript import images_in, without_images

Option = Literal["effort", "temperature", "summary", "usage", "output", "reasoning"]

_COMPLAINTS: dict[Option, str] = {
    "effort": r"effort|does not support thinking",
    "temperature": r"temperature",
    "summary": r"summar(y|ies)|adaptive|display",
    "usage": r"stream_options",
    "output": r"response_format|json_schema|json mode|\.format",
    "reasoning": r"thinking|encrypted|reasoning|signature",
}
_MOST_REMEMBERED = 10_000


@dataclass(frozen=True, slots=True)
class Variant:
    """A request, less what is left out."""

    request: ModelRequest
    without: frozenset[Option] = frozenset()
    suspects: frozenset[int] = frozenset()
    """The images that are left out because the provider had never taken them before."""


class Mender:
    """Remembers what one model has refused, so that it is not sent again."""

    def __init__(self) -> None:
        self._taken: dict[Hashable, bool] = {}
        """By an option with its value, or by an image's hash."""

    def first(self, request: ModelRequest, *, sees: bool) -> Variant:
        if sees and not self._taken:
            return Variant(request)
        refused = {image for image in _images(request) if not sees or self._taken.get(image) is False}
        options = frozenset(option for option, key in _lasting(request).items() if key in self._taken)
        return Variant(without_images(request, refused), options)

    def alternatives(self, tried: Variant, refusal: Refusal) -> Iterator[Variant]:
        """What might be taken instead, likeliest first."""
        invalid = refusal.status in (400, 422)
        for option, complaint in _COMPLAINTS.items():
            if invalid and option not in tried.without and re.search(complaint, refusal.message, re.I):
                yield replace(tried, without=tried.without | {option})
        # For a model that cannot see, llama.cpp answers 500.
        may_be_images = invalid or (refusal.status and "image" in refusal.message.lower())
        if may_be_images and not tried.request.needs_images:
            images = _images(tried.request)
            suspects = frozenset(image for image in images if image not in self._taken)
            yield Variant(without_images(tried.request, suspects), tried.without, suspects)
            yield Variant(without_images(tried.request, images), tried.without)

    def accepted(self, variant: Variant) -> None:
        """Only now is it known that what was left out was to blame."""
        self._taken |= dict.fromkeys(_images(variant.request), True) | dict.fromkeys(variant.suspects, False)
        if variant.without:
            self._taken |= {
                key: False for option, key in _lasting(variant.request).items() if option in variant.without
            }
        if len(self._taken) > _MOST_REMEMBERED:
            self._taken = dict(list(self._taken.items())[-_MOST_REMEMBERED // 2 :])


def _images(request: ModelRequest) -> set[int]:
    return {hash(image["data"]) for message in request.messages for image in images_in(message) if image["data"]}


def _lasting(request: ModelRequest) -> dict[Option, Hashable]:
    """The options whose refusal holds for other conversations too."""
    values: dict[Option, Hashable] = {
        "effort": request.effort,
        "temperature": request.temperature,
        "summary": None,
        "usage": None,
    }
    return {option: (option, value) for option, value in values.items()}
