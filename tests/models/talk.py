"""The least that an agent does: keep a history, and add each reply to it."""

from tabwire.models.interface import BlockDone, ModelRequest, ReasoningDelta, ToolSpec
from tabwire.values import digest

ADD = ToolSpec("add", "Add a number.", {"type": "object", "properties": {"n": {"type": "integer"}}})


class Talk:
    def __init__(self, model):
        self.model = model
        self.system = "Be brief."
        self.tools = [ADD]
        self.messages = [{"role": "user", "text": "Hello"}]
        self.events = []

    def request(self, **options):
        prefix = digest([self.model.name, self.system, [tool.name for tool in self.tools]])
        return ModelRequest(self.system, self.messages, self.tools, prefix, **options)

    async def step(self, **options):
        request, self.events = self.request(**options), []
        async for event in self.model.stream(request):
            self.events.append(event)
        self.messages.append({"role": "assistant", "blocks": self.blocks, "prefix": request.prefix})
        return self.events[-1]

    def say(self, text, **rest):
        self.messages.append({"role": "user", "text": text, **rest})

    def answer(self, text="ok", status="ok", context="", **rest):
        ids = [block["id"] for block in self.blocks if block["type"] == "call"]
        results = [{"id": each, "text": text, "status": status, **rest} for each in ids]
        self.messages.append({"role": "tool", "results": results, "context": context})

    @property
    def blocks(self):
        return [event.block for event in self.events if isinstance(event, BlockDone)]

    @property
    def reasoning(self):
        """As it streamed, and as it is kept."""
        streamed = "".join(event.text for event in self.events if isinstance(event, ReasoningDelta))
        return streamed, "".join(block.get("text", "") for block in self.blocks if block["type"] == "thought")

    @property
    def calls(self):
        return [(block["name"], block["arguments"]) for block in self.blocks if block["type"] == "call"]
