"""Tool retrieval: choosing which tools to list when a bot has more than the model can take.

Changing the list invalidates the provider's prompt cache, so it is kept for as long as it has every tool needed.
"""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tabwire.core.agent.history import calls_in
from tabwire.core.agent.offers import Offers
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.tools.tool import Bound, Invocation, Outcome, Tool, Toolset
from tabwire.errors import TabwireError
from tabwire.messages import phrase
from tabwire.models.interface import Message
from tabwire.person import Person
from tabwire.schema import compile_schema, portable_name
from tabwire.search import RELEVANT, Embedder, Embedders, Hit, ToolIndex, ToolText

logger = logging.getLogger(__name__)

PATIENCE = 3.0
"""Seconds to wait for an embedding model before falling back to keyword search."""
_BEST = 10
_FOUND = 5
_SHORTLIST = 5
_NEAR_THE_BEST = 0.75
_SUMMARY_CHARS = 200
_INDEXES_KEPT = 32
_RETRY_SECONDS = 30

SEARCH_TOOLS = Tool(
    "retrieval:search_tools",
    "search_tools",
    phrase("title.find_tool"),
    "There are more tools than are listed. If none of these fits, search for one. What it finds can then be called.",
    compile_schema(
        {
            "type": "object",
            "properties": {"query": {"type": "string", "minLength": 1, "description": "What the tool should do."}},
            "required": ["query"],
        }
    ),
    phrase("title.built_in"),
    read_only=True,
    approval=False,
)
_BINDING = Binding.model_construct(tool=SEARCH_TOOLS.ref)


@dataclass(frozen=True, eq=False)
class Finder(Bound):
    """The `search_tools` tool, together with the tools that it searches."""

    among: Offers
    most: int
    """How many tools the list may hold, this one included."""

    @property
    def finds(self) -> int:
        return max(1, min(_FOUND, self.most // 2))


def finder_for(offers: Offers, most: int) -> Finder:
    return Finder(portable_name(SEARCH_TOOLS.name, offers.tools), _BINDING, SEARCH_TOOLS, False, offers, most)


def document_of(bound: Bound) -> ToolText:
    """The parts of a tool that are indexed."""
    return ToolText(bound.alias, bound.description, bound.schema.raw, bound.tool.questions)


def question_in(messages: Sequence[Message]) -> str:
    return next((message["text"] for message in reversed(messages) if message["role"] == "user"), "")


def choose(
    finder: Finder, ranked: Sequence[tuple[str, float]], messages: Sequence[Message], before: Sequence[str]
) -> list[str]:
    """The aliases to list, in the order of the bindings, followed by the search tool's."""
    tools, room = finder.among.tools, finder.most - 1
    used = [call["name"] for each in reversed(messages) if each["role"] == "assistant" for call in calls_in(each)]
    relevant = [alias for alias, score in ranked if score >= RELEVANT]
    built_in = [alias for alias, bound in tools.items() if bound.tool.ref.startswith("builtin:")]

    def first(*groups: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(alias for group in groups for alias in group if alias in tools))[:room]

    needed = first(_found(finder, messages), relevant[:1], built_in, used, relevant[: min(_BEST, room // 2)])
    wanted = before if set(needed) <= set(before) else first(needed, relevant, before)
    chosen = set(first(wanted, (alias for alias, _ in ranked), tools))
    return [*(alias for alias in tools if alias in chosen), finder.alias]


def shortlist(
    finder: Finder, ranked: Sequence[tuple[str, float]], messages: Sequence[Message]
) -> tuple[list[str], int]:
    """For a small model, which reads slowly and does not search: the best few, and how many of them lead.

    Those lead whose score is near the best, and so does the tool last used before the person's latest message.
    """
    asked = max((at for at, each in enumerate(messages) if each["role"] == "user"), default=0)
    used = [call["name"] for each in messages[:asked] if each["role"] == "assistant" for call in calls_in(each)]
    best = ranked[: min(_SHORTLIST, finder.most)]
    near = [alias for alias, score in best if score >= min(best[0][1], best[0][1] * _NEAR_THE_BEST)]
    leading = [alias for alias in dict.fromkeys([*near, *used[-1:]]) if alias in finder.among.tools][: finder.most]
    return list(dict.fromkeys([*leading, *(alias for alias, _ in best)]))[: finder.most], len(leading)


def _found(finder: Finder, messages: Sequence[Message]) -> list[str]:
    """The aliases that the model's searches have found since the person's last message, latest first."""
    found: list[str] = []
    for reply, results in pairwise(messages):
        if results["role"] == "user":
            found = []
        elif reply["role"] == "assistant" and results["role"] == "tool":
            for call, result in zip(calls_in(reply), results["results"], strict=False):
                if call["name"] == finder.alias:
                    found[:0] = [line.partition(":")[0] for line in result["text"].splitlines()]
    return found


class _Indexes:
    """The indexes of one set of tools. The keyword index is used while the embedding index is built."""

    def __init__(self, tools: Sequence[Bound], embedder: Embedder | None) -> None:
        self._documents = [document_of(bound) for bound in tools]
        self._embedder = embedder
        self._keyword: ToolIndex | None = None
        self._began = self._tried = time.monotonic()
        self.semantic = asyncio.create_task(self._build())

    async def search(self, question: str, offers: Offers, patience: float | None) -> list[Hit]:
        among = offers.tools.keys() - offers.unavailable
        if not self.semantic.done():
            # Only turns that start soon after the build began wait for it.
            await asyncio.wait([self.semantic], timeout=patience and max(0, self._began + patience - time.monotonic()))
        if self.semantic.done() and not self.semantic.cancelled():
            if index := self.semantic.result():
                try:
                    return await asyncio.wait_for(index.search(question, len(among), among=among), patience)
                except (TabwireError, TimeoutError) as error:
                    logger.warning("Tools were ranked by words alone. %s", str(error) or "The embedding was slow.")
            elif time.monotonic() > self._tried + _RETRY_SECONDS:
                self._tried, self.semantic = time.monotonic(), asyncio.create_task(self._build())
        self._keyword = self._keyword or await ToolIndex.build(self._documents, None)
        return await self._keyword.search(question, len(among), among=among)

    async def _build(self) -> ToolIndex | None:
        try:
            return await ToolIndex.build(self._documents, self._embedder)
        except TabwireError as error:
            logger.warning("Tools are ranked by words alone. %s", error)
            return None


class Retrieval(Toolset):
    kind = "retrieval"

    def __init__(self, embedders: Embedders | None = None) -> None:
        self._embedders = embedders
        self._indexes: OrderedDict[tuple[object, ...], _Indexes] = OrderedDict()

    def prepare(self, bot: Bot, offers: Offers) -> _Indexes:
        # One embedding model for all the tools, since different models' scores cannot be compared.
        named = [bot.embedding_model, *(bound.tool.embedding_model for bound in offers.tools.values())]
        model = next(filter(None, named), None)
        key = (model, *((bound.digest, *bound.tool.questions) for bound in offers.tools.values()))
        if key not in self._indexes:
            try:
                embedder = self._embedders.get(model) if self._embedders else None
            except TabwireError as error:
                logger.warning("Tools are ranked by words alone. %s", error)
                embedder = None
            self._indexes[key] = _Indexes(list(offers.tools.values()), embedder)
            if len(self._indexes) > _INDEXES_KEPT:
                self._indexes.popitem(last=False)[1].semantic.cancel()
        self._indexes.move_to_end(key)
        return self._indexes[key]

    async def rank(self, bot: Bot, offers: Offers, question: str, patience: float | None = PATIENCE) -> list[Hit]:
        """Every tool that is available now, best first."""
        return await self.prepare(bot, offers).search(question, offers, patience)

    def close(self) -> None:
        for indexes in self._indexes.values():
            indexes.semantic.cancel()

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        return SEARCH_TOOLS if binding is _BINDING else None

    async def execute(self, invocation: Invocation) -> Outcome:
        finder = invocation.request.bound
        assert isinstance(finder, Finder)
        hits = await self.rank(invocation.request.bot, finder.among, invocation.arguments["query"])
        found = [finder.among.tools[hit.key].spec for hit in hits[: finder.finds] if hit.score > 0]
        lines = [f"{tool.name}: {' '.join(tool.description.split())[:_SUMMARY_CHARS]}" for tool in found]
        return Outcome("ok", "\n".join(lines) or "No tool matches those words.")
