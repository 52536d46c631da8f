"""Who may run and read what."""

from tests.flows.payments import ORDER, READ, refund
from tests.hub.test_sign_in import token
from tests.objects.shop import run
from tests.plugins.apis import publish


def test_a_locked_variable_is_refused_as_in_a_chat(start_hub, provider):
    variables = [{"name": "tier", "locked": True}, {"name": "tone"}]
    hub = start_hub(load=[{"name": "desk", "usage": {"function": True}, "variables": variables}])
    chat = hub.api.post("/conversations", json={"bot": "desk"}).json()["conversation"]["id"]
    in_chat = hub.api.patch(f"/conversations/{chat}/variables", json={"tier": "gold"})
    by_name = hub.api.post("/run/desk", json={"input": {"user_input": "Hi", "tier": "gold"}})
    assert (by_name.status_code, by_name.json(), provider.requests) == (403, in_chat.json(), [])
    assert run(hub, "desk", input={"user_input": "Hi", "tone": "dry"})["status"] == "done"


def test_everyone_opens_a_type_to_tools_and_not_to_rest(start_shop, customer):
    hub = start_shop(refund(READ, result="{{ found.status }}"))

    def answers(client):
        return {client.get("/objects/order/A").status_code, client.post("/objects/order/query", json={}).status_code}

    assert run(hub, client=hub.client(customer))["output"] == "paid"
    assert answers(hub.client(customer)) == answers(hub.client(token(roles=["everyone"]))) == {403}
    assert answers(hub.api) == answers(hub.client(hub.token("call"))) == {200}
    publish(hub, ORDER | {"roles": ["everyone", "staff"]})
    assert (answers(hub.client(customer)), answers(hub.client(token(roles=["staff"])))) == ({403}, {200})


def test_a_macro_is_its_owners(start_shop, customer):
    hub = start_shop()
    ada = hub.client(customer)
    chat = ada.post("/conversations", json={}).json()["conversation"]["id"]
    user = hub.run(lambda inner: inner.conversations.get(chat)).header.user
    steps = [{"name": "sum", "tool": "calculator:calculate", "arguments": {"expression": "4711"}}]
    publish(hub, {"kind": "chain", "name": "mine", "steps": steps, "macro": {"user": user}})
    assert run(hub, "mine", client=ada)["output"]["text"] == "4711"
    for other in (hub.token("call"), hub.token("call", "chat", "approve"), token("bob")):
        assert hub.client(other).post("/run/mine").status_code == 404
