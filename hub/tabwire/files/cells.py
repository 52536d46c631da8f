"""Converting a column's cells to one type. Number and date formats are inferred from the whole column."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, tzinfo
from itertools import islice
from typing import Literal, TypeVar, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tabwire.errors import Invalid
from tabwire.files.dates import ORDERS, SHORT_YEAR, as_date, as_timestamp, parse_moment
from tabwire.files.grids import Cell, displayed, shown
from tabwire.files.number_formats import FormattedNumber, is_code
from tabwire.files.numbers import CURRENCY, DECIMALS, WHOLE_BITS, fitted, parse_number
from tabwire.files.options import Ambiguous, TableOptions
from tabwire.messages import phrase
from tabwire.values import Json

CellType = Literal["string", "integer", "long", "short", "double", "float", "boolean", "date", "timestamp"]
Read = TypeVar("Read")
Key = Cell | tuple[Cell, object]

_ABSENT = {"na", "n/a", "#n/a", "null", "none", "nan", "-", "–", "—"}
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "t", "1", "wahr", "vrai", "是"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0", "falsch", "faux", "否"), False),
}
# Digits that are an identifier and not a quantity: a postcode, a phone or card number, a part such as 12E3.
_CODE = re.compile(r"0\d[\d ]*|\+\d[\d ]{6,}|\d{16,}|\d+[eE]\d+")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")


_FRACTION = re.compile(r"\d+[.,]\d*[1-9]0*")
_SIZES = re.compile(r"\d\d?-\d\d?-\d\d")
_ALL_ARE = {
    "integer": "whole numbers",
    "long": "whole numbers, and some are large",
    "double": "numbers",
    "boolean": "yes or no",
    "date": "dates",
    "timestamp": "dates with a time",
}


class Unreadable(Invalid):
    """`read` values could be read before this one. `text` is the cell, if reading it as empty would help."""

    def __init__(self, message: str, read: int, text: str | None = None) -> None:
        super().__init__(message)
        self.read = read
        self.text = text


def _key(cell: Cell) -> Key:
    """In a dict, True and 1 are one key, and so are one number's different formats."""
    return cell if type(cell) in (str, int, float) else (cell, getattr(cell, "style", None))


class Cells:
    """Each distinct value is read once. `place` names the row at an index, for messages."""

    def __init__(self, cells: Iterable[Cell], place: Callable[[int], str], options: TableOptions) -> None:
        self._keys = list(map(_key, cells))
        self._place = place
        self._options = options
        distinct = {key: key[0] if isinstance(key, tuple) else key for key in dict.fromkeys(self._keys) if key != ""}
        absent = _ABSENT.union(text.strip().lower() for text in (options.empty or "").split("|"))
        self._absent = [key for key in distinct if isinstance(key, str) and key.lower() in absent]
        self._all = distinct
        self._present = {key: cell for key, cell in distinct.items() if key not in self._absent}
        self._parsed: dict[str, dict[Key, Json]] = {}  # Cached by option, since inference tries several types.
        self.notes: list[str] = []
        self.reason = ""
        """Why `infer` chose its type."""
        self.doubtful = False
        """Whether it chose text for values that look like something else."""

    def convert(self, type: CellType) -> list[Json]:
        """JSON values: an empty cell is None, a date is 2024-12-31, and a timestamp is ISO 8601 in UTC."""
        if type not in get_args(CellType):
            raise Invalid(phrase("file.unknown_cell_type", type=type, types=", ".join(get_args(CellType))))
        self.notes = []
        values: dict[Key, Json]
        if type == "string":
            text = displayed if self._options.verbatim else _text
            values = {key: text(cell) for key, cell in self._all.items()}
        elif type == "boolean":
            values = self._each(self._present, parse_boolean)
        else:
            values = self._moments(type) if type in ("date", "timestamp") else self._numbers(type)
        if type != "string" and self._absent:
            self.notes.append(f"{self._about(self._absent[0])} and its like are read as empty.")
        return list(map(values.get, self._keys))

    def infer(self, *, dated: bool = False) -> tuple[CellType, list[Json]]:
        """The narrowest everyday type that holds every cell. Raises Ambiguous, as `convert` does.

        `dated` says that the column's header speaks of dates.
        """
        candidates: list[CellType] = ["integer", "long", "double", "boolean", "date", "timestamp"]
        if reason := self._why_text(dated=dated):
            self.reason, candidates = reason, []
        closest = None
        for type in candidates:
            try:
                values = self.convert(type)
                self.reason = f"Its values are all {_ALL_ARE[type]}."
                return type, values
            except Unreadable as error:
                closest = error if not closest or error.read >= closest.read else closest
        values = self.convert("string")
        if closest and (closest.read or self._mostly_numbers()):
            self.reason, self.doubtful = str(closest if closest.read else self._not_a_number() or closest), True
            self.notes.append(f"{self.reason} The column is read as text.")
        elif closest:
            self.reason = "It holds text."
        return "string", values

    def _why_text(self, *, dated: bool) -> str | None:
        """Why the column is text, though it might be read as something else."""
        texts = {key: shown(cell) for key, cell in self._present.items()}
        if not texts:
            return "It is empty."
        if [text.lower() for text in texts.values()] in (["f"], ["t"], ["n"], ["y"]):
            return "It holds text."
        spellings: dict[str, str] = {}
        for key, cell in self._present.items():
            if _CODE.fullmatch(text := texts[key]) or (isinstance(cell, FormattedNumber) and is_code(cell.style)):
                return f'"{displayed(cell)}" is a code, which would not read the same as a number.'
            if (
                isinstance(cell, str)
                and _FRACTION.fullmatch(text)
                and (other := spellings.setdefault(text.rstrip("0"), text)) != text
            ):
                self.doubtful = True
                self.notes.append(
                    f'{self._about(key)} and "{other}" would be one number, so the column is read as text.'
                )
                return f'"{other}" and "{text}" would be the same number.'
        if not dated and not self._options.date_order and all(map(_SIZES.fullmatch, texts.values())):
            self.doubtful, first = True, next(iter(texts))
            self.notes.append(f"{self._about(first)} may be a size, a code or a date, so the column is read as text.")
            return f'"{texts[first]}" may be a size, a code or a date.'
        return None

    def _mostly_numbers(self) -> bool:
        some = list(islice(self._present.values(), 100))
        return sum(any(_reads(parse_number, cell, each) for each in DECIMALS) for cell in some) * 2 > len(some)

    def _not_a_number(self) -> Unreadable | None:
        try:
            self._numbers("double")
        except Unreadable as error:
            return error
        return None

    def _numbers(self, type: str) -> dict[Key, Json]:
        texts = [cell for cell in self._present.values() if isinstance(cell, str)]
        joined = "\n".join(texts)
        spellings = list(DECIMALS) if "." in joined or "," in joined else ["point"]
        numbers = self._parse_column(parse_number, spellings, "decimal", self._options.decimal)
        if len(signs := list(dict.fromkeys(CURRENCY.findall(joined)))) > 1:
            other = next(text for text in texts if signs[1] in text)
            raise Unreadable(phrase("file.mixed_currencies", cell=self._about(other), sign=signs[0]), 1)
        if type in WHOLE_BITS and "E+" in joined and (rounded := next(filter(_ROUNDED.fullmatch, texts), None)):
            raise Unreadable(phrase("file.lost_digits", cell=self._about(rounded)), 1)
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
        failures: list[Unreadable] = []
        for spelling in spellings:
            try:
                readings[spelling] = self._each(self._present, parse, spelling)
            except Unreadable as error:
                failures.append(error)
        if not readings:
            farthest = max(failures, key=lambda error: error.read)
            key, cell = list(self._present.items())[farthest.read]
            if any(_reads(parse, cell, spelling) for spelling in spellings):
                mixed = "is spelled unlike the values above it. Write the whole column one way."
                raise Unreadable(phrase("file.mixed_formats", cell=self._about(key), problem=mixed), farthest.read)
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
                raise Unreadable(
                    phrase("file.unreadable_cell", cell=self._about(key), error=error),
                    len(result),
                    key if isinstance(key, str) else None,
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
    return unicodedata.normalize("NFC", displayed(cell)).replace("\xa0", " ").replace("\0", "")


def parse_boolean(cell: Cell) -> bool:
    if (value := _BOOLEANS.get(shown(cell).lower())) is None:
        raise ValueError("is not true or false, yes or no, 1 or 0")
    return value


def _zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid(phrase("file.unknown_time_zone", name=name)) from None
