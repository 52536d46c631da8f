"""A toolset whose tools come from published definitions."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Generic, TypeVar

from tabwire.core.definitions.base import Definition
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.tools.tool import Invocation, Tool, Toolset
from tabwire.person import Person

D = TypeVar("D", bound=Definition)


def split_ref(ref: str) -> tuple[str, str]:
    """The definition's name, and the tool's name within it."""
    name, _, tool = ref.partition(":")[2].partition("/")
    return name, tool


class VersionedToolset(Toolset, Generic[D]):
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

    async def located(self, invocation: Invocation) -> tuple[D, str]:
        """The version of the definition that the gate checked, and the tool's name within it."""
        name, tool = split_ref(invocation.call.tool)
        assert invocation.version
        return await self._library.at(self._model, name, invocation.version), tool

    def _version(self, name: str) -> int | None:
        entry = self._library.find(self._model.model_fields["kind"].default, name)
        return entry.version if entry else None

    async def _at(self, name: str, version: int | None) -> dict[str, Tool]:
        if version is None:
            return {}
        if (name, version) not in self._tools:
            definition = await self._library.at(self._model, name, version)
            self._tools.setdefault(
                (name, version), {tool.ref: replace(tool, version=version) for tool in self.tools_of(definition)}
            )
        return self._tools[name, version]
