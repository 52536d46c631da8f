"""Objects as a CSV or xlsx file that imports again to the same objects. Run this in a worker process."""

from datetime import date
from typing import Literal

import orjson

from tabwire.features.objects.datatypes import WHOLE
from tabwire.features.objects.spec import ObjectType, Property
from tabwire.files.writing import Value, as_csv, as_xlsx
from tabwire.values import Json, dumps

ExportFormat = Literal["csv", "xlsx"]


def write_objects(type: ObjectType, lists: list[str], format: ExportFormat) -> bytes:
    """`lists` are JSON lists of objects."""
    found = [each for text in lists for each in orjson.loads(text)]
    if (key := type.property(type.key)) and key.type in WHOLE:
        found.sort(key=lambda each: each[type.key])
    rows = ([_cell(property, each.get(property.name)) for property in type.properties] for each in found)
    return (as_csv if format == "csv" else as_xlsx)([each.name for each in type.properties], rows)


def _cell(property: Property, value: Json) -> Value:
    if value is not None and property.type in ("array", "object", "any"):
        return dumps(value)
    cell: Value = date.fromisoformat(value) if value and property.type == "date" else value
    return cell
