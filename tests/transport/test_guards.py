"""Another origin, visitor or token cannot list, read, call or approve what is not theirs."""

import re

import httpx2
import pytest

from tabwire.app.settings import Settings
from tabwire.errors import Invalid
from tabwire.protocol.requests import REPLIES, About
from tests.hubs import eventually
from tests.pages import ORIGIN, Refusal, command
from tests.provider import call

SITE = "https://crm.example"
ROUTES = ["/", "/healthz", "/api/session", "/api/openapi.json", "/sdk/tabwire.js", "/mcp", "/metrics"]


def test_every_route_checks_host_and_origin(hub):
    with httpx2.Client(base_url=hub.url) as http:
        for route in ROUTES:
            assert http.get(route, headers={"host": "rebound.example"}).status_code == 403
            assert http.get(route, headers={"origin": "null"}).status_code == 403
            assert (http.get(route, headers={"origin": SITE}).status_code == 403) != route.startswith("/sdk/")


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"origin": SITE}, 4403, "Add it with --allow-origin"),
        ({"origin": "http://localhost.crm.example"}, 4403, "not allowed"),
        ({"origin": "null"}, 4403, "no origin"),
        ({"headers": {"x-forwarded-for": "203.0.113.9"}}, 4403, "not allowed"),
        ({"origin": None}, 4401, "needs a token"),
        ({"origin": "chrome-extension://abc"}, 4401, "needs a token"),
        ({"token": "twt_made_up"}, 4401, "not valid"),
        ({"version": 0}, 4426, "protocol 1"),
    ],
)
def test_a_socket_that_may_not_connect_is_told_why(hub, open_tab, options, code, words):
    page = open_tab(hub, **options)
    assert (page.frames["welcome"], page.closed[0]) == ([], code)
    assert words in page.closed[1]


def test_an_origin_waits_until_it_is_allowed_and_is_cut_off_when_withdrawn(hub, open_tab):
    open_tab(hub, origin=SITE)
    assert list(hub.inner.origins.waiting) == [SITE]
    hub.run(lambda inner: inner.origins.allow(f"{SITE.upper()}/page"))
    page = open_tab(hub, origin=SITE)
    assert page.welcome["role"] == "visitor"
    hub.run(lambda inner: inner.origins.withdraw(SITE))
    assert eventually(lambda: page.closed)[0] == 4403


def test_the_owners_token_and_launch_link_are_of_no_use_to_a_site(hub, open_tab):
    assert open_tab(hub, token=hub.owner_token).closed[0] == 4401
    code = {"code": hub.launch_link().partition("=")[2]}
    assert hub.client(origin=ORIGIN).post("/session", json=code).status_code == 403
    assert [hub.client().post("/session", json=code).status_code for _ in range(2)] == [200, 401]


def test_the_owner_sees_visitors_apps_only_on_a_local_hub(start_hub, open_tab, tmp_path):
    local = start_hub()
    public = start_hub(data=tmp_path / "public", public_url="https://hub.example", allow_origin=[ORIGIN])
    for hub in (local, public):
        open_tab(hub).declare("counter", command("add"))
    assert len(local.api.get("/apps").json()) == 1
    assert local.client(local.owner_token, forwarded="for=203.0.113.9").get("/apps").json() == []
    assert public.client(public.token()).get("/apps").json() == []
    assert open_tab(public, origin="http://localhost:4000").closed[0] == 4403


def test_listening_beyond_loopback_needs_a_public_url():
    with pytest.raises(Invalid, match="--public-url"):
        Settings.of(host="0.0.0.0")


@pytest.mark.parametrize("who", ["another visitor", "the same secret on another origin"])
def test_a_stranger_can_do_nothing_with_known_ids(hub, chat, tab, open_tab, provider, who):
    provider.script(call("add"))
    chat.send()
    card = chat.card()
    options = {} if who == "another visitor" else {"origin": "http://localhost:4000", "token": tab.token}
    stranger = open_tab(hub, instance=tab.hello["instance"], reloaded=True, **options)
    decisions = [{"interrupt": card["interrupt"]["id"], "action": "approve"}]
    fields = {"conversation": chat.id, "app": tab.app_id("counter"), "decisions": decisions, "values": {}}
    fields |= dict.fromkeys(["id", "text", "run", "alias", "handle", "command", "title", "call"], "add")
    fields |= dict.fromkeys(["key", "message", "name"], "add") | {"given": {}, "size": 1, "part": 0, "data": "YQ=="}
    fields["interrupt"] = card["interrupt"]["id"]
    about_chats = [kind.model_fields["type"].default for kind in REPLIES if issubclass(kind, About)]

    for type in {*about_chats, "open", "describe", "show", "call"} - {"leave"}:
        with pytest.raises(Refusal) as refusal:
            stranger.request(type, **fields)
        assert refusal.value.code == "not_found", type
    with pytest.raises(Refusal, match="not open"):
        stranger.chat().request("pair", app=fields["app"])
    stranger.request("observe", app=fields["app"], key="count")
    api = hub.client(stranger.token, origin=stranger.origin)

    assert stranger.wait("observed")["online"] is False
    assert stranger.visible_apps() == stranger.request("list_conversations") == []
    assert [api.get(route).json() for route in ("/apps", "/conversations", "/inbox")] == [[], [], []]
    assert api.get(f"/conversations/{chat.id}").status_code == 404
    assert api.post(f"/conversations/{chat.id}/decisions", json=decisions).status_code == 404
    assert (tab.closed, tab.ran, chat.statuses) == (None, [], ["waiting"])


def test_a_visitor_reaches_only_the_api_routes_that_are_meant_for_visitors(hub, tab):
    """This covers routes that are added later, too."""
    for_visitors = re.compile(
        r"/(session|allowed|apps|conversations|inbox|calls|run|runs|my|macros|takeovers)(/|$)"
        r"|/objects/{type}/(query|{key})"
        r"|/channels/{name}/conversations/{conversation}"  # For staff. Anyone else is told that there is none.
    )
    public = {("post", "/session"), ("post", "/extension/enrolments"), ("get", "/extension/tabwire-extension.zip")}
    visitor, nobody = hub.client(tab.token, origin=ORIGIN), hub.client()
    for path, methods in hub.api.get("/openapi.json").json()["paths"].items():
        for method in methods:
            url = re.sub(r"{.*?}", "bot", path)
            if not for_visitors.match(path) and (method, path) not in public:
                assert visitor.request(method, url, json={}).status_code == 403, (method, path)
            if (method, path) not in public:
                assert nobody.request(method, url, json={}).status_code == 401, (method, path)


def test_a_bot_admits_only_its_origins_and_its_draft_only_authors(start_hub, open_tab):
    bots = [{"name": "sales", "usage": {"origins": [SITE], "menu": True}}, {"name": "private", "usage": {"menu": True}}]
    hub = start_hub(load=bots, allow_origin=[SITE])
    here, there = open_tab(hub), open_tab(hub, origin=SITE)
    assert [[bot["name"] for bot in page.request("list_bots")] for page in (here, there)] == [
        ["", "private"],
        ["", "sales"],
    ]
    with pytest.raises(Refusal, match="not published for"):
        there.chat("private")
    with pytest.raises(Refusal, match="author"):
        there.chat("sales", draft=True)


def test_a_token_gains_nothing_from_what_the_owner_allowed(hub, tab, open_tab, provider):
    chat = open_tab(hub, origin=hub.url, token=hub.owner_token).chat()
    chat.request("pair", app=tab.app_id("counter"))
    provider.script(call("add"), "Done.", call("add"))
    chat.send()
    chat.approve(always=True)
    chat.ended()
    hub.client(hub.token()).post(f"/conversations/{chat.id}/messages?wait=0", json={"text": "Again"})
    chat.card()
    assert len(tab.ran) == 1


def test_a_tab_that_the_extension_speaks_for_has_none_of_its_powers(hub, tab, open_tab):
    extension = {"origin": "chrome-extension://abc", "token": hub.token(kind="extension")}
    bridged = open_tab(hub, **extension)
    bridged.hello["origin"] = SITE
    bridged.reconnect()
    bridged.declare("shop", command("buy"))
    assert {app["origin"] for app in open_tab(hub, **extension).visible_apps()} == {ORIGIN, SITE}
    assert bridged.visible_apps() == []
    with pytest.raises(Refusal, match="scope"):
        bridged.chat()


def test_a_page_cannot_claim_another_origin(hub, tab):
    tab.hello["origin"] = SITE
    tab.reconnect()
    assert tab.visible_apps()[0]["origin"] == ORIGIN


def test_a_token_that_is_tied_to_a_bot_reads_no_handle_of_another(start_hub, open_tab, provider):
    hub = start_hub(load=[{"name": "clerk"}], limits={"result_chars": 100})
    tab = open_tab(hub, origin=None, token=hub.owner_token)
    tab.declare("counter", command("add"))
    chat = tab.chat()
    provider.script(call("add", text="x" * 1000))
    chat.send()
    wanted = {"conversation": chat.id, "handle": chat.card()["arguments"]["text"]}
    assert tab.request("read_handle", **wanted) == "x" * 1000
    with pytest.raises(Refusal, match="does not exist"):
        open_tab(hub, origin=None, token=hub.token("chat", "call", bot="clerk")).request("read_handle", **wanted)
