"""Providers, secrets and tokens, and who may reach which route."""

import re

from tabwire.transport.http.routes import activity, definitions, inspection, settings, sites, tools
from tests.hubs import KINDS
from tests.pages import command
from tests.provider import Reply
from tests.provider.checked import capable
from tests.provider.server import KEY


def test_no_studio_route_answers_a_token_that_only_chats(hub):
    chatter, author = hub.client(hub.token("call", "chat", "approve")), hub.client(hub.token("author"))
    routers = [module.router for module in (activity, inspection, settings, sites, tools)]
    for router in (*routers, definitions.create_router(KINDS)):
        for route in router.routes:
            [method], path = route.methods, re.sub(r"{.*?}", "bot", route.path)
            assert chatter.request(method, path, json={}).status_code == 403, (method, path)
            if path.startswith(("/providers", "/tokens", "/secrets/", "/models/")):
                assert author.request(method, path, json={}).status_code == 403, (method, path)


def test_a_saved_provider_serves_after_a_restart_and_its_key_is_never_seen(start_hub, provider):
    hub = start_hub(wire=None)
    address = {"kind": "anthropic", "base_url": provider.env()["ANTHROPIC_BASE_URL"], "context_tokens": 50_000}
    assert hub.api.put("/providers/ours", json=address | {"api_key": KEY}).status_code == 204
    assert hub.api.put("/providers/ours", json=address).status_code == 204
    assert "key again" in hub.api.put("/providers/ours", json={"kind": "openai"}).json()["message"]
    assert hub.api.put("/providers/local", json=address).status_code == 422
    assert "The kinds are" in hub.api.put("/providers/odd", json={"kind": "odd"}).json()["message"]
    hub.api.put("/secrets/weather", json={"value": KEY})
    hub.restart()

    provider.respond = capable
    report = hub.api.post("/models/test", json={"model": "ours:claude-sonnet-5-6"}).json()
    assert (report["ready"], report["context"]) == (True, "Its context is 50,000 tokens.")
    [listed] = hub.api.get("/providers").json()
    assert {name: value for name, value in listed.items() if value} == {"name": "ours", "has_key": True, **address}
    assert [sorted(each.items())[0] for each in hub.api.get("/secrets").json()] == [("name", "weather")]
    assert not any(KEY.encode() in file.read_bytes() for file in hub.data.glob("tabwire.db*"))

    provider.script(Reply(status=401))
    [finding] = hub.api.post("/models/test", json={"model": "ours:claude-sonnet-5-6"}).json()["findings"]
    assert 'the key of the provider "ours"' in finding["detail"]
    hub.api.delete("/providers/ours")
    assert hub.api.post("/models/test", json={"model": "ours:claude-sonnet-5-6"}).status_code == 422


def test_a_token_is_shown_once_and_has_no_scope_that_its_maker_lacks(hub):
    made = hub.api.post("/tokens", json={"name": "Keys", "scopes": ["admin"]}).json()
    admin = hub.client(made["secret"])
    assert made["secret"] not in admin.get("/tokens").text
    assert admin.post("/tokens", json={"name": "Wider", "scopes": ["approve"]}).status_code == 403
    hub.api.delete(f"/tokens/{made['id']}")
    assert admin.get("/tokens").status_code == 401


def test_an_allowed_sites_app_is_listed_but_a_strangers_state_is_not(start_hub, open_tab):
    hub, origin = start_hub(), "https://shop.example"
    assert hub.client(origin=origin).get("/session").status_code == 403
    assert hub.api.get("/origins").json()["origins"] == [{"origin": origin, "standing": "waiting"}]
    hub.api.post("/origins", json={"origin": origin})
    page = open_tab(hub, origin=origin, headers={"x-forwarded-for": "203.0.113.9"})
    page.declare("shop", command("buy"), command("bad", input={"type": "string"}), state={"cart": ["tea"]})

    [connected] = hub.api.get("/connections").json()
    inside = hub.api.get(f"/connections/{connected['app']['id']}").json()
    assert [each["name"] for each in inside["declarations"]] == ["buy"]
    assert ([each["command"] for each in inside["problems"]], inside["state"]) == (["bad"], None)
    hub.api.delete("/catalog", params={"origin": origin, "name": "shop"})
    assert hub.api.get("/catalog").json() == []
