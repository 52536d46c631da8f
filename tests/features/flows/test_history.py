"""Past and waiting runs, trying an action by itself, and what a real run may reuse."""

import pytest

from tests.core.auth.test_sign_in import SECRET, token
from tests.features.objects.shop import RESTOCK, SHOP, apply, execute, function, run, stock
from tests.hubs import eventually
from tests.pages import ORIGIN
from tests.provider import call

BY = [{"name": "by", "type": "integer"}]
MORE = function(apply("a", "restock", item="A", by="{{ by }}"), name="more", inputs=BY, result="{{ a.object.stock }}")
ASKS = function(apply("a", "restock", item="A", by=1) | {"approval": True}, name="asks")
OUTER = function(execute("inner", "function:more", by=1), name="outer")
PLAIN = function(name="plain", result="Hello", roles=["everyone"])
CHAIN = {
    "kind": "chain",
    "name": "c",
    "steps": [
        {"name": "add", "tool": "action:restock", "arguments": {"item": "A", "by": 100}},
        {"name": "read", "tool": "objects:item/get", "arguments": {"key": "A"}},
        {"name": "copy", "tool": "action:restock", "arguments": {"item": "C", "by": "{{ read.stock }}"}},
    ],
}
CLERK = {"name": "clerk", "usage": {"origins": [ORIGIN]}, "bindings": [{"tool": "function:plain", "approval": False}]}


@pytest.fixture
def hub(start_hub):
    return start_hub(
        jwt={"secret": SECRET, "issuer": "host"},
        allow_origin=[ORIGIN],
        load=[*SHOP, MORE, ASKS, OUTER, PLAIN, CHAIN, CLERK],
    )


def listed(hub, client=None, **filters):
    page = (client or hub.api).get("/runs", params=filters).json()
    return [(row["flow"], row["status"]) for row in page["rows"]]


def test_runs_are_listed_with_their_steps_until_they_expire(any_database, hub):
    done = run(hub, "more", input={"by": 2})["id"]
    failed = run(hub, "more", input={"by": -99}, test=True)["id"]
    run(hub, "outer")
    waiting = run(hub, "asks", wait=0)["id"]
    eventually(lambda: listed(hub, status="waiting"))
    hub.restart()
    everything = [("function:asks", "waiting"), ("function:outer", "done")]
    assert listed(hub) == [*everything, ("function:more", "failed"), ("function:more", "done")]
    assert listed(hub, flow="function:more", test=False) == listed(hub, search="MORE own", status="done")
    assert listed(hub, search="%") == listed(hub, until=1) == []
    first = hub.api.get("/runs?limit=2").json()
    assert [row["id"] for row in hub.api.get("/runs", params={"cursor": first["older"]}).json()["rows"]] == [
        failed,
        done,
    ]

    detail = hub.api.get(f"/runs/{done}/steps").json()
    assert (detail["input"], detail["report"]["output"], detail["may_stop"]) == ({"by": 2}, 7, False)
    assert [(block["name"], block["input"]) for block in detail["report"]["blocks"]] == [("a", {"item": "A", "by": 2})]
    assert "not that much in stock" in hub.api.get(f"/runs/{failed}/steps").json()["report"]["error"]
    assert hub.api.get(f"/runs/{waiting}/steps").json()["may_stop"]
    hub.api.post(f"/runs/{waiting}/stop").raise_for_status()
    eventually(lambda: listed(hub, status="stopped") == [("function:asks", "stopped")])

    hub.advance(hours=25, sweep=False)
    assert (listed(hub), hub.api.get(f"/runs/{done}/steps").status_code) == ([], 404)


def test_a_run_from_a_chat_is_listed_for_its_tenants_authors_and_goes_with_the_chat(hub, provider, open_tab):
    provider.script(call("plain"), "Done.")
    (chat := open_tab(hub, token=token()).chat("clerk")).say()
    own, other = (hub.client(token("bo", roles=["tabwire:author"], tenant=each)) for each in ("acme", "other"))
    [row] = own.get("/runs").json()["rows"]
    assert (row["bot"], own.get(f"/runs/{row['id']}/steps").json()["report"]["output"]) == ("clerk", "Hello")
    assert (listed(hub, other), other.get(f"/runs/{row['id']}/steps").status_code) == ([], 404)
    chat.request("delete")
    assert listed(hub) == []


def test_an_action_can_be_tried_without_a_bot_even_as_a_draft(hub):
    draft = RESTOCK | {
        "name": "double",
        "edits": [RESTOCK["edits"][0] | {"values": {"stock": "{{ item.stock * by }}"}}],
    }
    hub.api.post("/definitions/action", json=draft).raise_for_status()
    input = {"item": "A", "by": 2}
    [edit] = run(hub, "action:double", input=input, draft=True, test=True)["edits"]
    assert (edit["before"]["stock"], edit["after"]["stock"], stock(hub)["A"]) == (5, 10, 5)
    assert "not that much" in run(hub, "action:double", input=input | {"by": -9}, draft=True)["error"]
    assert run(hub, "action:double", input=input, draft=True)["status"] == "done"
    assert run(hub, "action:restock", input=input)["output"]["object"]["stock"] == 12
    assert hub.client(hub.token("call")).post("/run/action:restock", json={"input": input}).status_code == 403


def test_a_real_run_from_step_3_reuses_only_real_outputs(hub):
    trial = run(hub, "c", test=True)["id"]
    assert run(hub, "c", start=3, reuse=trial, test=True)["edits"][0]["after"]["stock"] == 105
    refused = hub.api.post("/run/c", json={"start": 3, "reuse": trial})
    assert (refused.json()["key"], stock(hub)["C"]) == ("flows.needs_real_step", 0)
    real = run(hub, "c", step=2)["id"]
    run(hub, "c", start=3, reuse=real)
    assert stock(hub)["C"] == 5
