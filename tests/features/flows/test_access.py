"""Who may run and read what."""

from tests.features.flows.payments import MARK, ORDER, PAY, READ, cards, decide, refund, user
from tests.features.objects.shop import execute, run
from tests.features.plugins.apis import publish
from tests.hubs import eventually
from tests.pages import ORIGIN

SECRET_READ = execute("all", "objects:order/query", where=[{"property": "account", "value": "IBAN-B"}])
PUBLISHED = {"usage": {"origins": [ORIGIN]}}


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
    assert answers(hub.client(customer)) == answers(hub.client(user(roles=["everyone"]))) == {403}
    assert answers(hub.api) == answers(hub.client(hub.token("call"))) == {200}
    publish(hub, ORDER | {"roles": ["everyone", "staff"]})
    assert (answers(hub.client(customer)), answers(hub.client(user(roles=["staff"])))) == ({403}, {200})


def test_a_macro_is_its_owners(start_shop, customer):
    hub = start_shop()
    ada = hub.client(customer)
    chat = ada.post("/conversations", json={}).json()["conversation"]["id"]
    owner = hub.run(lambda inner: inner.conversations.get(chat)).header.user
    steps = [{"name": "sum", "tool": "calculator:calculate", "arguments": {"expression": "4711"}}]
    publish(hub, {"kind": "chain", "name": "mine", "steps": steps, "macro": {"user": owner}})
    assert run(hub, "mine", client=ada)["output"]["text"] == "4711"
    for other in (hub.token("call"), hub.token("call", "chat", "approve"), user("bob")):
        assert hub.client(other).post("/run/mine").status_code == 404


def test_a_run_shows_its_output_alone_unless_the_reader_is_an_author(start_shop, open_tab, customer):
    hub = start_shop(refund(SECRET_READ, MARK, PAY | {"approval": False}), allow_origin=[ORIGIN])
    client = hub.client(customer)
    report = run(hub, client=client)
    assert (report["output"], report["blocks"]) == (True, [])
    followed = open_tab(hub, token=customer).chat(conversation=report["id"])
    eventually(lambda: followed.statuses == ["ok"] * 3)
    assert "IBAN" not in str([report, client.get(f"/conversations/{report['id']}").text, followed.events()])
    assert "IBAN-B" in hub.api.get("/activity").text
    assert "IBAN-B" in str(run(hub, test=True)["blocks"])


def test_a_chat_is_shown_only_the_cards_that_are_its_own(start_shop, open_tab, customer):
    staffs = PAY | {"name": "large", "arguments": {"account": "IBAN-B"}, "approver": "staff"}
    desk = {"name": "desk", "bindings": [{"tool": "function:f"}], **PUBLISHED}
    hub = start_shop(refund(SECRET_READ, PAY, staffs), desk, allow_origin=[ORIGIN])
    chat = open_tab(hub, token=customer).chat("desk")
    chat.request("run_offer", id="1", alias="f", arguments={})
    assert chat.card()["arguments"] == {"account": "IBAN-A"}
    chat.approve()
    staff = hub.client(user("sam", roles=["staff"]))
    [card] = cards(staff)
    assert card["call"]["arguments"] == {"account": "IBAN-B"}
    decide(staff, card)
    assert chat.ended()["status"] == "done"
    assert "IBAN-B" not in str(chat.events())


def test_a_large_result_cannot_be_read_by_its_handle(start_shop, bank, customer):
    hub = start_shop(refund(PAY | {"approval": False}))
    bank.answer = lambda seen: {"rows": ["IBAN"] * 20_000}
    client = hub.client(customer)
    id = run(hub, client=client)["id"]
    handle = hub.api.get("/activity").json()["rows"][0]["call"]["result_handle"]
    assert handle not in client.get(f"/conversations/{id}").text
    for path in (handle, f"{handle}/rows/0"):
        assert client.get(f"/conversations/{id}/handles/{path}").status_code == 404


def test_an_error_quotes_no_value_and_keeps_a_requirements_message(start_shop, bank, open_tab, customer):
    inner = refund(PAY | {"approval": False}, name="inner")
    twice = refund(MARK, MARK | {"name": "again"}, name="twice")
    desk = {"name": "desk", "bindings": [{"tool": "function:f", "approval": False}], **PUBLISHED}
    hub = start_shop(inner, refund(execute("i", "function:inner")), twice, desk, allow_origin=[ORIGIN])
    bank.answer = lambda seen: (400, {"error": "IBAN-A is closed"})
    client = hub.client(customer)
    assert "IBAN-A is closed" in run(hub)["error"]
    report = run(hub, client=client)
    assert report["error"] == "i: pay: It failed. The function's authors can see why."
    chat = open_tab(hub, token=customer).chat("desk")
    chat.request("run_offer", id="1", alias="f", arguments={})
    chat.ended()
    assert "IBAN" not in str([chat.events(), client.get(f"/conversations/{report['id']}").text])
    assert run(hub, "twice", client=client)["error"] == "again: Only a paid order can be refunded."
