import pytest

from tests.pages import command


@pytest.fixture
def tab(hub, open_tab):
    """A page with a counter app."""
    page = open_tab(hub)
    page.declare("counter", command("add", undoable=True), command("peek", read_only=True), state={"count": 0})
    return page


@pytest.fixture
def chat(tab):
    return tab.chat()
