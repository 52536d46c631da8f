"""Definitions that the tests of objects and of functions share, and short ways to use them."""

ITEM = {
    "kind": "object_type",
    "name": "item",
    "key": "sku",
    "properties": [
        {"name": "sku"},
        {"name": "label", "title": "Product name", "searchable": True},
        {"name": "stock", "type": "integer", "default": 0},
        {"name": "price", "type": "double", "optional": True},
        {"name": "size", "choices": ["small", "large"], "optional": True},
        {"name": "added", "type": "date", "optional": True},
        {"name": "sold_at", "type": "timestamp", "optional": True},
        {"name": "listed", "type": "boolean", "optional": True},
    ],
    "initial": [
        {"sku": "A", "label": "Éclair tin", "stock": 5, "price": 2.5, "size": "small", "listed": True},
        {"sku": "B", "label": "100% wool", "stock": 10, "price": 20, "size": "large", "listed": False},
        {"sku": "C", "label": "Tin opener", "stock": 0, "size": "small", "sold_at": "2026-01-01T00:00:00.5Z"},
    ],
}
ONE_ITEM = {"name": "item", "type": "object", "of": "item"}


def action(name, parameters, *edits, **more):
    edits = [{"type": "item", **edit} for edit in edits]
    return {"kind": "action", "name": name, "parameters": parameters, "edits": edits, **more}


RESTOCK = action(
    "restock",
    [ONE_ITEM, {"name": "by", "type": "integer"}],
    {"do": "change", "object": "{{ item }}", "values": {"stock": "{{ item.stock + by }}"}},
    requires=[{"when": "item.stock + by >= 0", "message": "There is not that much in stock."}],
)
ADD = action(
    "add_item",
    [{"name": "sku"}],
    {"do": "create", "values": {"sku": "{{ sku }}", "label": "New", "added": "{{ today }}"}},
)
DROP = action("drop_item", [ONE_ITEM], {"do": "delete", "object": "{{ item }}"})
SHOP = [ITEM, RESTOCK, ADD, DROP]


def function(*blocks, name="f", **more):
    return {"kind": "function", "name": name, "blocks": list(blocks), **more}


def execute(name, tool, /, **arguments):
    return {"block": "execute", "name": name, "tool": tool, "arguments": arguments}


def apply(name, action, /, **arguments):
    return {"block": "action", "name": name, "action": action, "arguments": arguments}


def run(hub, name="f", wait=60, client=None, **options):
    reply = (client or hub.api).post(f"/run/{name}", params={"wait": wait}, json=options)
    assert reply.is_success, reply.text
    return reply.json()


def query(hub, type="item", **body):
    return hub.api.post(f"/objects/{type}/query", json=body).json()


def stock(hub):
    return {item["sku"]: item["stock"] for item in query(hub)["objects"]}
