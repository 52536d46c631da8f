"""Retrieving context for a message from memory, its links and web search, and remembering the exchange."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field

from tabwire.core.agent.citations import EXCHANGE
from tabwire.core.agent.turn_context import Retrieved, TurnContext
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.options import Chosen
from tabwire.core.runs.run import Run, id_at
from tabwire.errors import TabwireError
from tabwire.features.memory.forgetting import Forgetting
from tabwire.features.memory.learning import Learning, text_document
from tabwire.features.memory.search import MemorySearch
from tabwire.features.memory.store import Learned, MemoryStore, Passage, Scope
from tabwire.features.memory.tables import memory_sources as sources
from tabwire.features.memory.uses import use_passage
from tabwire.features.memory.web import Result, Web, links_in
from tabwire.files.sections import Link
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.search import Entry, Index

_MOST_LINKS = 5
_PAGES_PER_LEVEL = 3
_LINKS_RANKED = 1_000
_BEST_FROM_PAGES = 5
_OPENING_PASSAGES = 6
"""Shared among the links in a message. "Summarise this" matches nothing in a page, so its start always goes in."""
_TITLE_CHARS = 80


@dataclass
class _Browsing:
    """The state of reading the pages for one message."""

    person: Person
    scope: Scope
    model: str | None
    tried: set[str] = field(default_factory=set)
    links: list[Link] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def scopes_of(run: Run, bot: str, collections: Sequence[int]) -> list[Scope]:
    """The scopes that the run's person may search in these collections."""
    scopes = [scope for each in collections for scope in (Scope(bot, each), Scope.of(run.person, bot, each))]
    return list(dict.fromkeys([*scopes, Scope.of(run.person, bot, 0, run.conversation.id)]))


class MemoryContext(TurnContext):
    def __init__(
        self, store: MemoryStore, search: MemorySearch, learning: Learning, web: Web, forgetting: Forgetting
    ) -> None:
        self._store = store
        self._search = search
        self._learning = learning
        self._web = web
        self._forgetting = forgetting

    def has_memory(self, bot: Bot) -> bool:
        return bool(bot.memory.lessons) or bot.name in self._store.bots

    def applies(self, bot: Bot, chosen: Chosen) -> bool:
        return chosen.browse or chosen.web_search or (chosen.memories > 0 and bot.name in self._store.bots)

    async def retrieve(self, run: Run, bot: Bot, chosen: Chosen, text: str) -> Retrieved:
        only_in = None if bot.memory.keep_pages else run.conversation.id
        browsing = _Browsing(run.person, Scope.of(run.person, bot.name, 0, only_in), bot.embedding_model)
        await self._forget_replaced(run)
        passages: list[Passage] = []
        if chosen.browse and (links := links_in(text)):
            run.conversation.subscribers.wait(run.id, phrase("memory.reading_links"))
            passages += await self._browse(browsing, links)
        if chosen.web_search:
            run.conversation.subscribers.wait(run.id, phrase("memory.searching_web"))
            passages += await self._search_web(browsing, bot, text, chosen.depth)
        if browsing.tried:
            passages += [each.passage for each in await self._search.search(text, [browsing.scope], _BEST_FROM_PAGES)]
        if chosen.memories:
            scopes = scopes_of(run, bot.name, [0, chosen.collection])
            if browsing.tried:
                scopes.remove(browsing.scope)
            recalled = await self._search.search(text, scopes, chosen.memories, bot.memory.min_score)
            passages = [each.passage for each in recalled] + passages
        numbers = [use_passage(run.conversation, passage).number for passage in passages]
        return Retrieved(list(dict.fromkeys(numbers)), browsing.problems)

    async def before_request(self, conversation: Conversation) -> None:
        await self._forgetting.update(conversation)

    async def learn(self, run: Run, bot: Bot, chosen: Chosen, said: str, answer: str) -> None:
        """A replay stores it under the same name, which replaces the first copy."""
        title = f"{EXCHANGE}{' '.join(said.split())[:_TITLE_CHARS]}"
        document = text_document(title, f"The person said: {said}\n\nThe answer was: {answer}")
        scope = Scope.of(run.person, bot.name, chosen.collection)
        await self._learning.learn(scope, run.id_at("exchange"), document, bot.embedding_model)
        await self._forget_replaced(run)

    async def _forget_replaced(self, run: Run) -> None:
        """What was learned from the turns that this one replaces must not come back to the model as a memory."""
        conversation, tree = run.conversation, run.conversation.state.tree
        if len(tree.versions(run.id)) > 1:
            names = [id_at(conversation, each, "exchange") for each in tree.hidden]
            learned = (sources.c.bot == conversation.header.bot) & sources.c.name.in_(names)
            self._search.scopes_changed(await self._store.remove(learned))

    async def _browse(self, browsing: _Browsing, links: list[str]) -> list[Passage]:
        if len(links) > _MOST_LINKS:
            browsing.problems.append(phrase("memory.too_many_links", most=_MOST_LINKS))
        pages = await _read_all([self._read(browsing, url) for url in links[:_MOST_LINKS]])
        return await self._first_passages(pages, _OPENING_PASSAGES // max(len(pages), 1))

    async def _search_web(self, browsing: _Browsing, bot: Bot, text: str, depth: int) -> list[Passage]:
        try:
            results = (await self._web.search(bot.web_search, text))[:_PAGES_PER_LEVEL]
        except TabwireError as error:
            browsing.problems.append(phrase("memory.web_not_searched", error=error))
            return []
        if not results:
            browsing.problems.append(phrase("memory.web_found_nothing"))
        browsing.links.clear()
        pages = await _read_all([self._read(browsing, each.url, each) for each in results])
        for _ in range(depth - 1):
            links = {link.url: link.text for link in browsing.links if link.url not in browsing.tried}
            browsing.links.clear()
            await _read_all([self._read(browsing, url, Result(url, "", "")) for url in await _best_links(links, text)])
        return await self._first_passages(pages, 1)

    async def _read(self, browsing: _Browsing, url: str, listing: Result | None = None) -> Learned | None:
        """Many sites block crawlers. For a search result, the provider's snippet is then used in place of the page."""
        if url in browsing.tried:
            return None
        browsing.tried.add(url)
        try:
            try:
                _, document = await self._web.read(url, browsing.person)
            except TabwireError:
                if listing is None:
                    raise
                document = text_document(listing.title or url, listing.snippet)
            browsing.links += document.links
            learned = await self._learning.learn(browsing.scope, url, document, browsing.model, url=url)
        except TabwireError as error:
            browsing.problems += (
                [] if listing else [phrase("memory.link_not_read", url=url, cause=str(error).removeprefix(f"{url} "))]
            )
            return None
        browsing.problems += [] if listing else [f"{url}: {note}" for note in learned.notes]
        return learned

    async def _first_passages(self, pages: list[Learned], each: int) -> list[Passage]:
        keys = [(page.id, number) for page in pages for number in range(each)]
        found = await self._store.passages(keys)
        return [found[key] for key in keys if key in found]


async def _read_all(reads: list[Awaitable[Learned | None]]) -> list[Learned]:
    return [page for page in await asyncio.gather(*reads) if page]


async def _best_links(links: dict[str, str], text: str) -> list[str]:
    """The links to follow, ranked by their text and URL. If none match, the first ones in the page."""
    urls, index = list(links)[:_LINKS_RANKED], Index()
    await index.add(None, [Entry(url, f"{links[url]} {url}") for url in urls])
    hits = await index.search(text, None, [None], limit=len(urls))
    return [hit.key for hit in hits[:_PAGES_PER_LEVEL]]
