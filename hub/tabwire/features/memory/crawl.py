"""Crawling a website to train a bot on it."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from tabwire.errors import TabwireError
from tabwire.features.memory.web import Web
from tabwire.files.sections import Document
from tabwire.net import RequestFailed

MOST_PAGES = 200
_NO_TEXT = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico", ".zip", ".gz", ".mp3", ".mp4", ".css", ".js")


@dataclass(frozen=True)
class Visit:
    url: str
    found: Document | TabwireError
    known: int
    """How many pages have been found so far, including those beyond `MOST_PAGES`."""


async def crawl(web: Web, start: str, depth: int) -> AsyncIterator[Visit]:
    """Breadth first, within the first page's origin. A failure is raised only for the first page."""
    public_only = True
    try:
        start, first = await web.read(start)
    except RequestFailed as error:
        # The author may name an intranet site. A public site may not redirect to one.
        if error.reason != "not_public" or error.sent:
            raise
        public_only = False
        start, first = await web.read(start, public_only=False)
    origin = urlsplit(start)[:2]
    queue, queued, read = [(start, 0)], {start}, {start}
    for at, (url, level) in enumerate(queue):
        if at == MOST_PAGES:
            return
        try:
            final, document = await web.read(url, public_only=public_only) if at else (start, first)
        except TabwireError as error:
            yield Visit(url, error, len(queue))
            continue
        if at and (final in read or urlsplit(final)[:2] != origin):
            continue
        read.add(final)
        for link in document.links if level < depth else []:
            parts = urlsplit(link.url)
            if parts[:2] == origin and link.url not in queued and not parts.path.lower().endswith(_NO_TEXT):
                queued.add(link.url)
                queue.append((link.url, level + 1))
        yield Visit(final, document, len(queue))
