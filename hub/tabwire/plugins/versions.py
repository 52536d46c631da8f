"""A toolset whose tools come from published definitions, and that runs the version which a card was shown for."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Generic, TypeVar

from tabwire.person import Person
from tabwire.runs.conversation import Conversation
from tabwire.runs.run import Run
from tabwire.spec.base import Definition
from tabwire.spec.binding import Binding
from tabwire.spec.bot import Bot
from tabwire.store.library import Library
from tabwire.tools.passage import passage_of, remember
from tabwire.tools.tool import Bound, Invocation, NotRun, Order, Target, Tool, Toolset
from tabwire.values import JsonObject

D = TypeVar("D", bound=Definition)


def split_ref(ref: str) -> tuple[str, str]:
    """The definition's name, and the tool's name within it."""
    name, _, tool = ref.partition(":")[2].partition("/")
    return name, tool


class Versioned(Toolset, Generic[D]):
    def __init__(self, model: type[D], library: Library) -> None:
        self._model = model
        self._library = library
        self._tools: dict[tuple[str, int], dict[str, Tool]] = {}

    @abstractmethod
    def tools_of(self, definition: D) -> Iterable[Tool]: ...

    async def tools(self, person: Person) -> list[Tool]:
        names = [definition.name for definition in self._library.all_published(self._model)]
        return [tool for name in names for tool in (await self._at(name, self._version(name))).values()]

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        name = split_ref(binding.tool)[0]
        return (await self._at(name, self._version(name))).get(binding.tool)

    async def offered(self, conversation: Conversation, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        name = split_ref(binding.tool)[0]
        return (await self._at(name, self._version(name, self._kept(conversation, name)))).get(binding.tool)

    async def locate(self, run: Run, order: Order, bound: Bound, passage: JsonObject) -> Target:
        conversation, name = run.conversation, split_ref(bound.tool.ref)[0]
        version = self._version(name, passage.get("version") or self._kept(conversation, name))
        tool = (await self._at(name, version)).get(bound.tool.ref)
        if tool is None:
            raise NotRun(f"{bound.tool.title} is no longer available.")
        remember(conversation, conversation.state.calls[run.id_at(order.path)], version=version)
        # "Allow for this conversation" must not cover an endpoint that is published later. An author's test
        # conversation is the exception: it is there to try what was just published.
        if bound.needs_approval and not conversation.is_draft and not self._kept(conversation, name):
            conversation.note("fact", self._fact(name), version)
        return Target(tool)

    async def located(self, invocation: Invocation) -> tuple[D, str]:
        """The definition as `locate` found it, and the tool's name within it."""
        name, tool = split_ref(invocation.call.tool)
        version = passage_of(invocation.run.conversation, invocation.call)["version"]
        return await self._library.at(self._model, name, version), tool

    def _fact(self, name: str) -> str:
        return f"version:{self.kind}:{name}"

    def _kept(self, conversation: Conversation, name: str) -> int | None:
        kept: int | None = conversation.state.facts.get(self._fact(name))
        return kept

    def _version(self, name: str, kept: int | None = None) -> int | None:
        """Deleting a definition stops all its versions, whatever takes its name."""
        kind = self._model.model_fields["kind"].default
        return None if self._library.is_deleted(kind, name, kept) else kept or self._library.entry(kind, name).version

    async def _at(self, name: str, version: int | None) -> dict[str, Tool]:
        if version is None:
            return {}
        if (name, version) not in self._tools:
            definition = await self._library.at(self._model, name, version)
            self._tools.setdefault((name, version), {tool.ref: tool for tool in self.tools_of(definition)})
        return self._tools[name, version]
