"""A person's time zone and languages, as their browser or program gives them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.person import Person

_ZONE = re.compile(r"[\w+-]{1,32}(/[\w+-]{1,32}){0,2}", re.ASCII)
_LANGUAGE = re.compile(r"[a-zA-Z]{2,3}(-[a-zA-Z0-9]{1,8}){0,4}")
_WEIGHT = re.compile(r"q=([01](?:\.\d*)?)")
_MOST_LANGUAGES = 4


@lru_cache(maxsize=1_000)
def _exists(zone: str) -> bool:
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return False
    return True


def is_time_zone(name: str) -> bool:
    return bool(_ZONE.fullmatch(name)) and _exists(name)


def check_time_zone(name: str | None) -> None:
    if name and not is_time_zone(name):
        raise Invalid(phrase("locale.unknown_time_zone", name=name[:100]))


def accepted_languages(header: str) -> list[str]:
    """The languages in an Accept-Language header, the most wanted first."""
    weights = {}
    for part in header.split(","):
        weight = _WEIGHT.search(part)
        weights[part.partition(";")[0].strip()] = float(weight[1]) if weight else 1
    return sorted((tag for tag in weights if weights[tag]), key=lambda tag: -weights[tag])


def with_locale(person: Person, time_zone: str | None, languages: Iterable[str]) -> Person:
    """Whatever is no time zone or language tag is left out, so neither can carry other text to a model."""
    zone = time_zone if time_zone and is_time_zone(time_zone) else None
    tags = list(dict.fromkeys(tag for each in languages if _LANGUAGE.fullmatch(tag := each.replace("_", "-"))))
    wanted = tags[:_MOST_LANGUAGES]
    if (zone, wanted) == (person.time_zone, list(person.languages)):
        return person
    return replace(person, time_zone=zone, languages=wanted)


def local_time(person: Person, milliseconds: int) -> datetime:
    """That moment on the person's clock, to the second. Without a time zone, in UTC."""
    known = person.time_zone and is_time_zone(person.time_zone)  # A stored run may have come from another machine.
    return datetime.fromtimestamp(milliseconds // 1000, ZoneInfo(str(person.time_zone) if known else "UTC"))
