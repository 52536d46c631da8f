"""A CSV, xlsx or JSON file as objects of a type. These functions take time: run them in a worker process."""

import csv
import re
import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import cast, get_args

from pydantic import BaseModel, Field

from tabwire.errors import Invalid
from tabwire.features.objects.datatypes import WHOLE, conform, default_of
from tabwire.features.objects.expressions import unique_name
from tabwire.features.objects.spec import MOST_PROPERTIES, ObjectType, Property
from tabwire.features.objects.store import KEY_CHARS, OBJECT_BYTES
from tabwire.files.cells import CellType, Unreadable
from tabwire.files.formats import CELLS, WrongEncoding
from tabwire.files.layout import folded
from tabwire.files.options import Ambiguous, TableOptions
from tabwire.files.tables import Column, Table, preview_table
from tabwire.files.writing import is_own, unguarded
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.values import Json, JsonObject, NotJson, dumps, loads

GENERATED = "(generated)"
"""In place of a column's header: the key is made up for each row."""
_CELLS = get_args(CellType)
_PREVIEWED = 10
_NAMES_A_KEY = re.compile(r"(^|_)(id|no|nr|num|number|code|sku|key|ref|reference|isbn|e_?mail)$|^id_")


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes
    options: TableOptions = field(default_factory=TableOptions)
    key: str | None = None
    """For a new type: the column whose values tell its objects apart, or GENERATED."""
    types: Mapping[str, CellType] = field(default_factory=dict)
    """For a new type: the types that are not to be inferred, by header."""


class ImportProblem(BaseModel):
    """With `option`, setting that settles it: to one of the `choices`, if there are any."""

    message: str
    option: str | None = None
    choices: list[str] = []


class ColumnReading(BaseModel):
    header: str
    name: str = Field(description="The property that it fills.")
    type: str
    reason: str = Field("", description="Why it is taken to have this type.")
    doubtful: bool = Field(False, description="Whether it is taken for text, though it looks like something else.")
    unique: bool = Field(False, description="Whether it could be the key of a new type.")
    problem: ImportProblem | None = None


@dataclass
class Reading:
    type: ObjectType | None = None
    columns: list[ColumnReading] = field(default_factory=list)
    table: Table = field(default_factory=Table)
    """With only its first rows, by property."""
    objects: dict[str, str] = field(default_factory=dict)
    """Each one's JSON, by key. Text is much quicker than dicts for the hub to take from a worker."""
    blank: JsonObject = field(default_factory=dict)
    """Defaults for the properties that the file has no column for."""
    generated: list[str] = field(default_factory=list)
    """The keys that were made up."""
    incomplete: Invalid | None = None
    """The file lacks a required column, so its rows can only update stored objects."""
    error: Invalid | None = None
    """The first thing that stops the import."""


def problem_of(error: Invalid) -> ImportProblem:
    if isinstance(error, Ambiguous):
        return ImportProblem(message=str(error), option=error.option, choices=error.choices)
    if isinstance(error, Unreadable) and error.text and "|" not in error.text and len(error.text) <= 40:
        return ImportProblem(message=str(error), option="empty", choices=[error.text])
    return ImportProblem(message=str(error), option="encoding" if isinstance(error, WrongEncoding) else None)


def column_types(given: Iterable[str]) -> dict[str, CellType]:
    """From texts such as `Price:double`."""
    types = {}
    for each in given:
        header, _, type = each.rpartition(":")
        if not header or type not in _CELLS:
            raise Invalid(phrase("objects.import_bad_type", given=each[:100], types=", ".join(_CELLS)))
        types[header] = cast(CellType, type)
    return types


def new_keys(count: int) -> list[str]:
    """They sort in the order in which they were made."""
    prefix = f"{int(time.time()):x}{secrets.token_hex(3)}"
    return [f"{prefix}-{number:0{len(str(count))}}" for number in range(1, count + 1)]


def read_objects(type: ObjectType | None, upload: Upload) -> Reading:
    """As objects of the type or, with none, of one that fits the file. As much is read as can be, despite an error."""
    csv.field_size_limit(OBJECT_BYTES)
    reading = Reading(type)
    if is_own(upload.data) and not upload.options.header_line:
        upload = replace(upload, options=replace(upload.options, verbatim=True))
    try:
        headers = _headers(type) if type else {}
        types = {name: cast(CellType, each.type if each.type in _CELLS else "string") for name, each in headers.items()}
        table = preview_table(upload.name, upload.data, types or None, upload.options, CELLS, chosen=upload.types)
        reading.table = table
        cells = {column.name: [row[column.name] for row in table.rows] for column in table.columns}
        table.rows = []
        if type is None:
            reading.type, headers = _fitting_type(upload, table, cells)
        _read_columns(reading, upload, headers, cells, new=type is None)
    except Invalid as error:
        reading.error = error
    reading.table.lines = []
    return reading


def _headers(type: ObjectType) -> dict[str, Property]:
    """A column may be headed by its property's name, its title or a former name."""
    headers = {each.name: each for each in type.properties}
    taken = set(map(folded, headers))
    for each in type.properties:
        for other in filter(None, [each.title, *each.former_names]):
            if folded(other) not in taken:
                headers[other] = each
                taken.add(folded(other))
    return headers


def _is_unique(column: Column, values: list[Json]) -> bool:
    return column.type in ("string", *WHOLE) and None not in values and len(set(values)) == len(values)


def _fitting_type(upload: Upload, table: Table, cells: dict[str, list[Json]]) -> tuple[ObjectType, dict[str, Property]]:
    """The type, and its properties by header."""
    from anyascii import anyascii

    if len(table.columns) >= MOST_PROPERTIES:
        raise Invalid(phrase("objects.import_too_wide", name=upload.name, most=MOST_PROPERTIES - 1))
    names: dict[str, str] = {}
    for column in table.columns:
        names[column.name] = unique_name(anyascii(column.header), names.values(), "column")
    for header in [*upload.types, *([upload.key] if upload.key not in (None, GENERATED, *names.values()) else [])]:
        if header not in names:
            raise Invalid(phrase("file.missing_column", name=upload.name, column=header, columns=", ".join(names)))
    # That a column's values differ in one file does not make it a key: the next file may repeat an amount.
    likely = (c.name for c in table.columns if _NAMES_A_KEY.search(names[c.name]) and _is_unique(c, cells[c.name]))
    key = upload.key or min(likely, key=lambda header: names[header] != "id", default=GENERATED)
    key = names.get(key, key)
    headers = {}
    for column in table.columns:
        name = names[column.name]
        if name == key and column.type not in ("string", *WHOLE):
            raise Invalid(phrase("objects.import_key_type", column=column.header))
        title = "" if name == column.header else column.header[:200]
        optional = name != key and None in cells[column.name]
        headers[column.name] = Property(name=name, title=title, type=column.type, optional=optional)
    own = [Property(name=unique_name("id", names.values(), "id"), generated=True)] if key == GENERATED else []
    return ObjectType(name="object", key=own[0].name if own else key, properties=[*own, *headers.values()]), headers


def _read_columns(
    reading: Reading, upload: Upload, headers: dict[str, Property], cells: dict[str, list[Json]], *, new: bool
) -> None:
    type, table, name = reading.type, reading.table, upload.name
    assert type
    columns: dict[str, list[Json]] = {}
    errors = []
    for column in table.columns:
        property, values, error = headers[column.name], cells[column.name], column.problem
        if property.name in columns:
            raise Invalid(phrase("objects.import_duplicate_column", name=name, property=property.name))
        unique = new and _is_unique(column, values)
        try:
            columns[property.name] = (
                values if error else _values(upload, table, column.header, property, values, property.name == type.key)
            )
        except Invalid as bad_cell:
            columns[property.name], error = values, bad_cell
        errors += [error] if error else []
        reading.columns.append(
            ColumnReading(
                header=column.header,
                name=property.name,
                type=str(property),
                reason=column.reason.removeprefix(f"{name}, "),
                doubtful=column.doubtful,
                unique=unique,
                problem=error and problem_of(error),
            )
        )
    table.rows = [{each: values[at] for each, values in columns.items()} for at in range(min(table.total, _PREVIEWED))]
    absent = [each for each in type.properties if each.name not in columns]
    spoken_of = {each.name for each in absent if not each.generated}
    unsaid = {f"There is no column {header}." for header in headers if header not in spoken_of}
    table.notes = [note for note in table.notes if note not in unsaid]
    if type.generates_keys():
        given, made = columns.get(type.key) or [None] * table.total, new_keys(table.total)
        columns[type.key] = [own if key is None else key for key, own in zip(given, made, strict=True)]
        reading.generated = [own for key, own in zip(given, made, strict=True) if key is None]
        absent = [each for each in absent if each.name != type.key]
    if needed := [each.title or each.name for each in absent if each.required or each.name == type.key]:
        found = ", ".join(column.header for column in table.columns)
        reading.incomplete = Invalid(
            phrase("objects.import_missing_column", name=name, column=needed[0], type=type.name, found=found)
        )
        if type.key not in columns:
            raise reading.incomplete
    if errors:
        raise errors[0]
    reading.blank = {each.name: default_of(each) for each in absent}
    reading.objects = _by_key(name, table, type, columns)


def _by_key(name: str, table: Table, type: ObjectType, columns: dict[str, list[Json]]) -> dict[str, str]:
    columns = {each.name: columns[each.name] for each in type.properties if each.name in columns}
    objects: dict[str, str] = {}
    keys = [str(key) for key in columns[type.key]]
    for index, (key, row) in enumerate(zip(keys, zip(*columns.values(), strict=True), strict=True)):
        if key in objects or len(key) > KEY_CHARS:
            where = f"{name}, {table.unit} {table.lines[index]}: the {type.key}"
            if key in objects:
                first = f"{table.unit} {table.lines[keys.index(key)]}"
                raise Invalid(phrase("objects.import_duplicate_key", where=where, key=key, first=first, type=type.name))
            raise Invalid(phrase("objects.import_key_too_long", where=where, most=KEY_CHARS))
        objects[key] = dumps(dict(zip(columns, row, strict=True)))
        if len(objects[key]) > OBJECT_BYTES:
            raise Invalid(phrase("objects.too_large", mib=OBJECT_BYTES // MIB))
    return objects


def _values(
    upload: Upload, table: Table, header: str, property: Property, cells: list[Json], is_key: bool
) -> list[Json]:
    values, default = list(cells), default_of(property)
    if table.unit == "line" and (property.type == "string" or property.type not in _CELLS):
        values = [value and unguarded(value) for value in values]
    choices = {choice.casefold(): choice for choice in property.choices}
    # An export cannot write an empty text in any other way.
    may_be_blank = (
        upload.options.verbatim and not is_key and property.required and property.type == "string" and not choices
    )
    for index, value in enumerate(values):
        try:
            if value is None:
                if property.required and not property.generated and not may_be_blank:
                    raise Invalid(phrase("objects.import_empty_cell"))
                values[index] = "" if may_be_blank else default
            elif property.type not in _CELLS:
                values[index] = conform(property, _nested(value), "It")
            elif choices and value not in property.choices:
                values[index] = conform(property, choices.get(value.casefold(), value), f'"{value[:80]}"')
        except Invalid as error:
            raise Invalid(
                phrase(
                    "objects.import_bad_cell",
                    name=upload.name,
                    unit=table.unit,
                    line=table.lines[index],
                    column=header,
                    error=error,
                )
            ) from None
    return values


def _nested(text: str) -> Json:
    try:
        return loads(text)
    except NotJson:
        raise Invalid(phrase("objects.import_not_json", text=text[:80])) from None
