"""Durations as people write them: `90s`, `24h`, `7d`."""

import re
from typing import Annotated

from pydantic import AfterValidator

_UNITS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}


def milliseconds(text: str) -> int:
    match = re.fullmatch(r"\s*(\d{1,6}(?:\.\d+)?)\s*([smhdw])\s*", text.lower())
    if not match or not float(match[1]):
        raise ValueError(f'"{text}" is not a duration. Write a number above zero and a unit, such as 90s, 24h or 7d')
    return round(float(match[1]) * _UNITS[match[2]])


def _valid(text: str) -> str:
    milliseconds(text)
    return text


Duration = Annotated[str, AfterValidator(_valid)]
