"""A conversation keeps its bot's version from its first message, and not from when it was opened."""

from tabwire.core.definitions.bot import Bot


def test_an_empty_chat_gets_the_version_that_is_published_at_its_first_message(hub, provider):
    def publish(instructions):
        hub.run(lambda inner: inner.library.put([Bot(name="guide", instructions=instructions)], "Test"))

    publish("Withdrawn.")
    id = hub.api.post("/conversations", json={"bot": "guide"}).json()["conversation"]["id"]
    for instructions in ("Mended.", "Later."):
        publish(instructions)
        hub.api.post(f"/conversations/{id}/messages", json={"text": "Hello"}).raise_for_status()
        assert provider.requests[-1].system.startswith("Mended.")
        hub.restart()
