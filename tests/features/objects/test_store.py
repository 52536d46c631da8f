from dataclasses import replace

import pytest

from tabwire.errors import Invalid
from tabwire.features.objects.access import may_use
from tabwire.features.objects.datatypes import Type, conform
from tabwire.features.objects.queries import Query
from tabwire.features.objects.read_tools import answer
from tabwire.features.objects.store import Objects
from tabwire.person import Person
from tests.features.objects.shop import ITEM, SHOP, apply, execute, function, query, run, stock
from tests.hubs import KINDS
from tests.provider import call


def test_filters_order_and_aggregates(any_database, start_hub):
    hub = start_hub(load=SHOP)

    def skus(property, op, value=None, **more):
        found = query(hub, where=[{"property": property, "op": op, "value": value}], **more)
        return "".join(item["sku"] for item in found["objects"])

    assert skus("stock", ">=", 5, order_by="stock", descending=True) == "BA"
    assert skus("stock", "<", "10") == "AC"
    assert skus("price", "!=", 2.5) == "BC"
    assert skus("label", "contains", "TIN") == "AC"
    assert skus("label", "contains", "éclair") == "A"
    assert skus("label", "contains", "%") == "B"
    assert skus("label", "=", "' OR 1=1 --") == ""
    assert skus("sku", "in", ["A", "C"]) == "AC"
    assert skus("sku", "=", "B") == "B"
    assert skus("listed", "=", False) == "B"
    assert skus("price", "empty") == "C"
    assert skus("sold_at", ">", "2026-01-01T01:00:00+01:00") == "C"
    assert query(hub, where=[{"property": "size", "value": "small"}], order_by="price", limit=1)["total"] == 2
    assert query(hub, limit=1, offset=1, properties=["sku"]) == {"total": 3, "objects": [{"sku": "B"}]}
    measures = [
        {"measure": "count"},
        {"measure": "sum", "property": "stock"},
        {"measure": "average", "property": "stock"},
    ]
    assert query(hub, group_by=["size"], aggregates=measures, order_by="count", descending=True)["groups"] == [
        {"size": "small", "count": 2, "sum_stock": 5, "average_stock": 2.5},
        {"size": "large", "count": 1, "sum_stock": 10, "average_stock": 10},
    ]
    assert 'no property "colour"' in query(hub, where=[{"property": "colour"}])["message"]


def test_a_function_reads_its_own_staged_edits_and_applies_them_at_its_end(any_database, start_hub):
    edits = [apply("a", "restock", item="A", by=1), apply("b", "restock", item="A", by=1)]
    edits += [apply("c", "add_item", sku="D"), apply("d", "drop_item", item="B")]
    total = execute("total", "objects:item/query", aggregates=[{"measure": "sum", "property": "stock"}])
    rest = execute("rest", "objects:item/query", properties=["sku", "stock"], where=[{"property": "stock", "value": 0}])
    hub = start_hub(load=[*SHOP, function(*edits, total, rest, result=["{{ total.groups }}", "{{ rest.objects }}"])])
    seen = [[{"sum_stock": 7}], [{"sku": "C", "stock": 0}, {"sku": "D", "stock": 0}]]

    tried = run(hub, test=True)
    assert tried["output"] == seen
    shown = [
        (e["key"], e["before"] and e["before"]["stock"], e["after"] and e["after"]["stock"]) for e in tried["edits"]
    ]
    assert shown == [("A", 5, 7), ("D", None, 0), ("B", 10, None)]
    assert stock(hub) == {"A": 5, "B": 10, "C": 0}

    assert run(hub)["output"] == seen
    hub.restart()
    assert stock(hub) == {"A": 7, "C": 0, "D": 0}


def test_editing_an_object_that_has_changed_is_refused(start_hub):
    hub = start_hub(load=SHOP)
    before = hub.api.get("/objects/item/A").json()
    first, second = (
        hub.api.post("/objects/item/edit", json={"before": before, "after": before | {"stock": n}}) for n in (6, 7)
    )
    assert (first.status_code, second.status_code, stock(hub)["A"]) == (200, 409, 6)
    assert hub.api.post("/objects/item/edit", json={"after": before}).status_code == 409


def test_tenants_have_their_own_objects(start_hub):
    hub = start_hub(load=SHOP)
    hub.api.delete("/objects/item")
    objects = hub.inner.feature(Objects)
    assert (
        hub.run(lambda _: answer(objects, Person("user", "u", "U", tenant="acme"), objects.type("item"), Query()))[
            "total"
        ]
        == 3
    )
    assert stock(hub) == {}


def test_roles_say_who_may_use_a_type():
    visitor, token = Person("visitor", "visitor:1", "V"), Person("token", "owner", "Script", scopes=("call",))
    people = [visitor, replace(visitor, roles=["staff"]), token, Person("owner", "owner", "Owner")]

    def allowed(*roles):
        return [may_use(person, KINDS["object_type"](name="t", roles=roles)) for person in people]

    assert allowed() == [False, False, True, True]
    assert allowed("staff") == [False, True, False, True]
    assert allowed("everyone") == [True] * 4


def test_a_function_has_only_its_invokers_permissions(start_hub):
    private = [each | {"roles": ["staff"]} for each in SHOP]
    hub = start_hub(load=[*private, function(apply("a", "restock", item="A", by=1))])
    script = hub.client(hub.token("call"))
    assert "only for the role staff" in run(hub, client=script)["error"]
    assert script.post("/objects/item/query", json={}).status_code == 403
    assert stock(hub)["A"] == 5


def test_a_bots_action_is_approved_and_shows_nothing_of_a_type_that_the_person_may_not_read(
    start_hub, provider, open_tab
):
    bot = {"name": "clerk", "bindings": [{"tool": "action:restock"}, {"tool": "objects:item/query"}]}
    hub = start_hub(load=[ITEM, SHOP[1] | {"roles": ["everyone"]}, bot])
    provider.script(call("restock", item="A", by=2), "Done.")
    chat = open_tab(hub).chat("clerk")
    chat.send()
    chat.approve()
    chat.ended()
    assert list(provider.requests[0].tools) == ["restock"]
    assert chat.calls[0]["result"] == {"edits": [{"do": "change", "type": "item", "key": "A"}], "object": None}
    assert stock(hub)["A"] == 7


@pytest.mark.parametrize(
    ("type", "good", "bad"),
    [
        ("short", [-32768, 32767, 5.0], [32768, 1.5, True, "1"]),
        ("integer", [-(2**31), 2**31 - 1], [2**31]),
        ("long", [-(2**63), 2**63 - 1], [2**63, float("inf"), float("nan")]),
        ("float", [3.4e38, 1], [3.5e38]),
        ("double", [1e308], [float("inf"), "1.5"]),
        ("date", ["2024-02-29"], ["2023-02-29", "01/02/2024", 20240101]),
        ("timestamp", ["2024-01-01T10:00:00Z"], ["2024-01-01T10:00:00", "0001-01-01T00:00:00+01:00"]),
        ("boolean", [False], [0, "true"]),
    ],
)
def test_types_have_their_real_ranges(type, good, bad):
    assert [conform(Type(type=type), value, "It") for value in good] == good
    for value in bad:
        with pytest.raises(Invalid):
            conform(Type(type=type), value, "It")
