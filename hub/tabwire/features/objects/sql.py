"""The SQL that reads one property of a stored object, on SQLite and on PostgreSQL.

Names are written into it, since a database uses an index on an expression only for the very same text. That is safe:
the names of types and properties hold only letters, digits, `_` and `-`.
"""

import re
from typing import Any

from sqlalchemy import BigInteger, Boolean, ColumnElement, Double, Text, literal_column

from tabwire.features.objects.datatypes import FRACTIONAL, WHOLE
from tabwire.features.objects.spec import Property
from tabwire.values import dumps

SORTED_CHARS = 128
"""How much of a text is indexed and sorted by. PostgreSQL refuses a row whose index entry is too long."""

_CASTS = {**dict.fromkeys(WHOLE, "bigint"), **dict.fromkeys(FRACTIONAL, "double precision"), "boolean": "boolean"}
_RESULTS = {"bigint": BigInteger, "double precision": Double, "boolean": Boolean}


def raw_sql(name: str, dialect: str) -> str:
    """Null if it is empty. Otherwise text, except that SQLite gives numbers and booleans as numbers."""
    return f"json_extract(data, '$.{name}')" if dialect == "sqlite" else f"(data ->> '{name}')"


def listed_sql(name: str, dialect: str) -> str:
    """JSON text: a list whose first item is the value. Only in a list does SQLite keep true apart from 1."""
    if dialect == "sqlite":
        return f"json_extract(data, '$.{name}', '$.\"\"')"
    return f"('[' || CAST(data -> '{name}' AS text) || ',null]')"


def value_sql(property: Property, dialect: str) -> str:
    raw, cast = raw_sql(property.name, dialect), _CASTS.get(property.type)
    return f"CAST({raw} AS {cast})" if cast and dialect != "sqlite" else raw


def sortable_sql(property: Property, dialect: str) -> str:
    value = value_sql(property, dialect)
    if property.type == "timestamp":  # The Z is trimmed, or "00:00:01Z" would sort after "00:00:01.5Z".
        return f"rtrim({value}, 'Z')"
    return f"substr({value}, 1, {SORTED_CHARS})" if property.type == "string" else value


def typed(sql: str, property: Property) -> ColumnElement[Any]:
    return literal_column(sql, _RESULTS.get(_CASTS.get(property.type, ""), Text)())


def is_of_type(name: str) -> ColumnElement[bool]:
    return literal_column("type") == literal_column(f"'{name}'")


def contains(column: ColumnElement[str], text: str, dialect: str) -> ColumnElement[bool]:
    """Whatever the case. SQLite's LIKE, and some set-ups of PostgreSQL, fold case for ASCII only."""
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in text):
        return (column.contains if dialect == "sqlite" else column.icontains)(text, autoescape=True)
    cases = [sorted({case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1}) for letter in text]
    if dialect != "sqlite":
        return column.regexp_match("".join(f"(?:{'|'.join(map(re.escape, each))})" for each in cases))
    pattern = "".join(f"[{''.join(each)}]" if len(each) > 1 or each[0] in "*?[" else each[0] for each in cases)
    return column.bool_op("GLOB")(f"*{pattern}*")


def may_contain(text: str, dialect: str) -> ColumnElement[bool]:
    """A quick test of an object's whole JSON, which spares most objects from being parsed."""
    return contains(literal_column("CAST(data AS text)", Text), dumps(text)[1:-1], dialect)
