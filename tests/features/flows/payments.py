"""A shop that refunds orders through a payment API."""

from tests.core.auth.test_sign_in import token
from tests.features.objects.shop import action, apply, execute, function
from tests.features.plugins.apis import plugin
from tests.hubs import eventually

OPEN = {"roles": ["everyone"]}
ONE_ORDER = {"name": "order", "type": "object", "of": "order"}
ORDER = {
    "kind": "object_type",
    "name": "order",
    "key": "id",
    "properties": [{"name": "id"}, {"name": "status"}, {"name": "account"}],
    "initial": [{"id": id, "status": "paid", "account": f"IBAN-{id}"} for id in "AB"],
    **OPEN,
}
MARK_REFUNDED = action(
    "mark_refunded",
    [ONE_ORDER],
    {"do": "change", "type": "order", "object": "{{ order }}", "values": {"status": "refunded"}},
    requires=[{"when": "order.status == 'paid'", "message": "Only a paid order can be refunded."}],
    **OPEN,
)
READ = execute("found", "objects:order/get", key="A")
MARK = apply("mark", "mark_refunded", order="A")
PAY = execute("pay", "plugin:shop/pay", account="IBAN-A")


def user(name="ada", **claims):
    """A signed-in user's token. They have no tenant, so their orders are the ones that the owner sees."""
    return token(name, tenant=None, **claims)


def shop(api):
    account = [{"name": "account", "required": True}]
    pay = {"name": "pay", "description": "Pay.", "endpoint": "/pay", "http_method": "POST", "parameters": account}
    return [ORDER, MARK_REFUNDED, plugin(pay, base_url=api.url)]


def refund(*blocks, name="f", **more):
    return function(*blocks, name=name, **{"result": True} | OPEN | more)


def status_of(hub, key="A"):
    return hub.api.get(f"/objects/order/{key}").json()["status"]


def cards(client, count=1):
    return eventually(lambda: len(found := client.get("/inbox").json()) == count and found)


def decide(client, card, action="approve"):
    decision = {"interrupt": card["call"]["interrupt"]["id"], "action": action}
    client.post(f"/conversations/{card['conversation']}/decisions", json=[decision]).raise_for_status()


def ended(client, id):
    return client.get(f"/runs/{id}", params={"wait": 60}).json()
