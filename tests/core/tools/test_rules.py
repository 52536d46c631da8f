"""`ask_when` and `refuse_when` hold for every kind of tool and caller, and fail closed."""

import pytest

from tabwire.core.definitions.yaml_text import read_yaml
from tests.core.auth.test_sign_in import token
from tests.core.tools.test_authority import SHOP, clerk, decide_as_owner
from tests.features.plugins.apis import Api, plugin, publish
from tests.hubs import eventually
from tests.manual import example
from tests.pages import command
from tests.provider import call

OVER_100 = "arguments.n > 100"


def ask(chat, provider, name="pay", **arguments):
    """The model makes one call. This gives it as it stands once it waits or its turn has ended."""
    before = len(chat.calls)
    provider.script(call(name, **arguments), "Done.")
    chat.send()
    eventually(lambda: len(chat.calls) > before)
    eventually(lambda: "waiting" in chat.statuses or len(chat.events("run_started")) == len(chat.events("run_ended")))
    return chat.calls[-1]


def test_it_asks_only_when_its_rule_is_true_and_activity_names_the_rule(till, provider):
    hub, tab, chat = till(clerk({"ask_when": OVER_100}))
    assert ask(chat, provider, n=100)["status"] == "ok"
    assert ask(chat, provider, n=101)["interrupt"]["rule"] == {"text": OVER_100}
    chat.approve()
    chat.ended()
    assert [given["n"] for _, given in tab.ran] == [100, 101]
    hub.advance(hours=24 * 8)
    rows = hub.api.get("/activity").json()["rows"]
    assert [(row["rule"], row["call"]) for row in rows] == [(None, None), (f"ask_when: {OVER_100}", None)]


@pytest.mark.parametrize("rule", ["arguments.amount > 100", "limit < 5", "arguments.to > 100", "user.plan == 'free'"])
def test_a_rule_that_cannot_be_judged_asks_or_refuses(till, provider, rule):
    _, tab, chat = till(clerk({"ask_when": rule}, {"alias": "strict", "refuse_when": rule, "approval": False}))
    assert "could not be judged" in ask(chat, provider, "strict", to="500")["message"]
    assert ask(chat, provider, to="500")["interrupt"]["rule"]["problem"]
    assert (chat.statuses, tab.ran) == (["not_run", "waiting"], [])


def test_a_rule_sees_the_call_as_it_would_run(till, provider):
    _, tab, chat = till(clerk({"refuse_when": OVER_100}, {"alias": "big", "ask_when": OVER_100} | preset(n=500)))
    ask(chat, provider, n=1)
    chat.approve(arguments={"n": 101})
    chat.ended()
    assert ask(chat, provider, "big", n=1)["interrupt"]["rule"] == {"text": OVER_100}
    assert (chat.statuses, tab.ran) == (["not_run", "waiting"], [])


def preset(**values):
    return {"parameters": {name: {"preset": value} for name, value in values.items()}}


def test_a_rule_reads_the_user(till, provider):
    rule = "'staff' not in user.roles and arguments.n > user.claims.limit"
    _, _, chat = till(clerk({"ask_when": rule}), user=token(limit=50))
    assert [ask(chat, provider, n=n)["status"] for n in (50, 51)] == ["ok", "waiting"]


def test_a_rule_reads_variables_and_app_state(till, provider):
    variables = [{"name": "limit", "default": "10"}, {"name": "mode", "app": "till", "key": "mode"}]
    rule = "arguments.n > limit | float or mode == 'live' or app.state.frozen"
    _, tab, chat = till(clerk({"refuse_when": rule, "approval": False}, variables=variables))
    assert "mode is undefined" in ask(chat, provider, n=1)["message"]
    tab.publish("till", mode="test", frozen=False)
    assert [ask(chat, provider, n=n)["status"] for n in (10, 11)] == ["ok", "not_run"]
    chat.request("set_variables", values={"limit": "20"})
    assert ask(chat, provider, n=11)["status"] == "ok"
    tab.publish("till", frozen=True)
    assert ask(chat, provider, n=1)["status"] == "not_run"


def test_a_rule_waits_for_the_earlier_calls_that_may_change_what_it_reads(till, provider):
    _, tab, chat = till(clerk({"tool": "command:till/open"}, {"refuse_when": "not app.state.open"}))
    tab.declare("till", command("pay"), command("open", lambda _: tab.publish("till", open=True)), state={"open": 0})
    provider.script([call("open"), call("pay")])
    chat.send()
    chat.approve()
    eventually(lambda: chat.statuses == ["ok", "waiting"])


def test_an_approver_is_asked_only_when_the_rule_is_true_and_an_edit_cannot_slip_past(till, provider):
    hub, tab, chat = till(clerk({"ask_when": OVER_100, "approver": "boss"}))
    assert ask(chat, provider, n=1)["status"] == "ok"
    tab.declare("till", command("pay", always_ask=True))
    assert "role" not in ask(chat, provider, n=2)["interrupt"]
    chat.approve(arguments={"n": 500})
    eventually(lambda: chat.calls[-1].get("interrupt", {}).get("role") == "boss")
    decide_as_owner(hub, chat.id, chat.card())
    chat.ended()
    assert [given["n"] for _, given in tab.ran] == [1, 500]


@pytest.mark.parametrize("field", ["ask_when", "refuse_when"])
@pytest.mark.parametrize("tightened", [True, False])
def test_the_stricter_of_the_pinned_and_the_live_rule_holds(till, provider, field, tightened):
    pinned, live = (clerk({field: f"arguments.n > {n}", "approval": False}) for n in (100, 10)[:: tightened or -1])
    hub, tab, chat = till(pinned)
    assert ask(chat, provider, n=5)["status"] == "ok"
    publish(hub, live)
    assert ask(chat, provider, n=50)["status"] == ("waiting" if field == "ask_when" else "not_run")
    assert len(tab.ran) == 1


def test_a_new_rule_does_not_spare_an_open_conversation_its_cards(till, provider):
    hub, _, chat = till(clerk({}))
    chat.say()
    publish(hub, clerk({"ask_when": OVER_100}))
    assert ask(chat, provider, n=1)["status"] == "waiting"


def test_rules_hold_for_a_button_a_form_and_a_token(till):
    hub, tab, chat = till(clerk({"ask_when": OVER_100, "refuse_when": "arguments.n > 1000"}))

    def by_token(n):
        body = {"app": "till", "command": "pay", "bot": "clerk", "arguments": {"n": n}}
        return script.post("/calls", json=body, params={"wait": 0 if n == 500 else 30}).json()["call"]["status"]

    def by_button(n):
        return tab.begin("call", id=f"b{n}", app="till", command="pay", arguments={"n": n}, bot="clerk")

    script = hub.client(hub.token("call"))
    assert [by_token(n) for n in (1, 5000)] == [by_button(n)()["status"] for n in (1, 5000)] == ["ok", "not_run"]
    assert {row["rule"][:8] for row in hub.api.get("/activity").json()["rows"]} == {"ask_when", "refuse_w"}
    by_token(500), by_button(500)
    tab.request("discover")
    eventually(lambda: len(tab.frames["inbox"][-1]["cards"]) == 2)
    for n in (1, 5000, 500):
        chat.request("run_offer", id=f"f{n}", alias="pay", arguments={"n": n})
    eventually(lambda: chat.statuses == ["ok", "not_run", "waiting"])
    assert [given["n"] for _, given in tab.ran] == [1, 1, 1]


def test_a_rule_sees_the_defaults_that_only_the_page_knows(till):
    _, tab, _ = till(clerk({"refuse_when": "arguments.n | default(0) > 100", "approval": False}))
    tab.declare("till", command("pay", prepares=True))
    outcome = tab.begin("call", id="1", app="till", command="pay", arguments={}, bot="clerk")
    for arguments in ({}, {"n": 500}):
        asked = tab.wait("prepare", arguments=arguments)
        tab.send(type="prepared", call=asked["call"], ref=asked["ref"], parsed={"n": 500})
    assert (outcome()["status"], tab.ran) == ("not_run", [])


def test_rules_hold_for_a_plugin(till, provider):
    with Api() as api:
        method = {"name": "find", "endpoint": "/find", "parameters": [{"name": "n", "type": "integer"}]}
        shop = plugin(method | {"description": "Finds."}, base_url=api.url)
        _, _, chat = till(shop, clerk({"tool": "plugin:shop/find", "ask_when": OVER_100}))
        assert [ask(chat, provider, "find", n=n)["status"] for n in (1, 500)] == ["ok", "waiting"]
        assert len(api.seen) == 1


def test_rules_hold_for_the_hubs_own_tools(till, provider):
    sums = {"tool": "calculator:calculate", "ask_when": "'*' in arguments.expression"}
    _, _, chat = till(*SHOP, clerk(sums, {"tool": "action:restock", "refuse_when": "true"}))
    assert ask(chat, provider, "restock", item="nail", by=1)["rule"] == "refuse_when: true"
    assert [ask(chat, provider, "calculate", expression=e)["status"] for e in ("1+1", "1*1")] == ["ok", "waiting"]


def paying(kind, **terms):
    step = {"name": "paid", "tool": "command:till/pay", "arguments": {"n": "{{ amount }}"}, **terms}
    body = {"blocks": [step | {"block": "execute"}]} if kind == "function" else {"steps": [step]}
    return {"kind": kind, "name": "settle", "inputs": [{"name": "amount", "type": "integer"}], **body}


@pytest.mark.parametrize("kind", ["function", "chain"])
def test_a_step_has_rules_which_read_its_functions_variables(till, provider, kind):
    flow = paying(kind, ask_when=OVER_100, refuse_when="amount > 1000")
    _, tab, chat = till(flow, clerk({"tool": f"{kind}:settle"}))
    assert [ask(chat, provider, "settle", amount=n)["status"] for n in (1, 5000, 500)] == ["ok", "not_run", "waiting"]
    assert len(tab.ran) == 1


def test_a_step_obeys_a_rule_that_was_published_while_it_waited(till, provider):
    hub, tab, chat = till(paying("function"), clerk({"tool": "function:settle"}))
    ask(chat, provider, "settle", amount=500)
    publish(hub, paying("function", refuse_when=OVER_100))
    chat.approve()
    chat.ended()
    assert (chat.statuses[-1], tab.ran) == ("not_run", [])


def test_a_step_that_uses_a_bots_binding_obeys_both_and_cannot_shadow_the_bots_variables(till, provider):
    flow = paying("function", bot="clerk", refuse_when="amount == 7")
    pay = {"ask_when": "arguments.n > amount | float"}
    bot = clerk({"tool": "function:settle"}, pay, variables=[{"name": "amount", "default": "100"}])
    _, _, chat = till(bot, flow)
    assert [ask(chat, provider, "settle", amount=n)["status"] for n in (1, 7, 500)] == ["ok", "not_run", "waiting"]


@pytest.mark.parametrize(
    ("body", "path"),
    [
        (clerk({"ask_when": "arguments.n >"}), ["bindings", 0, "ask_when"]),
        (paying("function", refuse_when="amount | shout"), ["blocks", 0, "refuse_when"]),
        (paying("chain", ask_when="amount()"), ["steps", 0, "ask_when"]),
    ],
)
def test_a_faulty_rule_is_not_published(hub, body, path):
    entry = hub.api.post(f"/definitions/{body['kind']}", json=body).json()
    assert [fault["path"] for fault in entry["faults"]] == [path]
    url = f"/definitions/{body['kind']}/{body['name']}/publish"
    assert "rule" in hub.api.post(url, json={"revision": entry["revision"]}).json()["message"]


def test_the_manuals_example_does_what_it_says(till, provider):
    [document] = read_yaml("docs", example("docs/approvals.md", "yaml").encode())
    _, tab, chat = till(document.value | {"name": "clerk"})
    tab.declare("till", command("refund"))
    assert [ask(chat, provider, "refund", amount=n)["status"] for n in (100, 1000.01, 1000)] == [
        "ok",
        "not_run",
        "waiting",
    ]


def test_an_author_is_told_what_a_page_can_set_and_what_has_no_value(hub):
    variables = [{"name": "tier"}, {"name": "cap", "locked": True}, {"name": "mode", "app": "till", "key": "mode"}]
    rule = "[tier, cap, variables.mode, app.state.open, app.origin, arguments.to, arguments.n, arguments.m, cup]"
    asked = {"rule": rule, "overrides": {"to": {"variable": "tier"}}, "parameters": ["to", "n"]}
    assert hub.api.post("/tools/review-rule", json=asked | {"bot": clerk(variables=variables)}).json() == {
        "problem": None,
        "page_can_set": ["app.state.open", "arguments.to", "tier", "variables.mode"],
        "undefined": ["arguments.m", "cup"],
    }
