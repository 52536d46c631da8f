"""Drafts, versions and bindings, through the REST API."""

import pytest

from tests.hubs import KINDS
from tests.pages import command
from tests.provider import call

BOT = "/definitions/bot/guide"


def create(hub, **fields):
    return hub.api.post("/definitions/bot", json={"name": "guide", **fields})


def save(hub, client=None, **fields):
    revision = hub.api.get(BOT).json()["revision"]
    return (client or hub.api).put(BOT, json={"revision": revision, "draft": {"name": "guide", **fields}})


def publish(hub, client=None):
    return (client or hub.api).post(f"{BOT}/publish", json={"revision": hub.api.get(BOT).json()["revision"]})


def test_a_draft_is_created_copied_listed_and_deleted(hub):
    assert create(hub, instructions="Be brief.").status_code == 201
    assert "exists already" in create(hub).json()["message"]
    copy = hub.api.post(f"{BOT}/copy", json={"name": "twin", "title": "Twin"}).json()
    assert copy["draft"] == {"kind": "bot", "name": "twin", "title": "Twin", "instructions": "Be brief."}
    assert hub.api.delete(BOT).status_code == 204
    assert [each["draft"]["name"] for each in hub.api.get("/definitions/bot").json()] == ["twin"]
    assert {hub.api.get(f"/definitions/{kind}").status_code for kind in KINDS} == {200}
    assert "The kinds are bot" in hub.api.get("/definitions/robot").json()["message"]


def test_a_stale_editor_can_neither_save_nor_publish_nor_roll_back(hub):
    create(hub)
    publish(hub)
    save(hub, title="Theirs")
    stale = [
        hub.api.put(BOT, json={"revision": 1, "draft": {"name": "guide", "title": "Mine"}}),
        hub.api.put(f"{BOT}/yaml", json={"revision": 1, "text": "name: guide"}),
        hub.api.post(f"{BOT}/publish", json={"revision": 1}),
        hub.api.post(f"{BOT}/rollback", json={"revision": 1, "version": 1}),
    ]
    assert [response.status_code for response in stale] == [409] * 4
    assert hub.api.get(BOT).json()["draft"]["title"] == "Theirs"


def test_a_bad_draft_is_refused_by_its_path_and_the_last_one_stays(hub):
    create(hub, title="Kept")
    assert save(hub, retention="soon").json()["path"] == ["retention"]
    assert save(hub, usage={"origins": ["nonsense"]}).json()["path"] == ["usage", "origins", 0]
    assert "make a copy" in save(hub, name="other").json()["message"]
    assert hub.api.post("/definitions/bot", json=["guide"]).status_code == 422
    assert "2" in hub.api.put(f"{BOT}/yaml", json={"revision": 1, "text": "name: guide\ntitel: x"}).json()["message"]
    assert hub.api.get(BOT).json()["draft"]["title"] == "Kept"


def test_faults_are_saved_with_the_draft_and_stop_it_from_being_published(hub):
    declared, _ = command("add")
    binding = {"tool": "command:counter/add", "declared": declared, "parameters": {"n": {"preset": "many"}}}
    faults = create(hub, instructions="{{ oops", model="nobody:x", bindings=[binding]).json()["faults"]
    assert [fault["path"] for fault in faults] == [["instructions"], ["model"], ["bindings", 0, "parameters", "n"]]
    assert publish(hub).status_code == 422


def test_versions_are_compared_and_rolled_back_while_a_conversation_keeps_its_own(hub, provider, open_tab):
    create(hub, instructions="First words.")
    publish(hub)
    save(hub, instructions="Second words.")
    assert publish(hub).json()["version"] == 2
    page = open_tab(hub)
    running = page.chat("guide")
    running.say()
    difference = hub.api.get(f"{BOT}/compare", params={"before": 1, "after": 2}).json()
    assert [line for line in difference if line[0] in "+-"] == [
        "-instructions: First words.",
        "+instructions: Second words.",
    ]

    back = hub.api.post(f"{BOT}/rollback", json={"revision": 2, "version": 1}).json()
    assert (back["version"], back["changed"]) == (3, False)
    assert [each["version"] for each in hub.api.get(f"{BOT}/versions").json()] == [3, 2, 1]
    running.say()
    page.chat("guide").say()
    assert [request.system.split()[0] for request in provider.requests] == ["Second", "Second", "First"]


def test_a_changed_command_shows_its_difference_and_the_overrides_that_broke(hub, open_tab):
    def draw(**properties):
        return command("draw", input={"type": "object", "properties": properties, "required": list(properties)[:1]})

    page = open_tab(hub)
    page.declare("map", draw(at={"type": "string"}, width={"type": "number"}, fill={}, label={}))
    page.close()
    [tool] = [tool for tool in hub.api.get("/tools").json() if tool["ref"] == "command:map/draw"]
    overrides = {"at": {"preset": "Oslo"}, "width": {"preset": 9}, "fill": {"preset": "dots"}, "label": {"omit": True}}
    body = {"bindings": [{"tool": tool["ref"], "declared": tool["declared"], "parameters": overrides}]}
    [same] = hub.api.post("/tools/review", json=body).json()
    assert (same["latest"], same["difference"], same["broken"]) == (None, [], {})

    open_tab(hub).declare("map", draw(label={}, at={"type": "string"}, width={"type": "number", "maximum": 5}))
    [changed] = hub.api.post("/tools/review", json=body).json()
    assert changed["broken"].keys() == {"width", "fill", "label"}
    assert any(line.startswith("+") and '"maximum": 5' in line for line in changed["difference"])


def test_a_command_is_withdrawn_only_while_its_app_is_open_without_it(hub, open_tab):
    def withdrawn(**binding):
        body = {"bindings": [{"tool": "command:map/draw", **binding}]}
        return hub.api.post("/tools/review", json=body).json()[0]["withdrawn"]

    assert withdrawn() is None
    tab = open_tab(hub)
    tab.declare("map", command("draw"))
    assert withdrawn() is None
    tab.declare("map", command("zoom"))
    assert "does not offer this command" in withdrawn()
    assert withdrawn(origins=["https://elsewhere.example"]) is None
    tab.declare("map", command("draw", input={"type": "string"}))
    assert "set aside" in withdrawn()
    open_tab(hub).declare("map", command("draw"))
    assert withdrawn() is None


def test_publishing_allows_a_bots_new_sites_only_for_an_admin(hub):
    create(hub, usage={"origins": ["https://Shop.example/cart"]})
    assert hub.api.get("/origins").json()["origins"] == []
    publish(hub)
    save(hub, usage={"origins": ["https://shop.example", "https://blog.example"]})
    publish(hub, hub.client(hub.token("author")))
    standings = {each["origin"]: each["standing"] for each in hub.api.get("/origins").json()["origins"]}
    assert standings == {"https://shop.example": "allowed", "https://blog.example": "waiting"}


@pytest.mark.parametrize("restart", [False, True])
def test_the_inspector_gives_what_the_provider_was_sent(hub, provider, open_tab, restart):
    binding = {"tool": "command:counter/add", "approval": False, "parameters": {"n": {"preset": 4}}}
    create(hub, instructions="Count things.", bindings=[binding])
    page = open_tab(hub, origin=hub.url, token=hub.owner_token)
    page.declare("counter", command("add"))
    chat = page.chat("guide", draft=True)
    provider.script(call("add"), "Added.")
    chat.say("Add some.")
    if restart:
        hub.restart()

    first, called, second = hub.api.get(f"/conversations/{chat.id}/steps").json()
    assert (first["reply"][0]["name"], called["call"]["arguments"], second["number"]) == ("add", {"n": 4}, 2)
    assert second["input_tokens"] > 0
    sent = hub.api.get(f"/conversations/{chat.id}/requests/1").json()
    assert sent["system"] == provider.requests[0].system
    assert {tool["name"]: tool["input"] for tool in sent["tools"]}["add"] == provider.requests[0].tools["add"]["input"]
    assert hub.api.get(f"/conversations/{chat.id}/requests/3").status_code == 404
