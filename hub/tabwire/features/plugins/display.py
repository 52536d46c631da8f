"""A response as a table or a chart."""

import math
from contextlib import suppress

from tabwire.core.tools.tool import Outcome
from tabwire.features.plugins.plugin_spec import Display, DisplayColumn
from tabwire.messages import phrase
from tabwire.protocol.results import Chart, Series, Table
from tabwire.values import Json, JsonObject, dumps

_MISSING = object()


def drawn(result: Table | Chart, message: str | None = None) -> Outcome:
    return Outcome("ok", result.model_dump(exclude_none=True), message)


def displayed(response: Json, display: Display | None) -> Outcome:
    """The call has already run, so a response that does not fit the display is returned unchanged, not as an error."""
    if display is None or response is None:
        return Outcome("ok", response)
    rows = _rows(_at(response, display.rows))
    columns = [column for column in display.columns if column.field]
    if rows is None or (rows and columns and all(_at(row, c.field) is _MISSING for row in rows for c in columns)):
        return Outcome("ok", response, phrase("plugins.not_drawn"))
    columns = columns or [DisplayColumn.model_construct(field=key) for key in {k: 0 for row in rows for k in row}]
    titles = [column.title or column.field for column in columns]
    cells = [[_cell(_at(row, column.field)) for column in columns] for row in rows]
    if display.type != "table":
        series = [Series(name=title, values=[number(row[at]) for row in cells]) for at, title in enumerate(titles)]
        if series := [each for each in series[1:] if any(value is not None for value in each.values)]:
            labels = ["" if row[0] is None else str(row[0]) for row in cells]
            return drawn(Chart(mark=display.type, labels=labels, series=series))
    return drawn(Table(columns=titles, rows=cells), None if cells else "Nothing was found.")


def number(value: Json) -> float | None:
    """Many APIs write numbers as text."""
    with suppress(TypeError, ValueError):
        return found if math.isfinite(found := float(value)) else None
    return None


def _at(value: Json, path: str) -> Json:
    if isinstance(value, dict) and path in value:
        return value[path]
    for step in filter(None, path.split(".")):
        if isinstance(value, list) and step.isdecimal() and int(step[:9]) < len(value):
            value = value[int(step[:9])]
        else:
            value = value.get(step, _MISSING) if isinstance(value, dict) else _MISSING
    return value


def _rows(value: Json) -> list[JsonObject] | None:
    """From a list of rows, an object of columns, or one object."""
    if isinstance(value, list):
        return [row if isinstance(row, dict) else {"value": row} for row in value]
    if not isinstance(value, dict):
        return None
    if all(isinstance(part, list) for part in value.values()) and len(set(map(len, value.values()))) <= 1:
        if len(value) == 1 and all(isinstance(row, dict) for row in next(iter(value.values()))):
            return _rows(*value.values())
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return [value]


def _cell(value: Json) -> Json:
    return None if value is _MISSING else dumps(value) if isinstance(value, list | dict) else value
