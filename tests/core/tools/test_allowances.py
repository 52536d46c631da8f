"""What "Allow for this conversation" is offered for, what it covers, and taking it back."""

import pytest

from tests.core.tools.test_authority import clerk
from tests.core.tools.test_rules import OVER_100, ask
from tests.features.plugins.apis import publish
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
    assert rest.get(url).json() == [allowed]
    with pytest.raises(Refusal, match="does not exist"):
        open_tab(hub).request("withdraw", conversation=chat.id, id=allowed["id"])
    assert ask(chat, provider, "add", n=2)["status"] == "ok"
    assert rest.delete(f"{url}/{allowed['id']}").status_code == 204
    chat.request("withdraw", id=allowed["id"])
    assert chat.request("list_allowed") == []
    assert ask(chat, provider, "add", n=3)["status"] == "waiting"
