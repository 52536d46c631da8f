"""The embedded model is sure of values that it copies from a reply example. Its tokens are scripted here."""

from tabwire.core.definitions.binding import Binding
from tabwire.core.tools.tool import bind
from tabwire.features.plugins.methods import tool_of
from tabwire.features.plugins.plugin_spec import Plugin
from tests.features.plugins.apis import documented_definitions
from tests.models.local.scripted import Scripted, said, user


async def test_it_asks_over_several_turns_in_place_of_copying_the_example():
    plugin = Plugin(**documented_definitions()[0])
    tool = tool_of(plugin, plugin.methods[0])
    spec, messages = bind(tool.name, Binding(tool=tool.ref), tool).spec, []

    async def answer(text, address):
        reply = await Scripted([spec], f'{tool.name}(address="{address}", day="today")').answer(*messages, user(text))
        messages.extend([user(text), said(reply)])
        return reply

    assert "“address” and “day”?" in await answer("Check the weather", "Beijing")
    assert "as “day”?" in await answer("Beijing", "Beijing")
    assert await answer("Today", "Beijing") == [(tool.name, {"address": "Beijing", "day": "today"})]
