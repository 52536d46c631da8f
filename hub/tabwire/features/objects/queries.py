"""A query of one type's objects, and its SQL."""

import operator
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal

import orjson
from pydantic import ConfigDict, Field
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    FromClause,
    Text,
    and_,
    cast,
    column,
    false,
    func,
    literal_column,
    or_,
    select,
    text,
    type_coerce,
)
from sqlalchemy import literal as bound

from tabwire.core.definitions.base import Spec
from tabwire.errors import Invalid
from tabwire.features.objects import indexes, sql
from tabwire.features.objects.datatypes import NUMBERS, WHOLE, Type, conform
from tabwire.features.objects.spec import ObjectType, Property
from tabwire.features.objects.tables import objects
from tabwire.messages import phrase
from tabwire.store.engines import begin_snapshot
from tabwire.values import Json, JsonObject

MOST_ROWS = 10_000
_FEW = 2_000
"""So few matches that it is quickest to fetch them all by key, and sort them."""
_KEY, _DATA = column("key", Text), column("data", JSON)
_PRIMARY = "sqlite_autoindex_objects_1"
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
Operator = Literal["=", "!=", "<", "<=", ">", ">=", "in", "contains", "empty", "not_empty"]
Measure = Literal["count", "sum", "average", "min", "max"]
Overlay = Mapping[str, JsonObject | None]
"""Staged objects by key. None means deleted."""

_Test = ColumnElement[bool]
_COMPARISONS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MEASURES: dict[str, Any] = {
    "count": func.count,
    "sum": func.sum,
    "average": func.avg,
    "min": func.min,
    "max": func.max,
}


class Filter(Spec):
    property: str
    op: Operator = "="
    value: Json = None


class Aggregate(Spec):
    measure: Measure
    property: str | None = None

    def label(self) -> str:
        return f"{self.measure}_{self.property}" if self.property else self.measure


class Query(Spec):
    model_config = ConfigDict(defer_build=False)

    where: list[Filter] = Field([], max_length=50)
    """All must hold."""
    search: str = Field("", max_length=500)
    """Text that one of its properties must contain, whatever the case."""
    properties: list[str] = []
    """The only ones that are given, or that the rest of the query may name. By default all."""
    order_by: str | None = None
    """A property or, with aggregates, a result's name such as `sum_total`."""
    descending: bool = False
    limit: int = Field(50, ge=0, le=MOST_ROWS)
    offset: int = Field(0, ge=0, lt=2**31)
    group_by: list[str] = Field([], max_length=10)
    aggregates: list[Aggregate] = Field([], max_length=20)


def shaped(type: ObjectType, data: JsonObject) -> JsonObject:
    """A stored object with the properties that its type has now."""
    return {each.name: data.get(each.name) for each in type.properties}


class View:
    """One tenant's objects of a type, as one reader sees them: with their staged edits, and only some properties."""

    def __init__(
        self, type: ObjectType, tenant: str, staged: Overlay, names: list[str], dialect: str = "sqlite"
    ) -> None:
        self.type = type
        self._tenant, self._dialect, self._has_edits = tenant, dialect, bool(staged)
        self.properties = {each.name: each for each in type.properties}
        if names:
            self.properties = {name: self._property(name) for name in names}
        stored = select(objects.c.key, objects.c.data).where(objects.c.type == type.name, objects.c.tenant == tenant)
        self.rows: FromClause = self._stored(None)
        if staged:
            # As one parameter each, so that the statement stays small however many edits there are.
            hidden = func.json_each(bound(dict.fromkeys(staged, 0), JSON)).table_valued("key")
            kept = {key: data for key, data in staged.items() if data}
            shown = func.json_each(bound(kept, JSON)).table_valued("key", "value")
            unedited = stored.where(objects.c.key.not_in(select(hidden.c.key)))
            self.rows = unedited.union_all(select(shown.c.key, type_coerce(shown.c.value, JSON))).subquery()

    def narrowed(self, data: JsonObject) -> JsonObject:
        return {name: data.get(each.name) for name, each in self.properties.items()}

    def page(self, connection: Connection, query: Query) -> tuple[int, list[JsonObject]]:
        """The number of matches, and one page of them with all their properties."""
        tests = self._tests(query)
        key = self.type.property(self.type.key)
        by = self._property(query.order_by) if query.order_by else key if key and key.type in WHOLE else None
        begin_snapshot(connection)
        present = set() if self._has_edits else indexes.existing(connection, self.type.name)
        if present:
            total, found = self._indexed_page(connection, query, tests, by, present)
        else:
            total, found = self._scanned_page(connection, query, tests, by, self.rows)
        return total, [shaped(self.type, data) for data in found]

    def _scanned_page(
        self, connection: Connection, query: Query, tests: list[_Test], by: Property | None, rows: FromClause
    ) -> tuple[int, list[JsonObject]]:
        first, *rest = self._order(query, by)
        # A sort has to see every match anyway, so it may as well count them. A page in key order stops early.
        counting = [func.count().over()] if tests and by else []
        page = select(rows.c.data, *counting).where(*tests).order_by(first.nulls_last() if by else first, *rest)
        found = connection.execute(page.limit(query.limit).offset(query.offset)).all()
        if counting and found:
            total = found[0][1]
        elif len(found) < query.limit and (found or not query.offset):
            total = query.offset + len(found)
        else:
            total = _count(connection, rows, tests)
        return total, [row[0] for row in found]

    def _indexed_page(
        self, connection: Connection, query: Query, tests: list[_Test], by: Property | None, present: set[str]
    ) -> tuple[int, list[JsonObject]]:
        """SQLite keeps no statistics of values, so it cannot tell a filter that few objects pass from one that most do.

        So each index is tried, for a moment, and then named in the query. On PostgreSQL the names have no effect.
        """

        def through(property: Property | None) -> FromClause:
            name = property and indexes.index_name(self.type.name, property, self._dialect)
            return self._stored(name if name in present else None)

        def through_filter(each: Filter) -> FromClause | None:
            property = self._property(each.property)
            usable = (
                each.op in (*_COMPARISONS, "in")
                and indexes.index_name(self.type.name, property, self._dialect) in present
            )
            return through(property) if usable else None

        counted = self.rows
        for at, each in enumerate(query.where):
            if (rows := through_filter(each)) is not None:
                keys = connection.scalars(select(rows.c.key).where(tests[at]).limit(_FEW + 1)).all()
                if len(keys) <= _FEW:
                    rest = [_KEY.in_(keys), *tests[:at], *tests[at + 1 :]]
                    return self._scanned_page(connection, query, rest, by, self.rows)
                if each.op == "=":  # Its matches lie in key order, so they are cheap to look up.
                    counted = rows
        if tests and self._dialect == "sqlite":
            keys = connection.scalars(select(counted.c.key).where(*tests).order_by(_KEY).limit(_FEW + 1)).all()
            if len(keys) <= _FEW:
                return self._scanned_page(connection, query, [_KEY.in_(keys)], by, self.rows)
            total = len(keys) + _count(connection, counted, [*tests, keys[-1] < _KEY])
        else:
            total = _count(connection, counted, tests)
        rows = through(by)
        page = select(rows.c.data).where(*tests).limit(query.limit)
        if by is None:
            return total, list(connection.scalars(page.order_by(*self._order(query, by)).offset(query.offset)))
        # Empty values come last either way, which no index has them in both directions. So they are a second query.
        filled = self._sortable(by.name).is_not(None)
        found = list(connection.scalars(page.where(filled).order_by(*self._order(query, by)).offset(query.offset)))
        if (lacking := min(query.limit, total - query.offset) - len(found)) > 0:
            skipped = 0 if found else query.offset - _count(connection, rows, [*tests, filled])
            found += connection.scalars(
                page.where(~filled).order_by(*self._order(query, None)).limit(lacking).offset(skipped)
            )
        return total, found

    def _stored(self, index: str | None) -> FromClause:
        table = f"objects INDEXED BY {index or _PRIMARY}" if self._dialect == "sqlite" else "objects"
        own = sql.is_of_type(self.type.name) & (column("tenant") == self._tenant)
        return select(_KEY, _DATA).select_from(text(table)).where(own).subquery()

    def _order(self, query: Query, by: Property | None) -> list[ColumnElement[Any]]:
        columns = [self._sortable(by.name), _KEY] if by else [_KEY]
        return [each.desc() if query.descending else each.asc() for each in columns]

    def _tests(self, query: Query) -> list[_Test]:
        tests = [self.test(each) for each in query.where]
        if sought := query.search.replace("\0", "").strip():
            searched = [each for each in self.properties.values() if each.type != "boolean"]
            texts = (cast(self._raw(each), Text) for each in searched)
            tests += [
                *self._prefilter(sought),
                or_(false(), *(sql.contains(each, sought, self._dialect) for each in texts)),
            ]
        return tests

    def _prefilter(self, sought: str) -> list[_Test]:
        return [] if self._has_edits else [sql.may_contain(sought, self._dialect)]

    def groups(self, connection: Connection, query: Query) -> list[JsonObject]:
        columns = {name: self.column(name).label(name) for name in query.group_by}
        statement = select(self.rows).where(*self._tests(query)).group_by(*columns.values())
        order: list[ColumnElement[Any]] = list(columns.values())
        for aggregate in query.aggregates or [Aggregate(measure="count")]:
            columns[aggregate.label()] = self._measured(aggregate).label(aggregate.label())
        if query.order_by:
            if query.order_by not in columns:
                raise Invalid(phrase("objects.bad_order", columns=", ".join(columns)))
            order.insert(0, (columns[query.order_by].desc() if query.descending else columns[query.order_by].asc()))
        statement = statement.with_only_columns(*columns.values(), maintain_column_froms=True).order_by(*order)
        rows = connection.execute(statement.limit(query.limit).offset(query.offset)).mappings()
        return [{name: _plain(value) for name, value in row.items()} for row in rows]

    def column(self, name: str) -> ColumnElement[Any]:
        return sql.typed(sql.value_sql(property := self._property(name), self._dialect), property)

    def test(self, filter: Filter) -> _Test:
        property, op, value = self._property(filter.property), filter.op, filter.value
        if op in ("empty", "not_empty"):
            empty = func.coalesce(self._raw(property), "").in_(["", "[]"])
            return empty if op == "empty" else ~empty
        if op == "contains":
            if not isinstance(value, str) or "\0" in value or property.type in ("boolean", *NUMBERS):
                raise Invalid(phrase("objects.contains_needs_text", property=property.name))
            quick = self._prefilter(value) if property.type == "string" else []
            return and_(*quick, sql.contains(self.column(property.name), value, self._dialect))
        if op == "in" and (not isinstance(value, list) or len(value) > MOST_ROWS):
            raise Invalid(phrase("objects.in_needs_list", property=property.name, most=MOST_ROWS))
        column = self._sortable(property.name)
        if property.type == "timestamp" and isinstance(value, str) and _DAY.fullmatch(value):
            return _on_day(column, op, _operand(property.model_copy(update={"type": "date"}), value))
        operands = [_operand(property, each) for each in (value if op == "in" else [value])]
        if property.type == "string" and property.name == self.type.key:
            column = _KEY  # The same text, and in the primary key.
        elif property.type == "string" and any(len(each) >= sql.SORTED_CHARS for each in operands):
            column = self.column(property.name)
        if op == "in":
            return column.in_(operands)
        if op == "!=":
            return or_(column != operands[0], column.is_(None))
        compared: _Test = _COMPARISONS[op](column, bound(operands[0]))
        return compared

    def _raw(self, property: Property) -> ColumnElement[str]:
        return literal_column(sql.raw_sql(property.name, self._dialect), Text)

    def _sortable(self, name: str) -> ColumnElement[Any]:
        return sql.typed(sql.sortable_sql(property := self._property(name), self._dialect), property)

    def _measured(self, aggregate: Aggregate) -> ColumnElement[Any]:
        if aggregate.property is None:
            if aggregate.measure != "count":
                raise Invalid(phrase("objects.aggregate_needs_property", measure=aggregate.measure))
            return func.count()
        if aggregate.measure in ("sum", "average") and self._property(aggregate.property).type not in NUMBERS:
            raise Invalid(
                phrase("objects.aggregate_needs_number", property=aggregate.property, measure=aggregate.measure)
            )
        measured: ColumnElement[Any] = _MEASURES[aggregate.measure](self.column(aggregate.property))
        return measured

    def _property(self, name: str) -> Property:
        current = self.type.current_name(name)
        found = self.properties.get(name) or next((p for p in self.properties.values() if p.name == current), None)
        if found is None:
            raise Invalid(
                phrase(
                    "objects.no_such_property", type=self.type.name, name=name[:100], names=", ".join(self.properties)
                )
            )
        return found


def _count(connection: Connection, rows: FromClause, tests: list[_Test]) -> int:
    return connection.scalar(select(func.count()).select_from(rows).where(*tests)) or 0


def _on_day(column: ColumnElement[Any], op: str, day: str) -> _Test:
    """A date stands for the whole of that day, in UTC."""
    start, end = f"{day}T00:00:00", f"{day}T24:00:00"
    within = (column >= start) & (column < end)
    tests = {"<": column < start, "<=": column < end, ">": column >= end, ">=": column >= start}
    return (tests | {"=": within, "!=": ~within | column.is_(None)})[op]


def _plain(value: Json) -> Json:
    """PostgreSQL sums and averages in decimals."""
    if isinstance(value, Decimal):
        return int(value) if value == int(value) and abs(value) < WHOLE["long"] else float(value)
    return value


def _operand(property: Property, value: Json) -> Json:
    if property.type in ("array", "object", "any"):
        raise Invalid(phrase("objects.bad_filter", property=property.name))
    if isinstance(value, str) and property.type in ("boolean", *NUMBERS):
        with suppress(orjson.JSONDecodeError):  # A search box gives text, and so do some models.
            value = orjson.loads(value)
    type: Type = property
    if property.type in NUMBERS:
        type = Type(type="long" if isinstance(value, int) else "double")
    value = conform(type, value, f"The value in the filter on {property.name}")
    return value.removesuffix("Z") if property.type == "timestamp" else value
