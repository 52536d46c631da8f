"""Searching memory as a tool. Which bot and collection it reads is in the tool's ref, so only an author chooses."""

import re
from functools import lru_cache

from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.options import Chosen
from tabwire.core.tools.tool import Invocation, Outcome, Tool, Toolset
from tabwire.errors import Invalid
from tabwire.features.memory.retrieved_context import scopes_of
from tabwire.features.memory.search import MemorySearch
from tabwire.features.memory.store import MemoryStore
from tabwire.features.memory.uses import use_passage
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.schema import compile_schema

_REF = re.compile(r"memory:search(?:/([a-zA-Z][\w-]*)/(\d{1,4}))?", re.ASCII)
_INPUT = {
    "type": "object",
    "properties": {
        "query": {"type": "string", "minLength": 1, "description": "What to look for, in plain words."},
        "limit": {"type": "integer", "minimum": 1, "maximum": 15, "description": "How many passages. 5 by default."},
    },
    "required": ["query"],
}


@lru_cache(maxsize=1_000)
def _tool(ref: str, bot: str | None, collection: str | None) -> Tool:
    title = f"Search {bot}, collection {collection}" if bot else phrase("memory.search_title")
    about = "Search the documents and notes that have been learned. Cite a passage by its number, as [1]."
    return Tool(ref, "search_memory", title, about, compile_schema(_INPUT), "Memory", read_only=True, approval=False)


class MemoryTools(Toolset):
    kind = "memory"
    ref_form = r"search(?:/(?P<bot>[^/]+)/\d{1,4})?"
    finds_drafts = True

    def __init__(self, store: MemoryStore, search: MemorySearch, library: Library) -> None:
        self._store = store
        self._search = search
        self._library = library

    async def tools(self, person: Person) -> list[Tool]:
        tools = [_tool("memory:search", None, None)]
        for bot in sorted(self._store.bots):
            numbers = [str(collection.number) for collection in await self._store.collections(bot)]
            tools += [_tool(f"memory:search/{bot}/{number}", bot, number) for number in numbers]
        return tools

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        ref = _REF.fullmatch(binding.tool)
        return _tool(ref[0], ref[1], ref[2]) if ref and (not ref[1] or self._library.find("bot", ref[1])) else None

    async def execute(self, invocation: Invocation) -> Outcome:
        run, bot, arguments = invocation.run, invocation.request.bot, invocation.arguments
        ref = _REF.fullmatch(invocation.call.tool)
        assert ref
        if ref[1]:
            bot, collections = self._library.draft(Bot, ref[1]), [int(ref[2])]
        elif self._library.find("bot", bot.name):
            changes = run.input.get("options") if run.state.program == "turn" else None
            collections = [0, Chosen.of(bot.options, changes).collection]
        else:
            raise Invalid(phrase("memory.needs_bot"))
        scopes = scopes_of(run, bot.name, collections)
        found = await self._search.search(
            arguments["query"], scopes, int(arguments.get("limit", 5)), bot.memory.min_score
        )
        passages = []
        for each in found:
            source = use_passage(run.conversation, each.passage)
            passages.append(source.model_dump(exclude_none=True) | {"score": round(each.score, 3)})
        return Outcome("ok", {"passages": passages})
