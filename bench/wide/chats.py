"""Long conversations and long replies."""

import asyncio

from bench.wide.rig import REPLY, order, say, shown


def _messages(events):
    return [event for event in events if event["type"] == "message"]


async def long_chat(rig, size):
    await rig.start()
    page = await rig.studio()
    await say(page, order("talk"))
    await shown(page, REPLY, "Hello")
    await page.goto("about:blank")  # The tab remembers its conversation.
    id = (await rig.rest("GET", "/conversations")).json()[0]["id"]
    client = await rig.socket()
    chat = await client.chat(conversation=id)
    for _ in range(size // 2 - 12):
        await chat.say(order("talk"))
    with rig.timed("Ten more exchanges in a chat of {} messages"):
        for _ in range(10):
            assert (await chat.say(order("talk"))).startswith("Hello")
    await chat.say(order("essay", 20))
    await client.leave(chat)  # Or it would open the chat again as the hub comes back.

    await rig.start()
    client = await rig.socket()
    with rig.timed("Open a chat of {} messages from disk, on a socket"):
        chat = await client.chat(conversation=id)
        while not any(event.get("text", "").endswith("The end.") for event in chat.events[-3:]):
            await asyncio.sleep(0.002)
    assert len(_messages(chat.events)) == size
    with rig.timed("Read a chat of {} messages by REST"):
        response = await rig.rest("GET", f"/conversations/{id}")
    assert len(_messages(response.json()["events"])) == size
    with rig.timed("Load the Studio with a chat of {} messages"):
        await page.goto(rig.url)
        await shown(page, REPLY, "The end.")
    while await (earlier := page.get_by_role("button", name="Show earlier messages")).count():
        await earlier.click()
    assert await page.locator("[data-role]").count() == size


async def long_reply(rig, size):
    """The model takes half a millisecond a word."""
    await rig.start()
    chat = await (await rig.socket()).chat()
    await chat.say(order("talk"))
    with rig.timed("Stream a reply of {} words to a socket"):
        reply = await chat.say(order("essay", size))
    assert reply.count("word") + reply.count("bold") == size
    page = await rig.studio()
    with rig.timed("Stream a reply of {} words into the chat"):
        await say(page, order("essay", size))
        await shown(page, REPLY, "The end.")
    assert await page.locator(f"{REPLY} strong").count() == size // 20
