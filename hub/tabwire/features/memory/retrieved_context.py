"""What memory and the web bring to one message, and what is kept of it afterwards."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field

from tabwire.core.agent.turn_context import Retrieved, TurnContext
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.options import Chosen
from tabwire.core.runs.run import Run
from tabwire.errors import TabwireError
from tabwire.features.memory.archive import Archive, Learned, Passage, Scope
from tabwire.features.memory.forgetting import Forgetting
from tabwire.features.memory.learning import Learning, plain
from tabwire.features.memory.recall import Recall
from tabwire.features.memory.uses import use_passage
from tabwire.features.memory.web import Result, Web, links_in
from tabwire.files.sections import Link
from tabwire.person import Person
from tabwire.search import Entry, Index

_MOST_LINKS = 5
_PAGES_PER_LEVEL = 3
_LINKS_WEIGHED = 1_000
_BEST_FROM_PAGES = 5
_OPENING_PASSAGES = 6
"""Shared among the links in a message. "Summarise this" matches nothing in a page, so its start always goes in."""
_TITLE_CHARS = 80


@dataclass
class _Reading:
    """The pages that one message leads to."""

    person: Person
    scope: Scope
    model: str | None
    tried: set[str] = field(default_factory=set)
    links: list[Link] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def scopes_of(run: Run, bot: str, collections: Sequence[int]) -> list[Scope]:
    """What the run's person may recall from these collections."""
    scopes = [scope for each in collections for scope in (Scope(bot, each), Scope.of(run.person, bot, each))]
    return list(dict.fromkeys([*scopes, Scope.of(run.person, bot, 0, run.conversation.id)]))


class MemoryContext(TurnContext):
    def __init__(self, archive: Archive, recall: Recall, learning: Learning, web: Web, forgetting: Forgetting) -> None:
        self._archive = archive
        self._recall = recall
        self._learning = learning
        self._web = web
        self._forgetting = forgetting

    def has_memory(self, bot: Bot) -> bool:
        return bool(bot.memory.lessons) or bot.name in self._archive.bots

    def applies(self, bot: Bot, chosen: Chosen) -> bool:
        return chosen.browse or chosen.web_search or (chosen.memories > 0 and bot.name in self._archive.bots)

    async def retrieve(self, run: Run, bot: Bot, chosen: Chosen, text: str) -> Retrieved:
        reading = _Reading(run.person, Scope.of(run.person, bot.name, 0, run.conversation.id), bot.embedding_model)
        passages: list[Passage] = []
        if chosen.browse and (links := links_in(text)):
            run.conversation.subscribers.wait(run.id, "Reading the links")
            passages += await self._browse(reading, links)
        if chosen.web_search:
            run.conversation.subscribers.wait(run.id, "Searching the web")
            passages += await self._search(reading, bot, text, chosen.depth)
        if reading.tried:
            passages += [each.passage for each in await self._recall.search(text, [reading.scope], _BEST_FROM_PAGES)]
        if chosen.memories:
            scopes = scopes_of(run, bot.name, [0, chosen.collection])
            if reading.tried:
                scopes.remove(reading.scope)
            recalled = await self._recall.search(text, scopes, chosen.memories, bot.memory.min_score)
            passages = [each.passage for each in recalled] + passages
        numbers = [use_passage(run.conversation, passage).number for passage in passages]
        return Retrieved(list(dict.fromkeys(numbers)), reading.problems)

    async def before_request(self, conversation: Conversation) -> None:
        await self._forgetting.update(conversation)

    async def learn(self, run: Run, bot: Bot, chosen: Chosen, said: str, answer: str) -> None:
        """A replay keeps it under the same name, and so only once."""
        title = f"You said: {' '.join(said.split())[:_TITLE_CHARS]}"
        document = plain(title, f"The person said: {said}\n\nThe answer was: {answer}")
        scope = Scope.of(run.person, bot.name, chosen.collection)
        await self._learning.learn(scope, run.id_at("exchange"), document, bot.embedding_model)

    async def _browse(self, reading: _Reading, links: list[str]) -> list[Passage]:
        if len(links) > _MOST_LINKS:
            reading.problems.append(f"Only the first {_MOST_LINKS} links were read.")
        pages = await _together([self._read(reading, url) for url in links[:_MOST_LINKS]])
        return await self._openings(pages, _OPENING_PASSAGES // max(len(pages), 1))

    async def _search(self, reading: _Reading, bot: Bot, text: str, depth: int) -> list[Passage]:
        try:
            results = (await self._web.search(bot.web_search, text))[:_PAGES_PER_LEVEL]
        except TabwireError as error:
            reading.problems.append(f"The web was not searched. {error}")
            return []
        if not results:
            reading.problems.append("The web search found nothing.")
        reading.links.clear()
        pages = await _together([self._read(reading, each.url, each) for each in results])
        for _ in range(depth - 1):
            links = {link.url: link.text for link in reading.links if link.url not in reading.tried}
            reading.links.clear()
            await _together([self._read(reading, url, Result(url, "", "")) for url in await _likeliest(links, text)])
        return await self._openings(pages, 1)

    async def _read(self, reading: _Reading, url: str, listing: Result | None = None) -> Learned | None:
        """Many sites refuse programs. Of a search result, the provider's snippet then has to do."""
        if url in reading.tried:
            return None
        reading.tried.add(url)
        try:
            try:
                _, document = await self._web.read(url, reading.person)
            except TabwireError:
                if listing is None:
                    raise
                document = plain(listing.title or url, listing.snippet)
            reading.links += document.links
            learned = await self._learning.learn(reading.scope, url, document, reading.model, url=url)
        except TabwireError as error:
            reading.problems += [] if listing else [f"{url} was not read: {str(error).removeprefix(f'{url} ')}"]
            return None
        reading.problems += [] if listing else [f"{url}: {note}" for note in learned.notes]
        return learned

    async def _openings(self, pages: list[Learned], each: int) -> list[Passage]:
        keys = [(page.id, number) for page in pages for number in range(each)]
        found = await self._archive.passages(keys)
        return [found[key] for key in keys if key in found]


async def _together(reads: list[Awaitable[Learned | None]]) -> list[Learned]:
    return [page for page in await asyncio.gather(*reads) if page]


async def _likeliest(links: dict[str, str], text: str) -> list[str]:
    """By the words of each link and its address. Where none match, the first in the main text."""
    urls, index = list(links)[:_LINKS_WEIGHED], Index()
    await index.add(None, [Entry(url, f"{links[url]} {url}") for url in urls])
    hits = await index.search(text, None, [None], limit=len(urls))
    return [hit.key for hit in hits[:_PAGES_PER_LEVEL]]
