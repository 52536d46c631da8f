"""A CSV, xlsx or JSON file as objects of a type. These functions take time: run them in a worker process."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import cast, get_args

from pydantic import BaseModel

from tabwire.errors import Invalid
from tabwire.features.objects.datatypes import conform
from tabwire.features.objects.expressions import unique_name
from tabwire.features.objects.spec import ObjectType, Property
from tabwire.features.objects.store import KEY_CHARS
from tabwire.files.cells import CellType
from tabwire.files.layout import folded
from tabwire.files.options import Ambiguous, TableOptions
from tabwire.files.tables import Table, read_table
from tabwire.messages import phrase
from tabwire.values import Json, JsonObject, NotJson, loads

_CELLS = get_args(CellType)
_PREVIEWED = 10


@dataclass(frozen=True)
class Imported:
    objects: dict[str, JsonObject]
    """By key."""
    blank: JsonObject
    """Defaults for the properties that the file has no column for."""
    table: Table


class ImportProblem(BaseModel):
    """With `option`, one of its `choices` settles it."""

    message: str
    option: str | None = None
    choices: list[str] = []


class ImportPreview(BaseModel):
    columns: list[str] = []
    rows: list[JsonObject] = []
    total: int = 0
    sheets: list[str] = []
    notes: list[str] = []
    problem: ImportProblem | None = None
    key: str | None = None
    properties: list[JsonObject] = []
    """With `key`: a type that fits the file, when none was named."""


def _headers(type: ObjectType) -> dict[str, Property]:
    """A column may be headed by its property's name or by its title."""
    headers = {each.name: each for each in type.properties}
    taken = set(map(folded, headers))
    return headers | {each.title: each for each in type.properties if each.title and folded(each.title) not in taken}


def _cell_types(headers: dict[str, Property]) -> dict[str, CellType]:
    return {name: cast(CellType, each.type if each.type in _CELLS else "string") for name, each in headers.items()}


def read_objects(type: ObjectType, name: str, data: bytes, options: TableOptions) -> Imported:
    """One bad cell raises Invalid, with its line."""
    headers = _headers(type)
    table = read_table(name, data, _cell_types(headers), options)
    present: dict[str, str] = {}
    for column in table.columns:
        if present.setdefault(headers[column.name].name, column.name) != column.name:
            raise Invalid(phrase("objects.import_duplicate_column", name=name, property=headers[column.name].name))
    absent = [each for each in type.properties if each.name not in present]
    if needed := [each.name for each in absent if each.required or each.name == type.key]:
        found = ", ".join(column.header for column in table.columns)
        raise Invalid(phrase("objects.import_missing_column", name=name, column=needed[0], type=type.name, found=found))
    unsaid = {
        f"There is no column {header}." for header, each in headers.items() if header != each.name or each not in absent
    }
    table.notes = [note for note in table.notes if note not in unsaid]

    columns = {each: _values(name, table, header, headers[header]) for each, header in present.items()}
    objects: dict[str, JsonObject] = {}
    keys = [str(key) for key in columns[type.key]]
    for index, (key, row) in enumerate(zip(keys, zip(*columns.values(), strict=True), strict=True)):
        if key in objects or len(key) > KEY_CHARS:
            where = f"{name}, {table.unit} {table.lines[index]}: the {type.key}"
            if key in objects:
                first = f"{table.unit} {table.lines[keys.index(key)]}"
                raise Invalid(phrase("objects.import_duplicate_key", where=where, key=key, first=first, type=type.name))
            raise Invalid(phrase("objects.import_key_too_long", where=where, most=KEY_CHARS))
        objects[key] = dict(zip(columns, row, strict=True))
    return Imported(objects, {each.name: _default(each) for each in absent}, replace(table, rows=[]))


def _default(property: Property) -> Json:
    return None if property.default is None else conform(property, property.default, property.name)


def _values(name: str, table: Table, header: str, property: Property) -> list[Json]:
    values, default = [row[header] for row in table.rows], _default(property)
    choices = {choice.casefold(): choice for choice in property.choices}
    for index, value in enumerate(values):
        try:
            if value is None:
                if property.required:
                    raise Invalid(phrase("objects.import_empty_cell"))
                values[index] = default
            elif property.type not in _CELLS:
                values[index] = conform(property, _nested(value), "It")
            elif choices and value not in property.choices:
                values[index] = conform(property, choices.get(value.casefold(), value), f'"{value[:80]}"')
        except Invalid as error:
            raise Invalid(
                phrase(
                    "objects.import_bad_cell",
                    name=name,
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


def suggest_type(name: str, data: bytes, options: TableOptions) -> tuple[str, list[Property]]:
    """A key and properties that fit the file."""
    table = read_table(name, data, None, options)
    properties: dict[str, Property] = {}
    keys = []
    for column in table.columns:
        values = [row[column.name] for row in table.rows]
        called = unique_name(column.header, properties, "column")
        title = "" if called == column.header else column.header[:200]
        properties[called] = Property(name=called, title=title, type=column.type, optional=None in values)
        if column.type in ("string", "integer", "long") and None not in values and len(set(values)) == len(values):
            keys.append(called)
    if not keys:
        raise Invalid(phrase("objects.import_no_key", name=name))
    return "id" if "id" in keys else keys[0], list(properties.values())


def preview(type: ObjectType | None, name: str, data: bytes, options: TableOptions) -> ImportPreview:
    file, shown = (name, data, options), ImportPreview()
    try:
        if type is None:
            shown.key, properties = suggest_type(*file)
            type = ObjectType(name="object", key=shown.key, properties=properties)
            shown.properties = [each.model_dump(exclude_defaults=True) for each in properties]
        read = read_objects(type, *file)
        table, shown.rows = read.table, list(islice(read.objects.values(), _PREVIEWED))
    except Invalid as error:
        asked = {"option": error.option, "choices": error.choices} if isinstance(error, Ambiguous) else {}
        shown.problem, table = ImportProblem(message=str(error), **asked), Table()
    shown.columns = list(shown.rows[0]) if shown.rows else []
    shown.total, shown.sheets, shown.notes = table.total, table.sheets, table.notes
    return shown
