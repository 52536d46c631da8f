"""Publishing, rolling back, importing and deleting a type that has objects."""

import base64
import itertools
import json
import random
import re
from contextlib import suppress

import pytest
from sqlalchemy import func, select

from tabwire.features.objects.conversion import Fate, convert
from tabwire.features.objects.datatypes import Type
from tabwire.features.objects.tables import object_vectors, objects
from tests.features.flows.test_durability import ASKS, MORE, decide
from tests.features.objects.shop import ADD, ITEM, RESTOCK, SHOP, apply, execute, function, query, run, stock
from tests.features.objects.test_undo import shop, turn, undo  # noqa: F401 - a fixture
from tests.hubs import eventually
from tests.provider import call

TYPE = "/definitions/object_type/item"


def draft(hub, name="item", **fields):
    """Save these fields over the draft, and give its revision."""
    path = f"/definitions/object_type/{name}"
    stored = hub.api.get(path).json()
    saved = hub.api.put(path, json={"revision": stored["revision"], "draft": stored["draft"] | fields})
    assert saved.is_success, saved.text
    return saved.json()["revision"]


def publish(hub, name="item", **params):
    path = f"/definitions/object_type/{name}"
    return hub.api.post(f"{path}/publish", params=params, json={"revision": hub.api.get(path).json()["revision"]})


def change(hub, **changes):
    """Change properties in the draft, by name. None removes one."""
    known = {each["name"]: each for each in hub.api.get(TYPE).json()["draft"]["properties"]}
    known |= {name: new if new is None else known.get(name, {"name": name}) | new for name, new in changes.items()}
    draft(hub, properties=list(filter(None, known.values())), initial=[])


def rename(hub, old, name):
    body = {"revision": hub.api.get(TYPE).json()["revision"], "part": "property", "old": old, "name": name}
    hub.api.post(f"{TYPE}/rename-part", json=body).raise_for_status()


def said(response):
    assert response.status_code == 409, response.text
    return " ".join(each["message"] for each in response.json()["effects"])


def column(hub, name):
    return [each[name] for each in query(hub)["objects"]]


def rows(hub, table):
    return hub.run(lambda inner: inner.database.scalar(select(func.count()).select_from(table)))


@pytest.fixture
def hub(start_hub):
    hub = start_hub(load=[*SHOP, function(MORE)])
    assert len(stock(hub)) == 3
    return hub


def test_values_and_actions_follow_a_rename_and_its_rollback(any_database, hub):
    rename(hub, "stock", "on_hand")
    rename(hub, "sku", "code")
    assert "stock is renamed to on_hand" in said(publish(hub, confirm="nothing"))
    assert publish(hub).is_success
    assert run(hub)["status"] == "done"
    assert (column(hub, "code"), column(hub, "on_hand")) == (["A", "B", "C"], [6, 10, 0])
    earlier_script = query(hub, properties=["stock"], where=[{"property": "stock", "value": 6}])
    assert earlier_script["objects"] == [{"stock": 6}]

    body = {"version": 1, "revision": hub.api.get(TYPE).json()["revision"]}
    assert hub.api.post(f"{TYPE}/rollback", json=body).is_success
    assert run(hub)["status"] == "done"
    assert stock(hub) == {"A": 7, "B": 10, "C": 0}


def test_a_loss_is_counted_and_needs_confirmation_of_just_that(any_database, hub):
    change(hub, price={"type": "integer"}, label={"type": "double", "optional": True}, listed=None)
    refused = publish(hub)
    assert "listed is removed, so its value will be deleted from 2 objects" in said(refused)
    assert "price: 1 value will change to fit the type integer. 2.5 becomes 3." in said(refused)
    assert "label: 3 values will be lost" in said(refused)
    assert hub.api.get(f"{TYPE}/effects").json()[:3] == refused.json()["effects"][:3]
    assert column(hub, "price") == [2.5, 20, None]

    hub.api.post("/objects/item/edit", json={"after": {"sku": "D", "label": "12"}}).raise_for_status()
    hub.api.post("/objects/item/edit", json={"after": {"sku": "E", "label": "Lid"}}).raise_for_status()
    again = publish(hub, confirm=refused.json()["confirm"])
    assert "label: 4 values will be lost" in said(again)
    assert publish(hub, confirm=again.json()["confirm"]).is_success
    assert (column(hub, "price")[:2], column(hub, "label")) == ([3, 20], [None, None, None, 12, None])

    change(hub, listed={"type": "boolean", "optional": True})
    assert publish(hub, confirm="nothing").is_success
    assert set(column(hub, "listed")) == {None}


def test_a_rollback_that_would_lose_values_asks_and_leaves_the_draft(hub):
    change(hub, colour={"default": "red"})
    assert publish(hub).is_success
    assert set(column(hub, "colour")) == {"red"}
    body = {"version": 1, "revision": draft(hub, title="Edited")}
    assert "colour is removed" in said(hub.api.post(f"{TYPE}/rollback", json=body))
    assert hub.api.get(TYPE).json()["draft"]["title"] == "Edited"


def test_objects_that_a_stricter_type_breaks_are_counted_and_can_still_be_edited(any_database, hub):
    change(hub, size={"choices": ["large"]}, added={"optional": False}, maker={})
    message = said(publish(hub))
    assert "size: 2 objects will keep a value outside its choices" in message
    assert "added is required, but will be empty in 3 objects" in message
    assert "maker is required" in message
    assert publish(hub, confirm=True).is_success
    assert run(hub)["status"] == "done"
    assert (stock(hub)["A"], column(hub, "size")) == (6, ["small", "large", "small"])
    before = hub.api.get("/objects/item/B").json()
    edit = hub.api.post("/objects/item/edit", json={"before": before, "after": before | {"size": "small"}})
    assert "must be one of: large" in edit.json()["message"]


def test_the_key_changes_only_if_no_object_is_lost(any_database, hub):
    change(hub, size={"optional": False})
    draft(hub, key="size")
    assert 'more than one item has "small"' in publish(hub, confirm=True).json()["message"]
    draft(hub, key="stock")
    assert "3 objects will have another key" in said(publish(hub))
    assert publish(hub, confirm=True).is_success
    assert (column(hub, "sku"), hub.api.get("/objects/item/10").json()["sku"]) == (["C", "A", "B"], "B")


def test_deleted_means_deleted(any_database, start_hub):
    hub = start_hub(load=[ITEM, ITEM | {"name": "Item"}, function(execute("s", "objects:item/search", text="tin"))])
    hub.api.post("/objects/item/edit", json={"after": {"sku": "D", "label": "Lid"}}).raise_for_status()
    hub.api.delete("/objects/Item")
    run(hub)
    assert "4 objects will be deleted" in said(hub.api.delete(TYPE))
    assert len(stock(hub)) == 4
    assert hub.api.delete(TYPE, params={"confirm": True}).status_code == 204
    assert (rows(hub, objects), rows(hub, object_vectors)) == (0, 0)
    hub.api.post("/definitions/object_type", json=ITEM).raise_for_status()
    assert publish(hub).is_success
    hub.restart()
    assert (list(stock(hub)), query(hub, "Item")["total"]) == (["A", "B", "C"], 0)


def test_files_cannot_lose_values_unasked(hub):
    text = json.dumps(ITEM | {"properties": ITEM["properties"][:3], "initial": []})
    body = {"files": [{"name": "item.yaml", "content": base64.b64encode(text.encode()).decode()}]}
    [row] = hub.api.post("/import", json=body | {"dry_run": True}).json()
    assert "price is removed" in row["effects"][0]["message"]
    assert "price is removed" in said(hub.api.post("/import", json=body))
    assert column(hub, "price") == [2.5, 20, None]
    assert hub.api.post("/import", params={"confirm": True}, json=body).is_success
    assert len(stock(hub)) == 3


def test_what_release_010_left_behind_is_kept_and_announced(start_hub):
    hub = start_hub()
    left = {"type": "item", "tenant": "", "key": "Z", "data": {"sku": "Z", "label": "Old", "stock": "9", "was": 1}}
    hub.run(lambda inner: inner.database.execute(objects.insert().values(left)))
    hub.api.post("/definitions/object_type", json=ITEM | {"initial": []}).raise_for_status()
    assert "1 object that an earlier type" in said(publish(hub, confirm="nothing"))
    assert publish(hub).is_success
    change(hub, was={"optional": True})
    assert publish(hub).is_success
    assert (stock(hub), column(hub, "was")) == ({"Z": 9}, ["1"])


def test_an_undo_follows_a_rename_but_not_into_a_new_type(shop, provider):  # noqa: F811
    hub, chat = shop()
    dropped = turn(chat, provider, call("drop_item", item="B"))
    restocked = turn(chat, provider, call("restock", item="A", by=2))
    rename(hub, "stock", "on_hand")
    assert publish(hub).is_success
    assert undo(chat, restocked) is None
    assert column(hub, "on_hand") == [5, 0]

    hub.api.delete(TYPE, params={"confirm": True}).raise_for_status()
    hub.api.post("/definitions/object_type", json=ITEM | {"initial": []}).raise_for_status()
    assert publish(hub).is_success
    undo(chat, dropped)
    assert stock(hub) == {}


def test_a_waiting_run_survives_a_new_property_and_applies_nothing_after_a_rename(start_hub):
    hub = start_hub(
        load=[ITEM, RESTOCK, ADD, function(apply("new", "add_item", sku="{{ sku }}"), ASKS, inputs=[{"name": "sku"}])]
    )
    for sku, edit, status in (
        ("D", lambda: change(hub, note={"optional": True}), "done"),
        ("E", lambda: rename(hub, "label", "title"), "failed"),
    ):
        run(hub, wait=0, input={"sku": sku})
        eventually(lambda: hub.api.get("/inbox").json())
        edit()
        assert publish(hub).is_success
        assert decide(hub)["status"] == status
    assert stock(hub) == {"A": 5, "B": 11, "C": 0, "D": 0}


@pytest.mark.parametrize(
    ("value", "type", "converted", "fate"),
    [
        ("19.90", "double", 19.9, Fate.KEPT),
        ("007", "integer", 7, Fate.ALTERED),
        ("$1,200.50", "double", 1200.5, Fate.ALTERED),
        ("1,234", "double", None, Fate.LOST),
        (2**53 + 1, "double", 2.0**53, Fate.ALTERED),
        (40_000, "short", None, Fate.LOST),
        ("Yes", "boolean", True, Fate.KEPT),
        ("01/02/2026", "date", None, Fate.LOST),
        ("31/01/2026", "date", "2026-01-31", Fate.KEPT),
        ("2026-01-31T09:30:00Z", "date", "2026-01-31", Fate.ALTERED),
        ("2026-01-31", "timestamp", "2026-01-31T00:00:00Z", Fate.KEPT),
        ("a", "array", ["a"], Fate.KEPT),
        (["1", "x"], {"type": "array", "items": "integer"}, [1], Fate.ALTERED),
        ({"a": 1, "b": 2}, {"type": "object", "fields": [{"name": "a"}]}, {"a": "1"}, Fate.ALTERED),
    ],
)
def test_conversions(value, type, converted, fate):
    assert convert(value, Type.model_validate(type)) == (converted, fate)


SAMPLES = {
    "string": ["7", "007", "19.90", "-3", "TBD", "", "yes", "2026-02-28", "1,234", "é", '["a"]', "40000", "0.1"],
    "boolean": [True, False],
    "short": [0, 1, -7],
    "integer": [0, 1, 40_000],
    "long": [1, 2**53 + 1],
    "double": [0.0, 1.0, 2.5, 1e20],
    "date": ["2026-01-31"],
    "timestamp": ["2026-01-31T00:00:00Z", "2026-01-31T09:30:00Z"],
    "array": [[], ["a"], [1, 2]],
    "any": [1, "x", {"a": 1}, True],
}


def meaning(value):
    """What a person would take a value to say, whatever its type. It shares no code with the conversions."""
    if isinstance(value, str):
        value = {"yes": 1, "": None}.get(value, value.removesuffix("T00:00:00Z"))
        with suppress(ValueError, TypeError):
            parsed = json.loads(value)
            return meaning(parsed)
    if isinstance(value, list):
        return meaning(value[0]) if len(value) == 1 else [meaning(each) for each in value]
    return value


def test_no_stored_value_goes_unannounced(any_database, start_hub):
    chance, count = random.Random(19), 12
    hub = start_hub(load=[{"kind": "object_type", "name": "item"}])
    properties, names = [], (f"p{number}" for number in itertools.count())
    for step in range(20):
        before = query(hub)["objects"]
        was = {each["name"]: each["name"] for each in properties}
        for each in list(properties):
            match chance.randrange(9):
                case 0:
                    properties.remove(each)
                    was[each["name"]] = None
                case 1:
                    old, each["name"] = each["name"], next(names)
                    each["former_names"], was[old] = [*each.get("former_names", []), old], each["name"]
                case 2 | 3 | 4:
                    each |= {"type": chance.choice(list(SAMPLES)), "choices": []}
                case 5 if each["type"] == "string":
                    each["choices"] = chance.sample(SAMPLES["string"], 8)
        if len(properties) < 5:
            properties.append({"name": next(names), "type": chance.choice(list(SAMPLES)), "optional": True})
        draft(hub, properties=[{"name": "id"}, *properties])
        first = publish(hub)
        message = "" if first.is_success else said(first)
        assert first.is_success or (query(hub)["objects"] == before and publish(hub, confirm=True).is_success)

        after = query(hub)["objects"]
        assert [each["id"] for each in after] == [each["id"] for each in before]
        for old, new in was.items():
            pairs = [(meaning(a[old]), meaning(b.get(new))) for a, b in zip(before, after, strict=True)]
            gone = sum(a[old] is not None for a in before) if new is None else sum(a != b for a, b in pairs)
            counts = re.findall(rf"\b{old} is removed\D+(\d+)|\b{new}: (\d+) values? will (?:be lost|change)", message)
            assert gone == sum(int(a or b) for a, b in counts), (step, old, pairs, message)

        allowed = {each["name"]: each.get("choices") or SAMPLES[each["type"]] for each in properties}
        for key in chance.sample(range(count), 4):
            stored = next((each for each in after if each["id"] == str(key)), None)
            values = {"id": str(key)} | {name: chance.choice([None, *some]) for name, some in allowed.items()}
            hub.api.post("/objects/item/edit", json={"before": stored, "after": values}).raise_for_status()
