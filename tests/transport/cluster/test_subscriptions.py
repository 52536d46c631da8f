"""A node hears only of the people whose sockets, conversations or requests it has."""

import threading

import pytest
from redis import Redis as Client

from tabwire.core.apps.apps import Apps
from tabwire.transport.cluster.node import Node
from tests.hubs import PATIENCE, eventually
from tests.pages import ORIGIN, Page, command
from tests.provider import call
from tests.servers import Redis, cluster_env


@pytest.fixture
def redis(cleanup):
    return cleanup.enter_context(Redis())


@pytest.fixture
def nodes(start_hub, postgres, redis, tmp_path, monkeypatch):
    for module in ("subscriptions", "node"):  # On a busy machine, a node must not be taken for a frozen one.
        monkeypatch.setattr(f"tabwire.transport.cluster.{module}.ANSWER_SECONDS", PATIENCE)
    env = cluster_env(postgres, redis)
    return [start_hub(env=env, data=tmp_path / name) for name in "abc"]


@pytest.fixture
def carried(redis, cleanup):
    """Gives all that has been sent to Redis since it was last called."""
    client = cleanup.enter_context(Client.from_url(redis.url))
    monitor = cleanup.enter_context(client.monitor())

    def carried():
        client.echo("end")
        return "".join(iter(lambda: monitor.next_command()["command"], "ECHO end"))

    return carried


def apps_on(node):
    return sorted(app.ref.name for app in list(node.inner.presence.apps.values()))


def test_redis_carries_a_persons_state_only_while_they_are_on_two_nodes(
    nodes, open_tab, provider, carried, monkeypatch
):
    home, second, stranger = nodes
    open_tab(stranger).declare("theirs")
    tab = open_tab(home)
    tab.declare("map", command("draw"), command("faulty", input={"type": 5}), state={"zoom": "first-value"})
    chat = tab.chat()
    provider.script(call("draw"))
    chat.send()
    chat.approve()
    chat.ended()
    tab.publish("map", zoom="second-value")
    tab.settle()
    assert "-value" not in carried()
    assert [apps_on(node) for node in nodes] == [["map"], [], ["theirs"]]

    with Page(second, like=tab) as window:
        detail = window.request("describe", app=tab.app_id("map"))
        assert detail["problems"] == tab.request("describe", app=tab.app_id("map"))["problems"]
        assert (detail["state"], len(detail["problems"])) == ({"zoom": "second-value"}, 1)
        tab.publish("map", zoom="third-value")
        eventually(lambda: "third-value" in carried())
    assert [apps_on(node) for node in nodes] == [["map"], ["map"], ["theirs"]]

    monkeypatch.setattr("tabwire.transport.cluster.subscriptions._IDLE_SECONDS", 0)
    eventually(
        lambda: (
            [node.run(lambda hub: hub.services.get(Node).unsubscribe_idle()) for node in nodes] and not apps_on(second)
        )
    )
    tab.publish("map", zoom="fourth-value")
    tab.settle()
    assert "fourth-value" not in carried()
    assert open_tab(second, like=tab).request("describe", app=tab.app_id("map"))["state"] == {"zoom": "fourth-value"}


def test_a_node_that_subscribes_late_learns_of_iframes_and_linked_sites(nodes, open_tab):
    parent, frame = open_tab(nodes[0]), open_tab(nodes[1], origin="http://localhost:4000")
    linked, stranger = open_tab(nodes[1], origin="http://localhost:5000"), open_tab(nodes[2])
    for tab, name in ((parent, "table"), (frame, "map"), (linked, "list")):
        tab.declare(name, allow=[ORIGIN])
    frame.request("redeem_ticket", ticket=parent.request("issue_ticket", origin=frame.origin))
    linked.request("redeem_link_code", code=parent.request("issue_link_code"))
    eventually(lambda: len(parent.visible_apps()) == 3)
    assert apps_on(nodes[2]) == []
    window = open_tab(nodes[2], like=parent)
    assert [app["name"] for app in window.visible_apps()] == ["table", "map", "list"]
    assert (stranger.visible_apps(), frame.closed) == ([], None)


def test_a_declaration_that_is_being_read_reaches_a_node_that_subscribes_meanwhile(nodes, open_tab, monkeypatch):
    reading, subscribed = threading.Event(), threading.Event()
    apps = nodes[0].inner.services.get(Apps)
    read = apps._read
    monkeypatch.setattr(apps, "_read", lambda *given: reading.set() or (subscribed.wait(PATIENCE) and read(*given)))
    tab = open_tab(nodes[0])
    tab.send(type="declare", app="map", title="Map", commands=[])
    reading.wait(PATIENCE)
    open_tab(nodes[1], like=tab)
    subscribed.set()
    eventually(lambda: apps_on(nodes[1]) == ["map"])
