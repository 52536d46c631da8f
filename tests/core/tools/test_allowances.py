"""What "Allow for this conversation" is offered for, what it covers, and taking it back."""

import pytest

from tests.core.tools.test_authority import clerk
from tests.core.tools.test_rules import OVER_100, ask
from tests.features.plugins.apis import publish
from tests.hubs import eventually
from tests.pages import ORIGIN, Refusal, command


@pytest.mark.parametrize(
    ("declared", "terms", "offered"),
    [
        ({"read_only": True}, {}, True),
        ({"undoable": True}, {}, True),
        ({}, {}, False),
        ({}, {"may_allow": True}, True),
        ({"undoable": True}, {"may_allow": False}, False),
        ({"undoable": True, "always_ask": True}, {"may_allow": True}, False),
        ({"read_only": True, "always_ask": True}, {"approval": False}, False),
        ({"undoable": True}, {"may_allow": True, "ask_when": "arguments.n > 0"}, False),
    ],
)
def test_an_allow_counts_only_where_it_is_offered(till, provider, declared, terms, offered):
    hub, tab, chat = till(clerk(terms))
    tab.declare("till", command("pay", **declared))
    assert ask(chat, provider, n=41)["interrupt"].get("may_allow", False) == offered
    chat.approve(always=True)
    chat.ended()
    assert ask(chat, provider, n=99_999)["status"] == ("ok" if offered else "waiting")
    assert len(chat.request("list_allowed")) == offered
    assert hub.api.get("/activity").json()["rows"][0]["rule"] == ("allow" if offered else None)


@pytest.mark.parametrize(
    ("terms", "status"),
    [
        ({"ask_when": OVER_100}, "waiting"),
        ({"refuse_when": OVER_100}, "not_run"),
        ({"approver": "boss"}, "waiting"),
        ({"may_allow": False}, "waiting"),
    ],
)
def test_an_allow_yields_to_terms_that_are_published_later(till, provider, terms, status):
    hub, _, chat = till(clerk({"may_allow": True}))
    ask(chat, provider, n=1)
    chat.approve(always=True)
    chat.ended()
    publish(hub, clerk({"may_allow": True} | terms))
    assert ask(chat, provider, n=500)["status"] == status


def test_the_person_sees_and_withdraws_what_they_have_allowed(hub, tab, chat, open_tab, provider):
    ask(chat, provider, "add", n=1)
    chat.approve(always=True)
    chat.ended()
    hub.restart()
    tab.reconnect()
    [allowed] = chat.request("list_allowed")
    assert (allowed["title"], allowed["target"]) == ("Add", ORIGIN)
    rest, url = hub.client(tab.token, origin=ORIGIN), f"/conversations/{chat.id}/allowed"
    assert rest.get("/allowed", params={"conversation": chat.id}).json() == [allowed]
    with pytest.raises(Refusal, match="does not exist"):
        open_tab(hub).request("withdraw", conversation=chat.id, id=allowed["id"])
    assert ask(chat, provider, "add", n=2)["status"] == "ok"
    assert rest.delete(f"{url}/{allowed['id']}").status_code == 204
    chat.request("withdraw", id=allowed["id"])
    assert chat.request("list_allowed") == []
    assert ask(chat, provider, "add", n=3)["status"] == "waiting"


def test_an_allow_holds_for_one_caller_in_one_persons_tabs_until_it_lapses(hub, tab, open_tab):
    stranger = open_tab(hub)
    stranger.declare("counter", command("add", undoable=True))
    script, other = hub.client(hub.token("call")), hub.client(hub.token("call", name="Other"))

    def status(client, page=tab, wait=0):
        body = {"app": page.app_id("counter"), "command": "add"}
        return client.post("/calls", json=body, params={"wait": wait}).json()["call"]["status"]

    def card_of(client, page=tab):
        page.request("discover")
        before = page.frames["inbox"][-1]["cards"]
        status(client, page)
        return eventually(lambda: [card for card in page.frames["inbox"][-1]["cards"] if card not in before])[0]

    def allow():
        card = card_of(script)
        decision = {"interrupt": card["call"]["interrupt"]["id"], "action": "approve", "always": True}
        tab.request("decide", conversation=card["conversation"], decisions=[decision])
        assert status(script, wait=30) == "ok"
        return tab.request("list_allowed")

    [allowed] = allow()
    assert (allowed["caller"], hub.api.get("/allowed").json()) == ("Script", [allowed])
    assert "allow" in [row["rule"] for row in hub.api.get("/activity").json()["rows"]]
    card_of(other), card_of(script, stranger)
    assert stranger.request("list_allowed") == []
    stranger.request("withdraw", conversation=allowed["conversation"], id=allowed["id"])
    assert script.get("/allowed").status_code == 403
    assert status(script, wait=30) == "ok"

    tab.request("withdraw", conversation=allowed["conversation"], id=allowed["id"])
    assert tab.request("list_allowed") == []
    allow()
    hub.advance(hours=23)
    assert status(script, wait=30) == "ok"
    hub.advance(hours=2)
    assert tab.request("list_allowed") == []
    card_of(script)
