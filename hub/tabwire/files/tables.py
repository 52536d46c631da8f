"""A CSV, xlsx or JSON file as typed records."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from tabwire.errors import Invalid
from tabwire.files.cells import Cells, CellType
from tabwire.files.formats import kind_of
from tabwire.files.grids import Cell, Grid, read_grids, shown
from tabwire.files.layout import filled, find_header, folded, is_label, matches, not_data
from tabwire.files.options import Ambiguous, TableOptions
from tabwire.messages import phrase
from tabwire.values import Json, JsonObject

_DEFAULTS = TableOptions()
_MEANT: dict[str, CellType] = {"date_order": "date", "decimal": "double"}
_NOTED_ROWS = 20
_DATE_WORD = re.compile(r"(?<![a-z])date(?![a-z])|Date(?![a-z])|DATE\b|_at$|日期")


@dataclass(frozen=True)
class Column:
    name: str
    """The key in each row: the name that was asked for, or else the header."""
    header: str
    type: CellType
    problem: Invalid | None = None
    """Only in a preview: what `read_table` would raise. The column's cells are then shown as text."""
    reason: str = ""
    """Why its type was inferred, if it was."""
    doubtful: bool = False
    """Whether it was taken for text, though its values look like something else."""


@dataclass
class Table:
    columns: list[Column] = field(default_factory=list)
    rows: list[JsonObject] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """Where each row stands in the file, counted in `unit`s: "line", "row" or "record"."""
    unit: str = "line"
    total: int = 0
    """Rows in the file, of which a preview holds the first."""
    sheets: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """All that was left out or assumed. Show them to the person."""


def read_table(
    name: str,
    data: bytes,
    types: Mapping[str, CellType] | None = None,
    options: TableOptions = _DEFAULTS,
    *,
    required: Collection[str] = (),
) -> Table:
    """Read the columns named in `types`, whatever their case and spacing in the file; or all, with inferred types.

    A column that the file lacks is absent from the rows, and an error if it is `required`. One bad cell raises
    Invalid, with its line and value; the subclass Ambiguous also carries the option that settles it.
    """
    return _read(name, data, types, options, required, None)


def preview_table(
    name: str,
    data: bytes,
    types: Mapping[str, CellType] | None = None,
    options: TableOptions = _DEFAULTS,
    rows: int = 20,
    *,
    chosen: Mapping[str, CellType] | None = None,
) -> Table:
    """The first rows of what `read_table` would give. Every cell is checked, and each column reports its problem.

    Without `types`, `chosen` has the types that are not to be inferred, by header.
    """
    return _read(name, data, types, options, (), rows, chosen)


def _read(
    name: str,
    data: bytes,
    types: Mapping[str, CellType] | None,
    options: TableOptions,
    required: Collection[str],
    preview: int | None,
    chosen: Mapping[str, CellType] | None = None,
) -> Table:
    grids = read_grids(name, data, kind_of(name, data, ("csv", "xlsx", "json", "txt")), options)
    grid = _choose_sheet(name, grids, types or (), options.sheet)
    table = Table(unit=grid.unit, sheets=[each.sheet for each in grids if each.sheet])
    if len(grids) > 1 and not options.sheet:
        table.notes.append(
            f"Of the sheets {', '.join(table.sheets)}, {grid.sheet} is read. The option sheet sets that."
        )
    header, body = _split(name, grid, types or (), options, table)
    columns = _name_columns(name, grid, header, body, types, table)
    if lacking := [wanted for wanted in required if wanted not in columns]:
        raise Invalid(phrase("file.missing_column", name=name, column=lacking[0], columns=_listed(header)))
    table.notes += [f"There is no column {wanted}." for wanted in types or () if wanted not in columns]

    values: list[list[Json]] = []
    for key, (title, cells) in columns.items():

        def place(index: int, title: str = title) -> str:
            return f"{name}, {grid.unit} {table.lines[index]}, column {title}"

        reader, given = Cells(cells, place, options), (types or chosen or {}).get(key)
        try:
            type, converted = (
                (given, reader.convert(given)) if given else reader.infer(dated=bool(_DATE_WORD.search(title)))
            )
            table.columns.append(Column(key, title, type, None, reader.reason, reader.doubtful))
        except Invalid as problem:
            if preview is None:
                raise
            converted = reader.convert("string")
            meant = _MEANT.get(problem.option) if isinstance(problem, Ambiguous) else None
            table.columns.append(Column(key, title, given or meant or "string", problem))
        values.append(converted[:preview])
        table.notes += reader.notes
        if not types and table.columns[-1].type in ("integer", "long", "double") and _DATE_WORD.search(title):
            table.notes.append(f"The column {title} holds numbers. If they are dates, format them so and save again.")
    table.rows = [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]
    table.total, table.lines = len(body), table.lines[:preview]
    return table


def _choose_sheet(name: str, grids: list[Grid], wanted: Collection[str], sheet: str | None) -> Grid:
    """The first visible sheet with the wanted columns, or else the first that is more than a cover."""
    if sheet and grids[0].sheet:
        for grid in grids:
            if (grid.sheet or "").casefold() == sheet.strip().casefold():
                return grid
        raise Ambiguous(
            phrase("file.no_such_sheet", name=name, sheet=sheet), "sheet", (grid.sheet or "" for grid in grids)
        )

    def fitness(grid: Grid) -> tuple[bool, int, bool]:
        at = find_header(grid, wanted)
        return (
            not grid.hidden,
            matches(grid.rows[at], wanted),
            len(filled(grid.rows[at])) > 1 and at + 1 < len(grid.rows),
        )

    return max(grids, key=fitness)


def _split(
    name: str, grid: Grid, wanted: Collection[str], options: TableOptions, table: Table
) -> tuple[list[Cell], list[list[Cell]]]:
    """The header and the data rows, all of one width. Sets the table's lines, and notes the rows left out."""
    if options.verbatim:
        at = 0
    elif not options.header_line or grid.unit == "record":
        at = find_header(grid, wanted)
        if not any(map(is_label, grid.rows[at])) and not matches(grid.rows[at], wanted) and grid.unit != "record":
            raise Invalid(
                phrase(
                    "file.header_has_values",
                    name=name,
                    unit=grid.unit,
                    lines=grid.lines[at],
                    rows=_listed(grid.rows[at]),
                )
            )
    elif options.header_line in grid.lines:
        at = grid.lines.index(options.header_line)
    else:
        raise Invalid(phrase("file.header_empty", name=name, unit=grid.unit, header_line=options.header_line))
    header = grid.rows[at]
    skipped = dict.fromkeys(range(at), "above the header (the option header_line sets that)")
    skipped.update(() if options.verbatim else not_data(grid, at, keep_totals=options.keep_totals))
    for index, why in list(skipped.items())[:_NOTED_ROWS]:
        table.notes.append(f"Left out {grid.unit} {grid.lines[index]} ({_listed(grid.rows[index])}), which is {why}.")
    if len(skipped) > _NOTED_ROWS:
        table.notes.append(f"Left out {len(skipped) - _NOTED_ROWS} more like those.")

    kept = [index for index in range(at + 1, len(grid.rows)) if index not in skipped]
    table.lines = [grid.lines[index] for index in kept]
    width, short = len(header), []
    for index in kept:
        if len(row := grid.rows[index]) == width:
            continue
        if filled(row[width:]):
            raise Invalid(
                phrase(
                    "file.row_too_wide",
                    name=name,
                    unit=grid.unit,
                    lines=grid.lines[index],
                    count=len(row),
                    row=_listed(row),
                    width=width,
                )
            )
        if filled(header[len(row) :]):
            short.append(grid.lines[index])
        row[:] = (row + [""] * width)[:width]
    if short:
        table.notes.append(f"{len(short)} rows, first {grid.unit} {short[0]}, end early. The rest is read as empty.")
    return header, [grid.rows[index] for index in kept]


def _name_columns(
    name: str,
    grid: Grid,
    header: list[Cell],
    body: list[list[Cell]],
    types: Mapping[str, CellType] | None,
    table: Table,
) -> dict[str, tuple[str, list[Cell]]]:
    """Each column's header and cells, under the key that it has in the result."""
    wanted = {folded(key): key for key in types or ()}
    columns: dict[str, tuple[str, list[Cell]]] = {}
    for title, cells in _columns(header, body):
        key = title if not types or title in types else wanted.get(folded(title))
        if key is None:
            table.notes.append(f"The column {title} is not read.")
        elif key not in columns:
            columns[key] = title, cells
        else:
            # JSON records may each spell a key their own way.
            pairs = list(zip(columns[key][1], cells, strict=True))
            if grid.unit != "record" or any("" not in pair for pair in pairs):
                raise Invalid(phrase("file.duplicate_column", name=name, key=key, first=columns[key][0], second=title))
            columns[key] = title, [second if first == "" else first for first, second in pairs]
    if not columns:
        raise Invalid(
            phrase("file.no_known_columns", name=name, wanted=", ".join(types or ()), columns=_listed(header))
        )
    return {key: columns[key] for key in types or columns if key in columns}


def _columns(header: list[Cell], body: list[list[Cell]]) -> Iterator[tuple[str, list[Cell]]]:
    for at, title in enumerate(header):
        cells = [row[at] for row in body]
        if title != "" or filled(cells):
            yield " ".join(shown(title).split()) or f"column {at + 1}", cells


def _listed(row: list[Cell]) -> str:
    text = ", ".join(map(shown, filled(row)))
    return text if len(text) <= 200 else text[:200] + "…"
