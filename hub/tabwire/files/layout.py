"""Finding the table in a grid: its header row, and the rows below it that are not data."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import pairwise

from tabwire.files.grids import Cell, Grid, shown

_TOP = 60  # Rows in which the header is looked for.
_LETTER = re.compile(r"[^\W\d_]")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT")
_TOTAL = re.compile(
    r"((grand |sub-? ?)?totals?|sum|summe|gesamt(summe)?|totale|totaal|合计|总计|小计|合計|總計)( ?\(.*\))? ?[:：]?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[^0-9]{1,12}")
_RULE = re.compile(r":?[-=_]{3,}[-=_+:| ]*")


def folded(name: Cell) -> str:
    """`Order ID`, `order_id` and `orderId` fold to one name."""
    text = unicodedata.normalize("NFKC", shown(name)).casefold()
    return re.sub(r"[\s_.:*\-\u200b\ufeff]+", "", text) or text


def is_label(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_LETTER.search(cell)) and not _TIMESTAMP.match(cell)


def filled(row: list[Cell]) -> list[Cell]:
    return [cell for cell in row if cell != ""]


def matches(row: list[Cell], wanted: Collection[str]) -> int:
    return len({folded(cell) for cell in row} & {folded(name) for name in wanted})


def find_header(grid: Grid, wanted: Collection[str] = ()) -> int:
    """The index of the row with the most wanted names, or else of the first that is no title or remark."""
    if grid.unit == "record":
        return 0
    top = [filled(row) for row in grid.rows[:_TOP]]
    named = max(range(len(top)), key=lambda at: (matches(top[at], wanted), len(top[at]) > 1))
    if matches(top[named], wanted):
        return named
    width = max(map(len, top))
    for at, (row, below) in enumerate(pairwise(top)):
        if len(row) * 2 <= width and (len(row) == 1 or _looks_like_header(top, at + 1, len(row))):
            continue
        remark = shown(row[0]).startswith("# ") or (len(row) == 2 and shown(row[0]).endswith(":"))
        apart = grid.lines[at + 1] > grid.lines[at] + 1
        short = len(row) < width and (len(row) == 2 or apart or len(below) > len(row))
        if not (remark or (short and _looks_like_header(top, at + 1, len(row)))):
            return at
    return len(top) - 1 if len(top) > 1 and all(map(is_label, top[-1])) else 0


def _looks_like_header(top: list[list[Cell]], start: int, narrower: int) -> bool:
    """Whether the first wider row from `start` on reads as a header: all labels, and after a gap or above values."""
    at = next((at for at in range(start, len(top)) if len(top[at]) > narrower), None)
    if at is None or not all(map(is_label, top[at])):
        return False
    return narrower <= 2 or any(not all(map(is_label, row)) for row in top[at + 1 : at + 2])


def not_data(grid: Grid, header: int, *, keep_totals: bool) -> Iterator[tuple[int, str]]:
    """The index of each row below the header that is not a record, and what it is instead."""
    if grid.unit == "record":
        return
    rows, width = grid.rows, len(filled(grid.rows[header]))
    end = len(rows)
    while width > 1 and end > header + 2 and len(last := filled(rows[end - 1])) == 1 and is_label(last[0]):
        end -= 1
    # A lone cell is a footnote only below a gap. Right under the data it is a record with one value.
    end = next((at for at in range(end, len(rows)) if _is_footnote(grid, at)), len(rows))
    for at in range(header + 1, end):
        row = rows[at]
        first = row[0] if row[0] != "" else filled(row)[0]
        if not isinstance(first, str):
            continue
        if row == rows[header]:
            yield at, "the header again"
        elif _RULE.fullmatch(first) and all(_RULE.fullmatch(shown(cell)) for cell in filled(row)):
            yield at, "a ruled line"
        elif at == header + 1 and _gives_units(row, rows[at + 1 : min(end, at + _TOP)]):
            yield at, "a row of units"
        elif first.startswith("# ") and width > 1 and len(row) == 1:
            yield at, "a comment"
        elif not keep_totals and width > 1 and _TOTAL.fullmatch(first):
            figures = filled(row)[1:]
            if not any(map(is_label, figures)) and (
                at == end - 1 or len(figures) + 1 < width or "sub" in first.lower()
            ):
                yield at, "a total (the option keep_totals keeps it)"
    for at in range(end, len(rows)):
        yield at, "a footnote"


def _gives_units(row: list[Cell], below: list[list[Cell]]) -> bool:
    """Whether the row has nothing but short words or signs, all of them above columns of figures."""
    marks = {at: cell for at, cell in enumerate(row) if cell != ""}
    under = [other[at] for other in below for at in marks if at < len(other) and other[at] != ""]
    unit_like = all(isinstance(cell, str) and _UNIT.fullmatch(cell) for cell in marks.values())
    if list(marks) == [0]:
        return False  # More likely a record that has only its key.
    return unit_like and bool(under) and not any(map(is_label, under))


def _is_footnote(grid: Grid, at: int) -> bool:
    return grid.lines[at] > grid.lines[at - 1] + 1 and " " in shown(filled(grid.rows[at])[0])
