"""Precompiled inserts, so that the rows of many callers can be batched into one statement."""

import importlib
import re
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Table

Row = Sequence[object]

_ROWS_PER_STATEMENT = 256


class Insert:
    """An insert or upsert. A row is a tuple in the table's column order, with JSON columns already serialised.

    If the primary key exists, the columns in `update` are overwritten and those in `add` are incremented. With neither,
    it raises `Conflict`. `key` names a unique column to match on instead of the primary key.
    """

    def __init__(
        self, table: Table, *, update: Sequence[str] | None = None, add: Sequence[str] = (), key: str | None = None
    ) -> None:
        self.table = table
        self._update = update
        self._add = add
        self._key = [table.c[key]] if key else list(table.primary_key)
        self._parts: dict[str, tuple[str, str, str]] = {}

    def execute(self, connection: Connection, rows: Sequence[Row]) -> None:
        # One statement for many rows, because the writer thread must reacquire the GIL after each statement.
        head, values, tail = self._parts.get(connection.dialect.name) or self._compile(connection)
        for part in self._split(rows):
            connection.exec_driver_sql(head + ",".join([values] * len(part)) + tail, tuple(chain.from_iterable(part)))

    def _split(self, rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
        """The rows of each statement. PostgreSQL refuses one that would update the same row twice."""
        rounds = [rows]
        if self._update:
            key_of = itemgetter(*(self.table.c.keys().index(column.key) for column in self._key))
            by_key: dict[object, list[Row]] = {}
            for row in rows:
                by_key.setdefault(key_of(row), []).append(row)
            rounds = [[row for row in nth if row] for nth in zip_longest(*by_key.values())]
        for each in rounds:
            for start in range(0, len(each), _ROWS_PER_STATEMENT):
                yield each[start : start + _ROWS_PER_STATEMENT]

    def _compile(self, connection: Connection) -> tuple[str, str, str]:
        dialect: Any = importlib.import_module(f"sqlalchemy.dialects.{connection.dialect.name}")
        statement = dialect.insert(self.table)
        if self._update:
            changed = {c: statement.excluded[c] for c in self._update}
            changed |= {c: self.table.c[c] + statement.excluded[c] for c in self._add}
            statement = statement.on_conflict_do_update(index_elements=self._key, set_=changed)
        elif self._update is not None:
            statement = statement.on_conflict_do_nothing(index_elements=self._key)
        text = re.sub(r"%\(\w+\)s", "%s", str(statement.compile(connection)))  # By position, so that rows can repeat.
        head, values, tail = re.split(r"(?<=VALUES )(\(.*?\))", text)
        self._parts[connection.dialect.name] = head, values, tail
        return head, values, tail


Write = tuple[Insert, Row]
