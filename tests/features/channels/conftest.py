import pytest

from tests.features.channels.stand_ins import Webhook, WhatsApp
from tests.features.states.shop import shop

HELPER = {"name": "helper", "bindings": [{"tool": "builtin:ask"}]}


@pytest.fixture
def whatsapp(cleanup):
    return cleanup.enter_context(WhatsApp())


@pytest.fixture
def webhook(cleanup):
    return cleanup.enter_context(Webhook())


@pytest.fixture
def open_line(start_hub, provider):
    """Start a hub with a channel to this far end. Unless told otherwise, its model repeats what it is sent."""
    provider.respond = lambda request: f"Re: {request.last_text.splitlines()[-1]}"

    def start(far_end, bot="helper", load=None, **options):
        load = load or ([HELPER] if bot == "helper" else shop())
        return far_end.connect(start_hub(load=[*load, far_end.channel(bot)], **options))

    return start
