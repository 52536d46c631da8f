"""Batched inserts give what the same rows would give one by one."""

from sqlalchemy import Column, Integer, MetaData, Table, Text, select

from tabwire.app.settings import Settings
from tabwire.store.migrations import open_engine
from tabwire.store.rows import Insert


def test_a_batch_may_upsert_one_key_several_times(any_database, tmp_path):
    columns = Column("label", Text), Column("id", Text, primary_key=True), Column("total", Integer)
    tallies = Table("tallies", MetaData(), *columns)
    rows = [("first", "a", 1), ("only", "b", 5), ("second", "a", 2), ("last", "a", 4)]
    engine = open_engine(Settings(data=tmp_path).database)
    with engine.connect() as connection:
        tallies.create(connection)
        Insert(tallies, update=("label",), add=("total",)).execute(connection, rows)
        assert connection.execute(select(tallies).order_by(tallies.c.id)).all() == [("last", "a", 7), ("only", "b", 5)]
    engine.dispose()
