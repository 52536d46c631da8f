"""How a streaming reply is cut into frames."""

import asyncio

from tabwire.core.conversations import subscribers
from tabwire.store.logs import Commit


async def test_the_first_text_goes_at_once_and_the_rest_is_gathered_but_never_overtaken(monkeypatch):
    monkeypatch.setattr(subscribers, "_DELTA_SECONDS", 3_600)
    frames, chat = asyncio.Queue(), subscribers.Subscribers("chat")
    chat.join(frames.put_nowait, 0)
    chat.write("run", "reply", "One")
    assert (await asyncio.wait_for(frames.get(), 30)).text == "One"
    for text in (" two", " three"):
        chat.write("run", "reply", text)
        await asyncio.sleep(0)
    assert frames.empty()
    chat.tell(Commit(1, 0, [{"type": "state"}], []))
    assert (frames.get_nowait().text, frames.get_nowait().type) == (" two three", "events")
