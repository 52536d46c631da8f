import pytest

from tests.features.plugins.apis import Api, bot, plugin, publish


@pytest.fixture
def api():
    with Api() as server:
        yield server


@pytest.fixture
def chat_with(hub, api, open_tab):
    """Publish a plugin of these methods on `api`, and open a chat with a bot that binds them all."""

    def start(*methods, **fields):
        tools = [f"plugin:shop/{method['name']}" for method in methods]
        publish(hub, plugin(*methods, **{"base_url": api.url} | fields), bot(*tools))
        return open_tab(hub).chat("clerk")

    return start
