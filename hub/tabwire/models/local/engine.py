"""A running llama.cpp server, used through the Chat Completions adapter, and the prompts that it keeps on disk."""

import os
import re
from collections.abc import AsyncGenerator, Iterator, Sequence, Set
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import aiohttp

from tabwire.errors import ModelError
from tabwire.messages import phrase
from tabwire.models.chat import ChatCompletions
from tabwire.models.chat_reader import ChatReader
from tabwire.models.connection import Client, Connection, Provider
from tabwire.models.hosted import Exchange
from tabwire.models.interface import (
    AssistantMessage,
    Finished,
    Message,
    ModelEvent,
    ModelRequest,
    Text,
    TextDelta,
    UserMessage,
)
from tabwire.models.local.draft import Draft, Token
from tabwire.models.mending import Option
from tabwire.values import Json, JsonObject, digest, new_id

_KEPT_BYTES = 1_000_000_000
_RIVALS = 8
_LIKE_A_CONTROL_TOKEN = re.compile(r"<[^\s<>]{1,40}>|\[/?[A-Z_]{3,30}\]")


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str
    texts: Sequence[str]
    """The user's and the model's in turn, starting and ending with the user's."""


class _Loopback(Connection):
    def _load(self) -> Client:
        """No SDK to import, and never through a proxy."""
        headers = {"authorization": f"Bearer {self.provider.api_key}", "content-type": "application/json"}
        return Client(self.provider.url or "", headers, None, True)


class _TokenReader(ChatReader):
    def __init__(self, author: str, tokens: list[Token]) -> None:
        super().__init__(author)
        self._tokens = tokens

    def read(self, event: JsonObject) -> Iterator[ModelEvent]:
        for choice in event.get("choices") or ():
            self._tokens += map(Token.of, (choice.get("logprobs") or {}).get("content", ()))
        return super().read(event)


class _Sampled(ChatCompletions):
    """With llama.cpp's own fields in the request, such as `grammar`."""

    def __init__(self, connection: Connection, fields: JsonObject, tokens: list[Token]) -> None:
        super().__init__(connection, "local")
        self._fields, self._tokens = fields, tokens

    def exchange(self, request: ModelRequest, without: Set[Option]) -> Exchange:
        exchange = super().exchange(request, without)
        exchange.body.update(self._fields, chat_template_kwargs={"enable_thinking": False})
        return replace(exchange, reader=_TokenReader(self.name, self._tokens))


class Engine:
    """The caller makes one request at a time. The server remembers the last prompt, and reads only what differs."""

    def __init__(self, url: str, key: str, prompts: str, build: str) -> None:
        self._connection = _Loopback(Provider("local", "openai", key, url), saved=False)
        self._session = aiohttp.ClientSession(
            url, headers={"authorization": f"Bearer {key}"}, connector=aiohttp.TCPConnector(force_close=True)
        )
        self._folder, self._build = Path(prompts), build
        self._begun: str | None = None

    async def write(self, prompt: Prompt, grammar: str, most_tokens: int, draft: Draft) -> AsyncGenerator[str, None]:
        """Fill in the draft, and yield each piece of its text."""
        fields = {"grammar": grammar, "max_tokens": most_tokens, "logprobs": True, "top_logprobs": _RIVALS}
        async with aclosing(self._generate(prompt, fields, draft.tokens)) as events:
            async for event in events:
                if isinstance(event, TextDelta):
                    draft.text += event.text
                    yield event.text
                elif isinstance(event, Finished):
                    draft.is_cut, draft.prompt_tokens = event.reason == "length", event.input_tokens

    async def _generate(
        self, prompt: Prompt, fields: JsonObject, tokens: list[Token]
    ) -> AsyncGenerator[ModelEvent, None]:
        system, *texts = await self._escaped([prompt.system, *prompt.texts])
        messages: list[Message] = [
            AssistantMessage(role="assistant", blocks=[Text(type="text", text=text)], prefix="")
            if at % 2
            else UserMessage(role="user", text=text)
            for at, text in enumerate(texts)
        ]
        model = _Sampled(self._connection, fields, tokens)
        async with aclosing(model.stream(ModelRequest(system, messages, temperature=0))) as events:
            async for event in events:
                yield event

    async def read(self, prompt: Prompt) -> None:
        async for _ in self._generate(prompt, {"max_tokens": 1}, []):
            pass

    async def begin(self, start: Prompt) -> None:
        """Have the server hold the start of many prompts: from disk, or else by reading it and saving it there."""
        name = f"{self._build}-{digest([start.system, start.texts])}.kv"
        if name == self._begun:
            return
        is_first, self._begun = self._begun is None, None
        if not await self._restore(self._folder / name):
            # Another saved prompt has the same rules and examples at its start.
            if is_first and (others := self._saved(f"{self._build}-*.kv")):
                await self._restore(others[0])
            await self.read(start)
            await self._save(self._folder / name)
        self._begun = name

    async def is_up(self) -> bool:
        with suppress(ModelError):
            return await self._post("/tokenize", content="") is not None
        return False

    async def close(self) -> None:
        await self._connection.close()
        await self._session.close()

    async def _restore(self, file: Path) -> bool:
        try:
            os.utime(file)  # The files least recently used are deleted first.
        except OSError:
            return False
        return await self._post("/slots/0?action=restore", filename=file.name) is not None

    async def _save(self, file: Path) -> None:
        """A full disk costs only time. Other hubs share the folder, so the file appears once it is whole."""
        draft = file.with_name(f"{new_id()}.partial")
        with suppress(OSError):
            if await self._post("/slots/0?action=save", filename=draft.name) is not None:
                draft.replace(file)
            draft.unlink(missing_ok=True)
            room = _KEPT_BYTES
            for each in self._saved("*"):
                if (room := room - each.stat().st_size) < 0:
                    each.unlink()

    def _saved(self, pattern: str) -> list[Path]:
        """The most recently used first."""
        with suppress(OSError):
            return sorted(self._folder.glob(pattern), key=lambda file: -file.stat().st_mtime)
        return []

    async def _escaped(self, texts: list[str]) -> list[str]:
        """Break up control tokens, so that text such as an app's result cannot end a turn or start one."""
        if not (found := {each for text in texts for each in _LIKE_A_CONTROL_TOKEN.findall(text)}):
            return texts
        split = await self._post("/tokenize", content=" ".join(found), parse_special=True, with_pieces=True)
        control = {str(token["piece"]) for token in split["tokens"]} if split else found

        def broken(match: re.Match[str]) -> str:
            return f"{match[0][0]} {match[0][1:]}" if match[0] in control else match[0]

        return [_LIKE_A_CONTROL_TOKEN.sub(broken, text) for text in texts]

    async def _post(self, path: str, **body: Json) -> JsonObject | None:
        """None if the server refuses."""
        try:
            async with self._session.post(path, json=body) as response:
                return await response.json() if response.ok else None
        except aiohttp.ClientError as error:
            raise ModelError(phrase("model.unreachable", provider="the embedded model"), transient=True) from error
