"""Discovery, groups, links between sites, and shared state."""

import pytest

from tests.hubs import eventually
from tests.pages import ORIGIN, Refusal, command
from tests.provider import call

OTHER = "http://localhost:4000"


@pytest.fixture
def two_maps(hub, open_tab):
    first = open_tab(hub)
    second = open_tab(hub, like=first)
    chat = open_tab(hub, like=first).chat()
    for tab in (first, second):
        tab.declare("map", command("draw"), shares=["selection"])
        chat.request("pair", app=tab.app_id("map"))
    return chat, first, second


def test_a_call_for_an_unpaired_app_asks_and_then_goes_on(hub, tab, open_tab, provider):
    chat = open_tab(hub, origin=hub.url, token=hub.owner_token).chat()
    provider.script(call("add", n=1))
    chat.send()
    assert chat.card("pairing")["interrupt"]["reason"] == "unpaired"
    chat.request("pair", app=chat.page.visible_apps()[0]["id"])
    chat.approve()
    chat.ended()
    assert tab.ran == [("add", {"n": 1})]


def test_a_closed_tab_asks_for_another(start_hub, open_tab, provider):
    hub = start_hub(limits={"reload_seconds": 0.1})
    first = open_tab(hub)
    first.declare("map", command("draw"))
    chat = open_tab(hub, like=first).chat()
    chat.request("pair", app=first.app_id("map"))
    chat.say()
    first.close()
    second = open_tab(hub, like=first)
    second.declare("map", command("draw"))
    provider.script(call("draw"))
    chat.send()
    asked = chat.card("pairing")
    assert asked["interrupt"]["reason"] == "closed"
    chat.decide("pair", asked, app=second.app_id("map"))
    assert chat.card()["app"]["id"] == second.app_id("map")
    assert [member["id"] for member in chat.members] == [second.app_id("map")]


def test_the_model_addresses_one_instance_or_all(two_maps, provider):
    chat, first, second = two_maps
    provider.script(call("draw", n=1, app_instance="map 2"), call("draw", n=2, app_instance="all"))
    chat.send()
    chat.approve()
    chat.approve(*chat.cards(2))
    chat.ended()
    assert (first.ran, second.ran) == ([("draw", {"n": 2})], [("draw", {"n": 1}), ("draw", {"n": 2})])
    assert provider.requests[-1].results == ['map: {"n":2}\nmap 2: {"n":2}']


def test_the_person_is_asked_when_the_instance_is_unclear(two_maps, provider):
    chat, first, second = two_maps
    provider.script(call("draw"))
    chat.send()
    asked = chat.card("pairing")
    assert asked["interrupt"]["reason"] == "ambiguous"
    chat.page.request("show", app=second.app_id("map"))
    second.wait("flash")
    chat.decide("pair", asked, app=second.app_id("map"))
    chat.approve()
    chat.ended()
    assert (len(first.ran), len(second.ran)) == (0, 1)


def test_a_shared_key_goes_both_ways_without_an_echo(two_maps):
    chat, first, second = two_maps
    first.publish("map", selection=[1], private="no")
    second.wait("shared", value=[1])
    second.publish("map", selection=[1])
    second.publish("map", selection=[2])
    first.wait("shared", value=[2])
    assert (len(first.frames["shared"]), len(second.frames["shared"])) == (1, 1)
    chat.request("unpair", app=second.app_id("map"))
    first.publish("map", selection=[3])
    first.settle()
    second.settle()
    assert len(second.frames["shared"]) == 1


def test_a_removed_app_is_not_paired_again_by_itself(chat, tab):
    chat.request("unpair", app=tab.app_id("counter"))
    tab.reload()
    chat.say()
    assert chat.members == []


def test_speaking_in_another_tab_moves_the_pairing_and_looking_does_not(hub, chat, tab, open_tab):
    other = open_tab(hub, like=tab)
    other.declare("counter", command("add"))
    there = other.chat(conversation=chat.id)
    assert [member["id"] for member in there.members] == [tab.app_id("counter")]
    there.say()
    assert [member["id"] for member in there.members] == [other.app_id("counter")]


def test_a_code_links_two_sites_once_and_allow_still_decides(hub, tab, open_tab):
    other = open_tab(hub, origin=OTHER)
    other.declare("map", command("draw"), allow=[ORIGIN])
    assert [app["name"] for app in tab.visible_apps()] == ["counter"]
    code = other.request("issue_link_code")
    assert tab.request("redeem_link_code", code=f" {code.lower()}") == OTHER
    eventually(lambda: len(tab.frames["apps"][-1]["apps"]) == 2)
    assert [app["name"] for app in other.visible_apps()] == ["map"]
    with pytest.raises(Refusal, match="has been used"):
        open_tab(hub).request("redeem_link_code", code=code)
    hub.restart()
    tab.reconnect()
    other.reconnect()
    assert len(tab.visible_apps()) == 2


def test_an_iframe_pairs_by_a_ticket_that_is_bound_to_its_origin(hub, open_tab):
    parent, frame, stranger = open_tab(hub), open_tab(hub, origin=OTHER), open_tab(hub, origin="http://localhost:5000")
    frame.declare("map", command("draw"), allow=[ORIGIN])
    frame.declare("vault", command("open"))
    chat = parent.chat()
    with pytest.raises(Refusal, match="another origin"):
        stranger.request("redeem_ticket", ticket=parent.request("issue_ticket", origin=OTHER))
    ticket = parent.request("issue_ticket", origin=OTHER)
    frame.request("redeem_ticket", ticket=ticket)
    assert [member["name"] for member in eventually(lambda: chat.members)] == ["map"]
    with pytest.raises(Refusal, match="used"):
        frame.request("redeem_ticket", ticket=ticket)


def test_an_observer_follows_a_state_key_across_a_reload(hub, tab, open_tab):
    watcher = open_tab(hub, like=tab)
    watcher.request("observe", app="counter", key="count")
    watcher.wait("observed", value=0)
    tab.publish("counter", count=1)
    watcher.wait("observed", value=1)
    tab.close()
    watcher.wait("observed", online=False)
    tab.state["counter"]["count"] = 2
    tab.reload()
    watcher.wait("observed", value=2)
