"""Training a bot and talking to it."""

import re
from uuid import uuid4

MEMORY = "/bots/guide/memory"


class Talk:
    def __init__(self, hub, provider, open_tab, **tab):
        self.hub, self.provider, self._open_tab = hub, provider, open_tab
        self.tab = open_tab(hub, **tab)
        self.chat = self.tab.chat("guide")

    def stranger(self, **tab):
        return Talk(self.hub, self.provider, self._open_tab, **tab)

    def anew(self):
        self.chat = self.tab.chat("guide")
        return self

    def send(self, text, **options):
        self.chat.request("send", id=uuid4().hex, text=text, options=options or None)

    def say(self, text, **options):
        """The newest message as the model was sent it, with its context."""
        self.send(text, **options)
        ending = self.chat.ended()
        assert ending["status"] == "done", ending
        return self.provider.requests[-1].last_text

    def recalled(self, text, **options):
        return re.findall(r"^\[\d+\] (.*?): ", self.say(text, **options), re.MULTILINE)

    def teach(self, title=None, text=None, collection=0, **site):
        lesson = site or {"title": title, "text": text}
        return self.hub.api.post(f"{MEMORY}/{collection}/lessons?wait=60", json=lesson).raise_for_status().json()

    def upload(self, name, data, query="wait=60"):
        return self.hub.api.put(f"{MEMORY}/0/files/{name}?{query}", content=data).raise_for_status().json()

    def sources(self, collection=0):
        return {each["name"]: each for each in self.hub.api.get(f"{MEMORY}/{collection}/sources").json()}

    @property
    def reply(self):
        return self.chat.events("message")[-1]

    @property
    def notes(self):
        return "\n".join(each["text"] for each in self.chat.events("message") if each["role"] == "system")
