import pytest

from tests.core.auth.test_sign_in import SECRET
from tests.core.tools.test_authority import PAY
from tests.pages import ORIGIN


@pytest.fixture
def till(start_hub, open_tab):
    """Start a hub with these definitions, and open a chat with the clerk beside a till."""

    def start(*definitions, user=None):
        settings = {"jwt": {"secret": SECRET}, "allow_origin": [ORIGIN]} if user else {}
        listed = {"usage": {"origins": [ORIGIN]}} if user else {}
        hub = start_hub(load=[each | listed for each in definitions], **settings)
        tab = open_tab(hub, token=user)
        tab.declare("till", PAY)
        return hub, tab, tab.chat("clerk")

    return start
