"""A type with many objects: what each of its screens asks of the hub."""

from unittest.mock import patch

from bench.wide.rig import shown
from tests.servers import Postgres

_TYPE = "/definitions/object_type/order"
_QUERIES = {
    "List and count {} objects": {},
    "Go to the last page of {} objects": {"offset": -25},
    "Filter {} objects, of which a few pass": {"where": [{"property": "customer", "value": "Customer 7919"}]},
    "Filter {} objects, of which a third pass": {"where": [{"property": "status", "value": "paid"}]},
    "Filter {} objects by two ranges, and sort them": {
        "where": [
            {"property": "total", "op": ">", "value": 100},
            {"property": "placed", "op": "<", "value": "2026-07-01"},
        ],
        "order_by": "customer",
    },
    "Sort {} objects": {"order_by": "total", "descending": True},
    "Search {} objects": {"search": "mer 791"},
}
_CHANGES = {
    "a rename and fewer choices": {
        "customer": {"name": "client", "former_names": ["customer"]},
        "status": {"choices": ["open", "paid"]},
    },
    "a conversion of distinct texts to numbers": {"reference": {"type": "long"}},
    "a conversion that rounds": {"total": {"type": "integer"}},
}


def _table(size):
    rows = (
        f"{at},Customer {at * 7919 % 200_003},{at * 31 % 5_003 / 4},{('open', 'paid', 'sent')[at % 3]},"
        f"2026-{at % 12 + 1:02}-{at % 28 + 1:02},{at + 10**6}\n"
        for at in range(size)
    )
    return "id,customer,total,status,placed,reference\n" + "".join(rows)


async def objects(rig, size):
    await rig.start()
    table, options = _table(size), {"name": "order", "file": "a.csv", "key": "id", "column": "reference:string"}
    with rig.timed("Import {} objects, and index them"):
        (await rig.api.post("/object-imports", params=options, content=table)).raise_for_status()
    await rig.rest("POST", "/objects/order/query", {"limit": 1})
    for what, query in _QUERIES.items():
        with rig.timed(what):
            body = query | {"limit": 25, "offset": query.get("offset", 0) % size}
            assert (await rig.rest("POST", "/objects/order/query", body)).json()["objects"]
    page = await rig.studio()
    with rig.timed("Open {} objects in the Studio"):
        await page.goto(f"{rig.url}/#/objects/order/objects")
        await shown(page, "tbody", "Customer 7919")
    await page.close()
    with rig.timed("Export {} objects as CSV"):
        assert (await rig.rest("GET", "/object-exports/order")).text.count("\n") == size + 1
    stored = (await rig.rest("GET", _TYPE)).json()
    published = stored["draft"]
    for what, changes in _CHANGES.items():
        properties = [each | changes.get(each["name"], {}) for each in published["properties"]]
        saved = {"revision": stored["revision"], "draft": published | {"properties": properties}}
        stored = (await rig.rest("PUT", _TYPE, saved)).json()
        with rig.timed(f"Preview {what} in {{}} objects"):
            assert (await rig.rest("GET", f"{_TYPE}/effects")).json()
    with rig.timed("Publish that conversion of {} objects"):
        await rig.rest("POST", f"{_TYPE}/publish?confirm=true", {"revision": stored["revision"]})


async def objects_on_postgres(rig, size):
    with patch.dict(rig.stage.env, TABWIRE_DATABASE_URL=rig.stage.enter_context(Postgres()).new_database()):
        await objects(rig, size)
