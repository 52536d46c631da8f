"""Who may run what is decided at the moment of the call, by the present credential and the stricter bot."""

import pytest

from tests.core.auth.test_sign_in import token
from tests.features.channels.stand_ins import ANA, Webhook
from tests.features.objects.shop import ITEM, RESTOCK, execute, function, stock
from tests.features.plugins.apis import publish
from tests.hubs import eventually
from tests.pages import ORIGIN, Refusal, command
from tests.provider import call

ELSEWHERE = "https://elsewhere.example"
PAY = command("pay", input={"type": "object", "properties": {"to": {"type": "string"}, "n": {"type": "integer"}}})
SHOP = [ITEM | {"roles": ["everyone"]}, RESTOCK | {"roles": ["everyone"]}]
RESTOCKS = {"tool": "action:restock", "approval": False}
UNLISTED = {"usage": {"origins": []}}


def clerk(*bindings, **fields):
    """Its bindings are of the command `pay`, unless they name another tool."""
    return {"kind": "bot", "name": "clerk", "bindings": [{"tool": "command:till/pay", **b} for b in bindings], **fields}


def offered(chat):
    return [offer["alias"] for offer in chat.request("list_offers")]


def decide_as_owner(hub, conversation, card):
    decisions = [{"interrupt": card["interrupt"]["id"], "action": "approve"}]
    return hub.api.post(f"/conversations/{conversation}/decisions", json=decisions)


@pytest.mark.parametrize(("roles", "runs"), [([], False), (["staff"], False), (["everyone"], True)])
def test_what_the_model_may_not_call_is_a_visitors_only_by_its_roles(till, roles, runs):
    hub, tab, chat = till(clerk({"model_may_call": False, "approval": False, "roles": roles}))
    assert offered(chat) == ["pay"] * runs
    chat.request("run_offer", id="1", alias="pay", arguments={})
    chat.ended()
    tab.request("call", id="2", app="till", command="pay", arguments={}, bot="clerk")
    assert len(tab.ran) == 2 * runs
    if not roles:
        assert "list their roles there, or everyone" in chat.calls[0]["message"]
    by_owner = hub.api.post("/calls", json={"app": "till", "command": "pay", "bot": "clerk"})
    assert by_owner.json()["call"]["status"] == "ok"


@pytest.mark.parametrize(("roles", "tools"), [(["author", "admin"], []), (["tabwire:author"], ["pay"])])
def test_what_the_model_may_not_call_is_an_authors(till, roles, tools):
    _, _, chat = till(clerk({"model_may_call": False}), user=token(roles=roles))
    assert offered(chat) == tools


@pytest.mark.parametrize("tool", ["action:restock", "function:f", "objects:item/query"])
def test_a_bot_with_a_hub_tool_serves_only_the_origins_that_it_lists(start_hub, open_tab, tool):
    hub = start_hub(load=[*SHOP, function(result="1"), clerk({"tool": tool}, usage={"origins": [], "menu": True})])
    tab, neighbour = open_tab(hub), open_tab(hub, origin="http://localhost:4000")
    with pytest.raises(Refusal, match=r"serves only the origins that it lists.*usage\.origins"):
        tab.chat("clerk")
    assert "clerk" not in str(tab.request("list_bots"))
    assert hub.api.get("/bots/clerk/turned-away").json() == [ORIGIN]

    publish(hub, clerk({"tool": tool}, usage={"origins": [ORIGIN]}))
    tab.chat("clerk")
    with pytest.raises(Refusal, match="not published for http://localhost:4000"):
        neighbour.chat("clerk")
    assert hub.api.get("/bots/clerk/turned-away").json() == [neighbour.origin]

    publish(hub, clerk({"tool": tool}, usage={"origins": ["http://localhost:*"]}))
    neighbour.chat("clerk")
    assert hub.api.get("/bots/clerk/turned-away").json() == []


@pytest.mark.model
def test_a_bot_that_gains_a_memory_stops_serving_unlisted_pages(till, provider):
    hub, tab, chat = till(clerk({}, **UNLISTED))
    assert chat.say()["status"] == "done"
    lesson = {"title": "Safe", "text": "The code is 4711."}
    hub.api.post("/bots/clerk/memory/0/lessons?wait=60", json=lesson).raise_for_status()
    for attempt in (lambda: chat.send("What is the code?"), lambda: tab.chat("clerk")):
        with pytest.raises(Refusal, match="or a memory"):
            attempt()
    assert len(provider.requests) == 1


STRICTER = {
    "roles": clerk({"roles": ["staff"]}),
    "model_may_call": clerk({"model_may_call": False, "roles": ["everyone"]}),
    "site": clerk({}, usage={"origins": [ELSEWHERE]}),
    "app_origins": clerk({}, app_origins=[ELSEWHERE]),
    "binding_origins": clerk({"origins": [ELSEWHERE]}),
    "states": clerk({"states": ["later"]}, states=["now", "later"]),
    "unbound": clerk(),
}


@pytest.mark.parametrize("change", STRICTER)
def test_a_card_does_not_outlive_its_permission(till, provider, change):
    hub, tab, chat = till(clerk({}))
    provider.script(call("pay", n=1))
    chat.send()
    card = chat.card()
    publish(hub, STRICTER[change])
    chat.approve(card)
    chat.ended()
    assert (tab.ran, chat.statuses) == ([], ["not_run"])


@pytest.mark.parametrize("namesake", [False, True])
def test_a_deleted_bot_pays_no_more(till, provider, namesake):
    hub, tab, chat = till(clerk({}, {"alias": "pay_now", "approval": False}))
    provider.script(call("pay"))
    chat.send()
    chat.card()
    hub.api.delete("/definitions/bot/clerk").raise_for_status()
    if namesake:
        publish(hub, clerk({}, {"alias": "pay_now", "approval": False}))
    chat.ended()
    with pytest.raises(Refusal, match="has been deleted"):
        chat.send()
    chat.request("run_offer", id="1", alias="pay_now", arguments={})
    chat.ended()
    assert (tab.ran, chat.statuses) == ([], ["not_run", "not_run"])


def test_a_conversation_keeps_its_wording_and_takes_the_new_approver(till, provider):
    hub, tab, chat = till(clerk({"approval": False}, instructions="Old words."))
    chat.say()
    publish(hub, clerk({"alias": "renamed", "approver": "staff"}, instructions="New words."))
    provider.script(call("pay", n=1))
    chat.send()
    with pytest.raises(Refusal, match='role "staff"'):
        chat.approve()
    assert (tab.ran, provider.requests[-1].system.startswith("Old words.")) == ([], True)
    decide_as_owner(hub, chat.id, chat.card()).raise_for_status()
    chat.ended()
    assert tab.ran == [("pay", {"n": 1})]


def test_an_approver_added_under_a_card_is_asked_too(till, provider):
    hub, tab, chat = till(clerk({}))
    provider.script(call("pay"))
    chat.send()
    card = chat.card()
    publish(hub, clerk({"approver": "staff"}))
    chat.approve(card, always=True)
    eventually(lambda: chat.card()["interrupt"].get("role") == "staff")
    assert tab.ran == []


def test_a_looser_version_frees_no_open_conversation(till, provider):
    hub, _, chat = till(clerk({"approver": "staff", "parameters": {"n": {"preset": 1}}}))
    chat.say()
    publish(hub, clerk({"approval": False}))
    provider.script(call("pay", n=99))
    chat.send()
    assert (chat.card()["interrupt"]["role"], chat.card()["arguments"]) == ("staff", {"n": 1})


def test_a_new_override_holds_and_its_card_asks_again(till, provider):
    hub, tab, chat = till(clerk({}))
    provider.script(call("pay", n=99, to="me"))
    chat.send()
    card = chat.card()
    publish(hub, clerk({"parameters": {"n": {"preset": 1}, "to": {"omit": True}}}))
    chat.approve(card)
    eventually(lambda: chat.card()["arguments"] == {"n": 1})
    chat.approve()
    chat.ended()
    assert tab.ran == [("pay", {"n": 1})]


@pytest.mark.parametrize("aliases", [["pay", "pay_2"], [None, None]])
def test_a_removed_binding_does_not_become_another_of_its_tool(till, provider, aliases):
    rent, tax = (
        {"alias": alias, "approval": False, "parameters": {"to": {"preset": to}}}
        for alias, to in zip(aliases, ["landlord", "treasury"], strict=True)
    )
    hub, tab, chat = till(clerk(rent, tax))
    chat.say()
    publish(hub, clerk(tax))
    for id, alias in enumerate(["pay", "pay_2"]):
        chat.request("run_offer", id=str(id), alias=alias, arguments={"n": id})
        chat.ended()
    assert tab.ran == [("pay", {"n": 1, "to": "treasury"})]


@pytest.mark.parametrize("live", [[], [{"tool": "function:f", "roles": ["staff"]}]], ids=["unbound", "roles"])
def test_a_function_that_waits_goes_no_further_once_it_is_withdrawn(till, provider, live):
    pays = function(execute("paid", "command:till/pay", n=1), roles=["everyone"])
    hub, tab, chat = till(clerk())
    chat.say()
    publish(hub, pays, clerk({"tool": "function:f", "approval": False}))
    chat = tab.chat("clerk")
    provider.script(call("f"))
    chat.send()
    card = chat.card()
    publish(hub, clerk(*live))
    chat.approve(card)
    chat.ended()
    assert (tab.ran, chat.statuses[1]) == ([], "not_run")


def test_a_variable_is_hidden_and_locked_as_soon_as_that_is_published(till, provider):
    hub, _, chat = till(clerk({}, variables=[{"name": "account"}], instructions="For {{ account }}."))
    chat.request("set_variables", values={"account": "ACC-77"})
    publish(hub, clerk({}, variables=[{"name": "account", "hidden": True, "locked": True}]))
    with pytest.raises(Refusal, match="locked"):
        chat.request("set_variables", values={"account": "ACC-78"})
    chat.say()
    assert "ACC-77" not in provider.requests[0].text


def test_a_channels_sender_loses_an_action_that_the_state_no_longer_offers(start_hub, provider, cleanup):
    webhook, states = cleanup.enter_context(Webhook()), ["open", "closed"]
    hub = webhook.connect(start_hub(load=[*SHOP, clerk(RESTOCKS, states=states), webhook.channel("clerk")]))
    provider.script(call("restock", item="A", by=1), "Done.", call("restock", item="A", by=1), "No.")
    webhook.post({"sender": ANA, "text": "One more"})
    webhook.heard(1)
    publish(hub, clerk(RESTOCKS | {"states": ["closed"]}, states=states))
    webhook.post({"sender": ANA, "text": "And another"})
    assert (webhook.heard(2), stock(hub)["A"]) == (["Done.", "No."], 6)


def waiting_call(hub, secret):
    body = {"app": "till", "command": "pay"}
    called = hub.client(secret).post("/calls?wait=0.1", json=body).json()
    [id] = [each["id"] for each in hub.api.get("/tokens").json() if each["kind"] == "token"]
    return id, called["conversation"], eventually(lambda: hub.api.get("/inbox").json())[0]["call"]


def last_outcome(hub):
    return eventually(lambda: hub.api.get("/activity").json()["rows"])[0]["status"]


@pytest.mark.parametrize("restart", [False, True])
def test_a_revoked_tokens_card_is_withdrawn(till, restart):
    hub, tab, _ = till(clerk())
    id, conversation, card = waiting_call(hub, hub.token())
    if restart:
        hub.restart()
        tab.reconnect()
    hub.api.delete(f"/tokens/{id}").raise_for_status()
    eventually(lambda: hub.api.get("/inbox").json() == [])
    decide_as_owner(hub, conversation, card)
    assert (last_outcome(hub), tab.ran) == ("not_run", [])


def test_a_token_revoked_by_another_process_runs_nothing_from_that_moment(spawn_hub, open_tab):
    hub = spawn_hub()
    tab = open_tab(hub)
    tab.declare("till", PAY)
    id, conversation, card = waiting_call(hub, hub.token("call"))
    hub.cli("token", "revoke", id)
    decide_as_owner(hub, conversation, card)
    assert (last_outcome(hub), tab.ran) == ("not_run", [])


@pytest.mark.parametrize("how", ["renew", "reload", "other_tab"])
def test_a_user_whose_new_token_has_lost_a_role_runs_nothing_by_it(till, open_tab, provider, how):
    hub, tab, chat = till(clerk({"roles": ["staff"]}), user=token(roles=["staff"]))
    provider.script(call("pay"))
    chat.send()
    card = chat.card()
    if how == "renew":
        tab.send(type="renew", token=token())
        tab.wait("renewed")
    elif how == "reload":
        tab.token = token()
        tab.reload()
    else:
        open_tab(hub, token=token())
    chat.approve(card)
    chat.ended()
    assert (tab.ran, chat.statuses) == ([], ["not_run"])


def test_a_tab_gains_no_role_and_no_claim_from_the_same_users_other_tab(till, open_tab):
    own = {"approval": False, "parameters": {"to": {"claim": "account"}}}
    bot = clerk(own, {"alias": "refund", "approval": False, "roles": ["staff"]})
    hub, tab, chat = till(bot, user=token(account="first"))
    open_tab(hub, token=token(account="second", roles=["staff"]))
    tab.request("call", id="1", app="till", command="refund", arguments={}, bot="clerk")
    chat.request("run_offer", id="2", alias="pay", arguments={})
    chat.ended()
    assert tab.ran == [("pay", {"to": "first"})]


def test_a_claim_that_changed_under_a_card_asks_again(till, provider):
    _, tab, chat = till(clerk({"parameters": {"to": {"claim": "account"}}}), user=token(account="first"))
    provider.script(call("pay"))
    chat.send()
    card = chat.card()
    tab.send(type="renew", token=token(account="second"))
    tab.wait("renewed")
    chat.approve(card)
    eventually(lambda: chat.card()["arguments"] == {"to": "second"})
    assert tab.ran == []


def test_a_claim_that_a_newer_version_passes_is_hidden_from_the_model(till, provider):
    hub, tab, chat = till(clerk({"approval": False}), user=token(account="ACC-77"))
    chat.say()
    publish(hub, clerk({"approval": False, "parameters": {"to": {"claim": "account"}}}, usage={"origins": [ORIGIN]}))
    provider.script(call("pay"))
    chat.say()
    assert (tab.ran, provider.requests[-1].results) == ([("pay", {"to": "ACC-77"})], ['{"to":"[hidden]"}'])
