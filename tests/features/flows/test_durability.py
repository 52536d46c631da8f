"""Staged edits are all or nothing, exactly once, and never over someone else's."""

from sqlalchemy import select

from tabwire.features.objects.store import Objects
from tests.features.objects.shop import SHOP, apply, execute, function, run, stock
from tests.hubs import KINDS, eventually
from tests.pages import command
from tests.provider import call

UNTOUCHED = {"A": 5, "B": 10, "C": 0}
MORE = apply("more", "restock", item="A", by=1)
ASKS = apply("asks", "restock", item="B", by=1) | {"approval": True}


def decide(hub, action="approve"):
    [card] = eventually(lambda: hub.api.get("/inbox").json())
    decision = {"interrupt": card["call"]["interrupt"]["id"], "action": action}
    hub.api.post(f"/conversations/{card['conversation']}/decisions", json=[decision]).raise_for_status()
    return hub.api.get(f"/runs/{card['conversation']}", params={"wait": 60}).json()


def paused(hub):
    id = run(hub, wait=0)["id"]
    eventually(lambda: hub.api.get("/inbox").json())
    return id


def test_a_failure_a_rejection_or_stop_applies_nothing(start_hub):
    failing = function(MORE, apply("less", "restock", item="B", by=-11), name="failing")
    hub = start_hub(load=[*SHOP, failing, function(MORE, ASKS)])
    assert run(hub, "failing")["error"] == "less: There is not that much in stock."
    paused(hub)
    assert decide(hub, "reject")["error"] == "asks: It was rejected."
    id = paused(hub)
    hub.api.post(f"/runs/{id}/stop")
    assert hub.api.get(f"/runs/{id}", params={"wait": 60}).json()["status"] == "stopped"
    assert (stock(hub), hub.api.get("/inbox").json()) == (UNTOUCHED, [])


def test_a_run_goes_on_after_a_restart_with_the_versions_that_it_began_with(start_hub, provider):
    inner = function({"block": "llm", "name": "word", "prompt": "Go."}, MORE, ASKS, name="inner", result="{{ word }}")
    hub = start_hub(load=[*SHOP, inner, function(execute("e", "function:inner"))])
    paused(hub)
    assert stock(hub) == UNTOUCHED
    hub.restart()
    hub.run(
        lambda hub: hub.library.put([KINDS["function"].model_validate(function(name="inner", result="New"))], "Test")
    )
    assert decide(hub)["output"] == "Done."
    assert (stock(hub), len(provider.requests)) == ({"A": 6, "B": 11, "C": 0}, 1)


def test_a_crash_just_after_the_edits_are_applied_does_not_apply_them_again(start_hub, monkeypatch):
    chain = {
        "kind": "chain",
        "name": "direct",
        "steps": [{"name": "a", "tool": "action:restock", "arguments": MORE["arguments"]}],
    }
    hub = start_hub(load=[*SHOP, function(MORE), chain])
    real, crashes = Objects.apply, []

    async def apply_and_crash(self, tenant, edits, once, **more):
        await real(self, tenant, edits, once, **more)
        if once not in crashes:
            crashes.append(once)
            conversation = await hub.inner.conversations.get(once[1])
            hub.inner.engine.active(conversation)["run"].abandon()
            await hub.inner.database.scalar(select(1))

    monkeypatch.setattr(Objects, "apply", apply_and_crash)
    ids = []
    for name in ("f", "direct"):
        ids.append(run(hub, name, wait=0)["id"])
        eventually(lambda: len(crashes) == len(ids))
    hub.restart()
    assert [hub.api.get(f"/runs/{id}", params={"wait": 60}).json()["status"] for id in ids] == ["done", "done"]
    assert stock(hub)["A"] == 7


def test_a_change_to_what_it_edited_or_had_read_fails_the_run(start_hub):
    read_first = function(execute("b", "objects:item/get", key="B"), MORE, ASKS)
    hub = start_hub(load=[*SHOP, read_first])
    for sku in "AB":
        paused(hub)
        before = hub.api.get(f"/objects/item/{sku}").json()
        hub.api.post("/objects/item/edit", json={"before": before, "after": before | {"stock": 99}})
        assert f'Someone else changed the item "{sku}"' in decide(hub)["error"]
    assert stock(hub) == {"A": 99, "B": 99, "C": 0}


def test_an_inner_function_that_fails_leaves_no_edit_though_the_outer_goes_on(start_hub, provider):
    inner = function(MORE, apply("less", "restock", item="B", by=-11), name="inner")
    ask = {"block": "llm", "name": "ask", "prompt": "Go.", "tools": [{"tool": "function:inner"}]}
    hub = start_hub(load=[*SHOP, inner, function(ask, apply("c", "restock", item="C", by=1))])
    provider.script(call("inner"), "It failed.")
    assert run(hub)["status"] == "done"
    assert stock(hub) == {"A": 5, "B": 10, "C": 1}


def test_a_bot_calls_a_function_and_each_write_is_approved_once(start_hub, provider, open_tab):
    edits, draws = function(MORE, name="edits"), function(execute("e", "command:counter/add", n=1), name="draws")
    bot = {"name": "clerk", "bindings": [{"tool": "function:edits"}, {"tool": "function:draws"}]}
    hub = start_hub(load=[*(each | {"roles": ["everyone"]} for each in SHOP), edits, draws, bot])
    tab = open_tab(hub)
    tab.declare("counter", command("add"))
    chat = tab.chat("clerk")
    for name, asked in (("edits", "function:edits"), ("draws", "command:counter/add")):
        provider.script(call(name), "Done.")
        chat.send()
        assert chat.card()["tool"] == asked
        chat.approve()
        assert chat.ended()["status"] == "done"
    assert (stock(hub)["A"], tab.ran, set(chat.statuses)) == (6, [("add", {"n": 1})], {"ok"})


def test_the_same_id_runs_once(start_hub):
    hub = start_hub(load=[*SHOP, function(MORE)])
    assert run(hub, id="once")["id"] == run(hub, id="once")["id"]
    assert stock(hub)["A"] == 6


def test_cards_in_a_parallel_loop_are_all_settled_before_it_fails(start_hub, open_tab):
    each = {
        "block": "loop",
        "name": "each",
        "over": "[1, 2]",
        "blocks": [execute("p", "command:counter/peek", n="{{ element }}")],
    }
    hub = start_hub(load=[function(each)])
    tab = open_tab(hub)
    tab.declare("counter", command("peek", read_only=True))
    id = run(hub, wait=0)["id"]
    first, _ = eventually(lambda: len(cards := hub.api.get("/inbox").json()) == 2 and cards)
    hub.api.post(
        f"/conversations/{id}/decisions", json=[{"interrupt": first["call"]["interrupt"]["id"], "action": "reject"}]
    )
    eventually(lambda: len(hub.api.get("/inbox").json()) == 1)
    assert decide(hub)["error"] == "p: It was rejected."
    assert len(tab.ran) == 1
