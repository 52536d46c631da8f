"""Types with more objects than one page, and with enough for indexes."""

import json
import operator
import random

import pytest
from sqlalchemy import event

from tabwire.features.objects import indexes, queries, read_tools
from tests.features.objects.shop import ITEM, RESTOCK, apply, execute, function, query, run
from tests.features.objects.test_changing_types import change, publish
from tests.features.objects.test_importing import upload

TESTS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge}


def fill(hub, count):
    chance = random.Random(count)
    items = [
        {
            "sku": f"{at:03}",
            "label": chance.choice(["Éclair", "tin [1]", "a*b", "".join(chance.choices("abcdef", k=4_000))]),
            "stock": chance.randrange(40),
            "price": chance.choice([None, chance.randrange(400) / 4]),
            "size": chance.choice([None, "small", "large"]),
            "sold_at": chance.choice(
                [None, f"2026-01-0{chance.randrange(1, 4)}T{chance.choice(['00:00:00', '23:59:59'])}Z"]
            ),
        }
        for at in range(count)
    ]
    assert upload(hub, json.dumps(items), file="a.json")["created"] == count
    return items


def test_a_block_with_no_limit_gets_all_or_an_error(start_hub, monkeypatch):
    loop = {"block": "loop", "name": "each", "over": "found.objects", "element": "one"}
    loop["blocks"] = [apply("more", "restock", item="{{ one }}", by=100)]
    hub = start_hub(load=[ITEM | {"initial": []}, RESTOCK, function(execute("found", "objects:item/query"), loop)])
    upload(hub, "sku,label\n" + "".join(f"{at},Pen\n" for at in range(121)))
    assert run(hub)["status"] == "done"
    restocked = query(hub, where=[{"property": "stock", "value": 100}])
    assert (restocked["total"], len(restocked["objects"])) == (121, 50)
    monkeypatch.setattr(read_tools, "MOST_ROWS", 120)
    assert "More than 120 of the type item match" in run(hub)["error"]


@pytest.fixture
def indexed(any_database, start_hub, monkeypatch):
    monkeypatch.setattr(indexes, "LARGE", 100)
    monkeypatch.setattr(queries, "_FEW", 10)
    hub = start_hub(load=[ITEM | {"initial": []}])
    return hub, fill(hub, 150)


def test_indexed_queries_give_what_a_plain_filter_and_sort_would(indexed):
    (hub, items), chance = indexed, random.Random(1)
    for _ in range(60):
        expected, body = items, {"where": [], "offset": chance.choice([0, 5, 60, 140]), "limit": 20}
        for name in chance.sample(["sku", "label", "stock", "price", "size", "sold_at"], chance.randrange(3)):
            op = "=" if name == "label" else chance.choice(list(TESTS))
            value = chance.choice([each[name] for each in items if each[name] is not None])
            cut = slice(10) if name == "sold_at" and chance.random() < 0.7 else None  # A date alone.
            value = value[cut] if cut else value
            body["where"].append({"property": name, "op": op, "value": value})
            filled = (each for each in expected if each[name] is not None)
            expected = [each for each in filled if TESTS[op](each[name][cut] if cut else each[name], value)]
        if sought := chance.choice(["", "", "éCL", "N [1", "A*B", "SMALL"]):
            body["search"] = sought
            expected = [each for each in expected if sought.lower() in f"{each['label']}|{each['size']}".lower()]
        by, body["descending"] = chance.choice([None, "stock", "price", "size", "sold_at"]), chance.random() < 0.5
        expected = expected[:: -1 if body["descending"] else 1]
        if by:
            filled = sorted(
                (each for each in expected if each[by] is not None),
                key=operator.itemgetter(by),
                reverse=body["descending"],
            )
            expected = filled + [each for each in expected if each[by] is None]
        found = query(hub, **body, order_by=by)
        assert found.get("total") == len(expected), (body, found)
        assert [each["sku"] for each in found["objects"]] == [
            each["sku"] for each in expected[body["offset"] :][:20]
        ], (body, by)


def test_a_filter_uses_its_index_and_the_index_follows_the_type(indexed):
    (hub, _), plans = indexed, []

    def explain(connection, cursor, statement, parameters, *_):
        if "'stock'" in statement.replace("$.", "") and statement.startswith("SELECT"):
            if connection.dialect.name == "postgresql":
                cursor.execute("SET LOCAL enable_seqscan = off")
            cursor.execute(f"EXPLAIN {'QUERY PLAN ' * (connection.dialect.name == 'sqlite')}{statement}", parameters)
            plans.append(str(cursor.fetchall()))

    event.listen(engine := hub.inner.database._engine, "before_cursor_execute", explain)
    query(hub, where=[{"property": "stock", "value": 7}])
    event.remove(engine, "before_cursor_execute", explain)
    assert plans
    assert all("objects_by_" in plan for plan in plans)

    change(hub, stock={"type": "double"})
    assert publish(hub).is_success
    assert hub.api.post("/objects/item/edit", json={"after": {"sku": "X", "label": "X", "stock": 2.5}}).is_success
    assert query(hub, where=[{"property": "stock", "value": 2.5}])["total"] == 1
