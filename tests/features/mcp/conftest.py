import pytest

from tests.features.mcp.clients import over_http
from tests.hubs import eventually
from tests.pages import command


class Approver:
    """The person, at the hub's page."""

    def __init__(self, hub):
        self._hub = hub

    def waiting(self):
        return self._hub.api.get("/inbox").json()

    def card(self):
        [card] = eventually(self.waiting)
        return card

    def decide(self, action="approve", card=None, **more):
        card = card or self.card()
        decision = {"interrupt": card["call"]["interrupt"]["id"], "action": action, **more}
        assert self._hub.api.post(f"/conversations/{card['conversation']}/decisions", json=[decision]).is_success


@pytest.fixture
def person(hub):
    return Approver(hub)


@pytest.fixture
def tab(hub, open_tab):
    page = open_tab(hub)
    page.declare("counter", command("add"), command("peek", read_only=True), state={"count": 0})
    return page


@pytest.fixture
def connect(hub, cleanup):
    return lambda token=None, mode="auto": cleanup.enter_context(over_http(hub, token or hub.token(), mode))
