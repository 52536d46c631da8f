"""Reading web pages, and asking a search provider."""

import html
import re
from dataclasses import dataclass
from functools import partial

from tabwire.core.definitions.options import WebSearch
from tabwire.errors import Invalid, NotFound
from tabwire.files.jobs import reading
from tabwire.files.sections import Document
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.net import Http, Reply
from tabwire.person import Person
from tabwire.store.secrets import Secrets
from tabwire.workers.pool import Workers

_BRAVE = "https://api.search.brave.com"
_QUERY_WORDS, _QUERY_CHARS = 50, 400  # Brave refuses more.
_SEARXNG_MARKS = re.compile(r"(?<!\S)[!:<]+")  # To SearXNG these are commands: `!!` redirects to the first result.
_SECONDS = 10
_LINK = re.compile(r"https?://[^\s\x00-\x1f<>\"`，。、；！？（）]+", re.IGNORECASE)
_TAG = re.compile(r"</?\w[^<>]*>")
_LONGEST_URL = 2_000


@dataclass(frozen=True)
class Result:
    url: str
    title: str
    snippet: str


def links_in(text: str) -> list[str]:
    """The URLs in a text, without trailing punctuation."""
    links = []
    for link in _LINK.findall(text):
        link = link[:_LONGEST_URL].partition("](")[0].partition("#")[0]
        while link[-1] in ".,;:!?'*]" or (link[-1] == ")" and link.count(")") > link.count("(")):
            link = link[:-1]
        links.append(link)
    return list(dict.fromkeys(links))


class Web:
    def __init__(self, http: Http, secrets: Secrets, workers: Workers) -> None:
        self._http = http
        self._secrets = secrets
        self._workers = workers

    async def read(self, url: str, person: Person | None = None, *, public_only: bool = True) -> tuple[str, Document]:
        """The page's address after redirects, and its text. `person` is set if a person's message led to it."""
        from tabwire.files.documents import read_page

        if len(url) > _LONGEST_URL:
            raise Invalid(phrase("memory.url_too_long", most=_LONGEST_URL))
        reply = await self._http.request("GET", url, public_only=public_only, seconds=_SECONDS, max_bytes=10 * MIB)
        if not reply.ok:
            raise (NotFound if reply.status in (404, 410) else Invalid)(f"{url} answered {reply.status}.")
        work = partial(read_page, reply.url, reply.body, reply.media_type, reply.charset)
        job = reading(reply.url, reply.body, work, linked=person is not None)
        return reply.url, await self._workers.in_process(person, job)

    async def search(self, settings: WebSearch | None, text: str) -> list[Result]:
        query = " ".join(text.split()[:_QUERY_WORDS])[:_QUERY_CHARS]
        if settings and settings.provider == "searxng" and settings.url:
            url = f"{settings.url.rstrip('/').removesuffix('/search')}/search"
            reply = await self._ask(url, {"q": _SEARXNG_MARKS.sub("", query), "format": "json"}, {})
            _check(reply, "SearXNG", {403: "List json under search.formats in its settings.yml."})
            path, snippet = ["results"], "content"
        elif settings and settings.provider == "brave" and settings.secret:
            key = {"x-subscription-token": await self._secrets.get(settings.secret)}
            reply = await self._ask(f"{(settings.url or _BRAVE).rstrip('/')}/res/v1/web/search", {"q": query}, key)
            _check(reply, "Brave Search", dict.fromkeys((401, 403, 422), "Check its key."))
            path, snippet = ["web", "results"], "description"
        else:
            raise Invalid(phrase("memory.no_search_provider"))
        try:
            found = reply.json()
            for step in path:
                found = found.get(step) or {}
            return [
                Result(each["url"], _text(each.get("title")), _text(each.get(snippet)))
                for each in found
                if _LINK.fullmatch(each.get("url") or "") and len(each["url"]) <= _LONGEST_URL
            ]
        except (AttributeError, TypeError):
            raise Invalid(phrase("memory.bad_search_reply")) from None

    async def _ask(self, url: str, query: dict[str, str], headers: dict[str, str]) -> Reply:
        headers = {"accept": "application/json", **headers}
        # An author chose this address, so it may be private, as a SearXNG's often is. Redirects are not followed.
        return await self._http.request(
            "GET", url, query=query, headers=headers, public_only=False, seconds=_SECONDS, redirects=0
        )


def _check(reply: Reply, provider: str, fixes: dict[int, str]) -> None:
    if not reply.ok:
        fix = (fixes | {429: "Its rate limit was reached."}).get(reply.status, "")
        if "location" in reply.headers:
            fix = "It redirects. Set its url to where it has moved."
        raise Invalid(phrase("memory.search_failed", provider=provider, answer=f"{reply.status}. {fix}".strip()))


def _text(marked_up: str | None) -> str:
    return html.unescape(_TAG.sub("", marked_up or ""))
