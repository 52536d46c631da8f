import pytest

from tests.features.objects.shop import SHOP, apply, execute, function, run

PROMPT = {"kind": "prompt", "name": "tone", "template": "Calmly: {{ user_input }}"}
INNER = {"kind": "chain", "name": "inner", "steps": [{"name": "a", "prompt": "tone"}]}
STEPS = [{"name": "a", "tool": "chain:inner", "arguments": {"user_input": "chain:inner"}}]
OUTER = {"kind": "chain", "name": "outer", "steps": STEPS}
BOT = {
    "name": "guide",
    "bindings": [{"tool": "chain:inner"}, {"tool": "action:restock"}],
    "options": {"mode": "prompt", "prompt": "tone"},
    "allow": {"prompts": ["tone"]},
}
BLOCKS = [execute("b", "chain:outer"), apply("c", "restock", item="A", by=1)]
LOOP = function({"block": "loop", "name": "a", "over": "[1]", "blocks": BLOCKS})


@pytest.fixture
def hub(start_hub, provider):
    provider.respond = lambda request: request.last_text
    return start_hub(load=[*SHOP, PROMPT, INNER, OUTER, BOT, LOOP])


def read(hub, address):
    return hub.api.get(f"/definitions/{address}").json()


def rename(hub, address, name, **more):
    body = {"name": name, "revision": read(hub, address)["revision"], **more}
    return hub.api.post(f"/definitions/{address}/rename", json=body)


def edit(hub, address, **fields):
    stored = read(hub, address)
    body = {"revision": stored["revision"], "draft": stored["draft"] | fields}
    return hub.api.put(f"/definitions/{address}", json=body).json()["revision"]


def test_every_reference_follows_and_nothing_else_changes(hub):
    for address in ("chain/inner", "chain/outer", "prompt/tone", "action/restock", "function/f"):
        assert rename(hub, address, f"{address.partition('/')[2]}2").is_success
        assert hub.api.get(f"/definitions/{address}").status_code == 404
    assert run(hub, "outer2")["output"] == "Calmly: chain:inner"
    assert run(hub, "f2")["output"]["object"]["stock"] == 6
    bot = read(hub, "bot/guide")
    assert [binding["tool"] for binding in bot["draft"]["bindings"]] == ["chain:inner2", "action:restock2"]
    assert (bot["draft"]["options"]["prompt"], bot["draft"]["allow"]["prompts"]) == ("tone2", ["tone2"])
    assert (bot["changed"], read(hub, "action/add_item")["version"]) == (False, 1)


def test_versions_are_kept_and_drafts_stay_drafts(hub):
    hub.api.post("/definitions/chain/inner/publish", json={"revision": edit(hub, "chain/inner", title="Second")})
    edit(hub, "chain/inner", title="Third")
    edit(hub, "bot/guide", instructions="Not ready.")
    renamed = rename(hub, "chain/inner", "core").json()
    assert (renamed["version"], renamed["changed"], renamed["draft"]["title"]) == (2, True, "Third")
    assert "+title: Second" in read(hub, "chain/core/compare?before=1&after=2")
    assert [line for line in read(hub, "bot/guide/compare?before=2") if line[0] in "+-"] == [
        "+instructions: Not ready."
    ]

    hub.api.post("/definitions/chain", json={"name": "sketch"})
    assert rename(hub, "chain/sketch", "plan").json()["version"] is None


def test_a_rename_that_cannot_be_whole_changes_nothing(hub):
    assert rename(hub, "chain/inner", "outer").status_code == 409
    assert rename(hub, "chain/inner", "core", revision=9).status_code == 409
    assert "Make a copy" in rename(hub, "bot/guide", "other").json()["message"]
    assert [each["draft"]["name"] for each in read(hub, "chain")] == ["inner", "outer"]


def test_a_definition_that_has_broken_still_follows(hub):
    hub.api.delete("/definitions/action/restock")
    assert rename(hub, "chain/outer", "shell").is_success
    assert [fault["path"][-1] for fault in read(hub, "function/f")["broken"]] == ["action"]
