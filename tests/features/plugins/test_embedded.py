"""The embedded model is sure of values that it copies from a reply example. Its tokens are scripted here."""

from tabwire.core.definitions.binding import Binding
from tabwire.core.tools.tool import bind
from tabwire.features.plugins.methods import tool_of
from tabwire.features.plugins.plugin_spec import Plugin
from tabwire.models.interface import BlockDone, ModelRequest
from tabwire.models.local.answer import Answer
from tests.features.plugins.apis import documented_definitions
from tests.models.local.test_answers import Scripted, call, user


async def test_it_asks_over_several_turns_in_place_of_copying_the_example():
    plugin = Plugin(**documented_definitions()[0])
    tool = tool_of(plugin, plugin.methods[0])
    spec, messages, asked = bind(tool.name, Binding(tool=tool.ref), tool).spec, [], []

    async def answer(text, **written):
        messages.append(user(text))
        model = Scripted(*[call(tool.name, **written)] * 3, chance=0.99)
        events = Answer(ModelRequest("", messages, [spec]), model.generate).events()
        [block] = [event.block async for event in events if isinstance(event, BlockDone)]
        asked.append(model.jobs[-1].messages[-1]["content"])
        messages.append({"role": "assistant", "blocks": [block], "prefix": ""})
        return block.get("text") or block["arguments"]

    assert "“address” and “day”?" in await answer("Check the weather", address="Beijing", day="today")
    assert "for “day”?" in await answer("Madrid", address="Madrid", day="today")
    assert await answer("Today", address="Madrid", day="today") == '{"address": "Madrid", "day": "today"}'
    assert asked[-1] == "Check the weather Madrid Today"
