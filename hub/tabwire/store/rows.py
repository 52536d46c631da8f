"""Precompiled inserts, so that the rows of many callers can be batched into one statement."""

import importlib
import re
from collections.abc import Sequence
from itertools import chain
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
        self._key = key
        self._parts: dict[str, tuple[str, str, str]] = {}

    def execute(self, connection: Connection, rows: Sequence[Row]) -> None:
        # One statement for many rows, because the writer thread must reacquire the GIL after each statement.
        head, values, tail = self._parts.get(connection.dialect.name) or self._compile(connection)
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            part = rows[start : start + _ROWS_PER_STATEMENT]
            connection.exec_driver_sql(head + ",".join([values] * len(part)) + tail, tuple(chain.from_iterable(part)))

    def _compile(self, connection: Connection) -> tuple[str, str, str]:
        dialect: Any = importlib.import_module(f"sqlalchemy.dialects.{connection.dialect.name}")
        statement = dialect.insert(self.table)
        key = [self.table.c[self._key]] if self._key else list(self.table.primary_key)
        if self._update:
            changed = {c: statement.excluded[c] for c in self._update}
            changed |= {c: self.table.c[c] + statement.excluded[c] for c in self._add}
            statement = statement.on_conflict_do_update(index_elements=key, set_=changed)
        elif self._update is not None:
            statement = statement.on_conflict_do_nothing(index_elements=key)
        text = re.sub(r"%\(\w+\)s", "%s", str(statement.compile(connection)))  # By position, so that rows can repeat.
        head, values, tail = re.split(r"(?<=VALUES )(\(.*?\))", text)
        self._parts[connection.dialect.name] = head, values, tail
        return head, values, tail


Write = tuple[Insert, Row]
