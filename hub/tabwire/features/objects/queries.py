"""A query of one type's objects, and its SQL."""

import operator
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal

import orjson
from pydantic import ConfigDict, Field
from sqlalchemy import JSON, BigInteger, ColumnElement, Connection, FromClause, cast, func, or_, select, type_coerce
from sqlalchemy import literal as bound

from tabwire.core.definitions.base import Spec
from tabwire.errors import Invalid
from tabwire.features.objects.datatypes import FRACTIONAL, NUMBERS, WHOLE, Type, conform
from tabwire.features.objects.spec import ObjectType, Property
from tabwire.features.objects.tables import objects
from tabwire.messages import phrase
from tabwire.values import Json, JsonObject

MOST_ROWS = 10_000
Operator = Literal["=", "!=", "<", "<=", ">", ">=", "in", "contains", "empty", "not_empty"]
Measure = Literal["count", "sum", "average", "min", "max"]
Overlay = Mapping[str, JsonObject | None]
"""Staged objects by key. None means deleted."""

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

    def __init__(self, type: ObjectType, tenant: str, staged: Overlay, names: list[str]) -> None:
        self.type = type
        self.properties = {each.name: each for each in type.properties}
        if names:
            self.properties = {name: self._property(name) for name in names}
        stored = select(objects.c.key, objects.c.data).where(objects.c.type == type.name, objects.c.tenant == tenant)
        self.rows: FromClause = stored.subquery()
        if staged:
            # As one parameter each, so that the statement stays small however many edits there are.
            hidden = func.json_each(bound(dict.fromkeys(staged, 0), JSON)).table_valued("key")
            kept = {key: data for key, data in staged.items() if data}
            shown = func.json_each(bound(kept, JSON)).table_valued("key", "value")
            unedited = stored.where(objects.c.key.not_in(select(hidden.c.key)))
            self.rows = unedited.union_all(select(shown.c.key, type_coerce(shown.c.value, JSON))).subquery()

    def narrowed(self, data: JsonObject) -> JsonObject:
        return {name: data.get(name) for name in self.properties}

    def page(self, connection: Connection, query: Query) -> tuple[int, list[JsonObject]]:
        """The number of matches, and one page of them with all their properties."""
        matches = [self.test(each) for each in query.where]
        order: list[ColumnElement[Any]] = [self.rows.c.key]
        if query.order_by:
            order.insert(0, self._sortable(query.order_by))
        elif (key := self.type.property(self.type.key)) and key.type in WHOLE:
            order = [cast(self.rows.c.key, BigInteger)]
        first = order[0].desc() if query.descending else order[0].asc()
        first = first.nulls_last() if query.order_by else first
        # A sort has to see every match anyway, so it may as well count them. A page in key order stops early.
        counting = [func.count().over()] if matches and query.order_by else []
        page = select(self.rows.c.data, *counting).where(*matches).order_by(first, *order[1:])
        rows = connection.execute(page.limit(query.limit).offset(query.offset)).all()
        found = [shaped(self.type, row[0]) for row in rows]
        if counting and rows:
            return rows[0][1], found
        if len(found) < query.limit and (found or not query.offset):
            return query.offset + len(found), found
        return connection.scalar(select(func.count()).select_from(self.rows).where(*matches)) or 0, found

    def groups(self, connection: Connection, query: Query) -> list[JsonObject]:
        columns = {name: self.column(name).label(name) for name in query.group_by}
        statement = select(self.rows).where(*map(self.test, query.where)).group_by(*columns.values())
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
        type, part = self._property(name).type, self.rows.c.data[name]
        if type in WHOLE:
            return cast(part.as_string(), BigInteger)
        read = part.as_float if type in FRACTIONAL else part.as_boolean if type == "boolean" else part.as_string
        column: ColumnElement[Any] = read()
        return column

    def test(self, filter: Filter) -> ColumnElement[bool]:
        property, op, value = self._property(filter.property), filter.op, filter.value
        if op in ("empty", "not_empty"):
            empty = func.coalesce(self.rows.c.data[property.name].as_string(), "").in_(["", "[]"])
            return empty if op == "empty" else ~empty
        if op == "contains":
            if not isinstance(value, str) or "\0" in value or property.type in ("boolean", *NUMBERS):
                raise Invalid(phrase("objects.contains_needs_text", property=property.name))
            column = self.column(property.name)
            # Some databases fold case for ASCII only. Other text needs a regular expression, which is much slower.
            if all(letter.isascii() or letter.lower() == letter.upper() for letter in value):
                return column.icontains(value, autoescape=True)
            return column.regexp_match("".join(f"(?:{re.escape(c.lower())}|{re.escape(c.upper())})" for c in value))
        column = self._sortable(property.name)
        if property.name == self.type.key and property.type == "string" and op in ("=", "in"):
            column = self.rows.c.key  # The same text, and indexed.
        if op == "in":
            if not isinstance(value, list) or len(value) > MOST_ROWS:
                raise Invalid(phrase("objects.in_needs_list", property=property.name, most=MOST_ROWS))
            return column.in_([_operand(property, each) for each in value])
        if op == "!=":
            return or_(column != _operand(property, value), column.is_(None))
        compared: ColumnElement[bool] = _COMPARISONS[op](column, bound(_operand(property, value)))
        return compared

    def _sortable(self, name: str) -> ColumnElement[Any]:
        # The Z is trimmed, or "00:00:01Z" would sort after "00:00:01.5Z".
        return func.rtrim(self.column(name), "Z") if self._property(name).type == "timestamp" else self.column(name)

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
        if name not in self.properties:
            raise Invalid(
                phrase(
                    "objects.no_such_property", type=self.type.name, name=name[:100], names=", ".join(self.properties)
                )
            )
        return self.properties[name]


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
