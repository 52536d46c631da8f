"""Converting a column's cells to one type. Number and date formats are inferred from the whole column."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, tzinfo
from typing import Literal, TypeVar, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tabwire.errors import Invalid
from tabwire.files.dates import ORDERS, SHORT_YEAR, as_date, as_timestamp, parse_moment
from tabwire.files.grids import Cell, shown
from tabwire.files.numbers import CURRENCY, DECIMALS, WHOLE_BITS, fitted, parse_number
from tabwire.files.options import Ambiguous, TableOptions
from tabwire.messages import phrase
from tabwire.values import Json

CellType = Literal["string", "integer", "long", "short", "double", "float", "boolean", "date", "timestamp"]
Read = TypeVar("Read")
Key = Cell | tuple[bool]

_ABSENT = {"na", "n/a", "#n/a", "null", "none", "nan", "-", "–", "—"}
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "t", "1", "wahr", "vrai", "是"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0", "falsch", "faux", "否"), False),
}
# Digits that are an identifier and not a quantity: a postcode, a phone or card number, a part such as 12E3.
_CODE = re.compile(r"0\d[\d ]*|\+\d[\d ]{6,}|\d{16,}|\d+[eE]\d+")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")


class _Unreadable(Invalid):
    def __init__(self, message: str, read: int) -> None:
        super().__init__(message)
        self.read = read


class Cells:
    """Each distinct value is read once. `place` names the row at an index, for messages."""

    def __init__(self, cells: Iterable[Cell], place: Callable[[int], str], options: TableOptions) -> None:
        # In a dict, True and 1 are one key.
        self._keys: list[Key] = [(cell,) if isinstance(cell, bool) else cell for cell in cells]
        self._place = place
        self._options = options
        distinct = {key: key[0] if isinstance(key, tuple) else key for key in dict.fromkeys(self._keys) if key != ""}
        self._absent = [key for key in distinct if isinstance(key, str) and key.lower() in _ABSENT]
        self._all = distinct
        self._present = {key: cell for key, cell in distinct.items() if key not in self._absent}
        self._parsed: dict[str, dict[Key, Json]] = {}  # Cached by option, since inference tries several types.
        self.notes: list[str] = []

    def convert(self, type: CellType) -> list[Json]:
        """JSON values: an empty cell is None, a date is 2024-12-31, and a timestamp is ISO 8601 in UTC."""
        if type not in get_args(CellType):
            raise Invalid(phrase("file.unknown_cell_type", type=type, types=", ".join(get_args(CellType))))
        self.notes = []
        values: dict[Key, Json]
        if type == "string":
            values = {key: _text(cell) for key, cell in self._all.items()}
        elif type == "boolean":
            values = self._each(self._present, _boolean)
        else:
            values = self._moments(type) if type in ("date", "timestamp") else self._numbers(type)
        if type != "string" and self._absent:
            self.notes.append(f"{self._about(self._absent[0])} and its like are read as empty.")
        return list(map(values.get, self._keys))

    def infer(self) -> tuple[CellType, list[Json]]:
        """The narrowest everyday type that holds every cell. Raises Ambiguous, as `convert` does."""
        texts = [shown(cell) for cell in self._present.values()]
        candidates: list[CellType] = ["integer", "long", "double", "boolean", "date", "timestamp"]
        lone_initial = len(texts) == 1 and texts[0].lower() in ("f", "t", "n", "y")
        if not texts or lone_initial or any(map(_CODE.fullmatch, texts)):
            candidates = []
        closest = None
        for type in candidates:
            try:
                return type, self.convert(type)
            except _Unreadable as error:
                closest = error if not closest or error.read >= closest.read else closest
        values = self.convert("string")
        if closest and closest.read:
            self.notes.append(f"{closest} The column is read as text.")
        return "string", values

    def _numbers(self, type: str) -> dict[Key, Json]:
        texts = [cell for cell in self._present.values() if isinstance(cell, str)]
        joined = "\n".join(texts)
        spellings = list(DECIMALS) if "." in joined or "," in joined else ["point"]
        numbers = self._parse_column(parse_number, spellings, "decimal", self._options.decimal)
        if len(signs := list(dict.fromkeys(CURRENCY.findall(joined)))) > 1:
            other = next(text for text in texts if signs[1] in text)
            raise _Unreadable(phrase("file.mixed_currencies", cell=self._about(other), sign=signs[0]), 1)
        if type in WHOLE_BITS and "E+" in joined and (rounded := next(filter(_ROUNDED.fullmatch, texts), None)):
            raise _Unreadable(phrase("file.lost_digits", cell=self._about(rounded)), 1)
        return self._each(numbers, lambda number: fitted(number, type))

    def _moments(self, type: str) -> dict[Key, Json]:
        texts = [cell for cell in self._present.values() if isinstance(cell, str)]
        orders = ORDERS if any(text[:4].strip("0123456789") for text in texts) else ORDERS[:1]
        moments = self._parse_column(parse_moment, orders, "date_order", self._options.date_order)
        if short := next(filter(SHORT_YEAR.match, texts), None):
            self.notes.append(f"{self._about(short)} has a two-digit year. Those are read as 1969 to 2068.")
        if type == "date":
            return self._each(moments, as_date)
        if not self._options.time_zone and (naive := next((k for k, m in moments.items() if not m.tzinfo), None)):
            self.notes.append(f"{self._about(naive)} has no offset and is read as UTC. The option time_zone sets that.")
        zone = _zone(self._options.time_zone)
        return self._each(moments, lambda moment: as_timestamp(moment, zone))

    def _parse_column(
        self, parse: Callable[[Cell, str], Read], spellings: Iterable[str], option: str, chosen: str | None
    ) -> dict[Key, Read]:
        """Parse the column in each format. The formats that parse all of it must agree, unless the option picks one."""
        if option in self._parsed:
            return self._parsed[option]
        readings: dict[str, dict[Key, Read]] = {}
        failures: list[_Unreadable] = []
        for spelling in spellings:
            try:
                readings[spelling] = self._each(self._present, parse, spelling)
            except _Unreadable as error:
                failures.append(error)
        if not readings:
            farthest = max(failures, key=lambda error: error.read)
            key, cell = list(self._present.items())[farthest.read]
            if any(_reads(parse, cell, spelling) for spelling in spellings):
                mixed = "is spelled unlike the values above it. Write the whole column one way."
                raise _Unreadable(phrase("file.mixed_formats", cell=self._about(key), problem=mixed), farthest.read)
            raise farthest
        if chosen in readings:
            return self._parsed.setdefault(option, readings[chosen])
        first, *others = readings.values()
        if any(other != first for other in others):
            key = next(key for key in first if any(other[key] != first[key] for other in others))
            meanings = dict.fromkeys(str(reading[key]).removesuffix(" 00:00:00") for reading in readings.values())
            raise Ambiguous(
                phrase("file.ambiguous_cell", cell=self._about(key), meanings=" or ".join(meanings)), option, readings
            )
        return self._parsed.setdefault(option, first)

    def _each(self, values: dict[Key, Json], read: Callable[..., Read], *arguments: str) -> dict[Key, Read]:
        result: dict[Key, Read] = {}
        for key, value in values.items():
            try:
                result[key] = read(value, *arguments)
            except ValueError as error:
                raise _Unreadable(
                    phrase("file.unreadable_cell", cell=self._about(key), error=error), len(result)
                ) from None
        return result

    def _about(self, key: Key) -> str:
        return f'{self._place(self._keys.index(key))}: "{shown(self._all[key])[:80]}"'


def _reads(parse: Callable[[Cell, str], object], cell: Cell, spelling: str) -> bool:
    try:
        parse(cell, spelling)
    except ValueError:
        return False
    return True


def _text(cell: Cell) -> str:
    """Normalise the text, so that strings that look the same compare equal in keys and filters."""
    return unicodedata.normalize("NFC", shown(cell)).replace("\xa0", " ").replace("\0", "")


def _boolean(cell: Cell) -> bool:
    if (value := _BOOLEANS.get(shown(cell).lower())) is None:
        raise ValueError("is not true or false, yes or no, 1 or 0")
    return value


def _zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid(phrase("file.unknown_time_zone", name=name)) from None
