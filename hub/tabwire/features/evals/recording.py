"""A model's replies, kept in a file so that cases can be run again with no key."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from tabwire.errors import Invalid, ModelError
from tabwire.features.evals.reading import read_json
from tabwire.features.evals.spec import Case
from tabwire.messages import phrase
from tabwire.models.interface import BlockDone, Finished, Model, ModelEvent, ModelRequest, Text, ToolCall
from tabwire.values import digest, new_id


class _Call(BaseModel):
    name: str
    arguments: str


class _Reply(BaseModel):
    text: str = ""
    calls: list[_Call] = []
    reason: Literal["end", "calls", "length", "refusal", "pause"]


class _RecordedCase(BaseModel):
    name: str
    prompt: str = ""
    """A digest of the instructions and tools that the model was first sent."""
    max_tools: int
    small: bool
    replies: list[_Reply] = []


class Recording(BaseModel):
    model: str
    cases: dict[str, _RecordedCase] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_json(path))
        except ValidationError:
            raise Invalid(phrase("evals.not_a_recording", path=path)) from None

    def text(self) -> str:
        return json.dumps(self.model_dump(), indent=2, ensure_ascii=False) + "\n"

    def recorder(self, case: Case, model: Model) -> Model:
        recorded = self.cases[_key(case)] = _RecordedCase(name=case.title, max_tools=model.max_tools, small=model.small)
        return _Recorder(model, recorded)

    def player(self, case: Case) -> "Player":
        return Player(self.model, self.cases.get(_key(case)))


def _key(case: Case) -> str:
    """The expected calls are not part of the key, so that they can be edited without recording again."""
    return digest(case.model_dump(mode="json", exclude={"expected"}, exclude_defaults=True))


def _prompt(request: ModelRequest) -> str:
    return digest([request.system, list(request.tools)])


class _Recorder(Model):
    def __init__(self, model: Model, recorded: _RecordedCase) -> None:
        self._model = model
        self._recorded = recorded
        self.name, self.small, self.is_agent = model.name, model.small, model.is_agent
        self.max_tools, self.context_chars = model.max_tools, model.context_chars

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        self._recorded.prompt = self._recorded.prompt or _prompt(request)
        texts, calls = [], []
        async with aclosing(self._model.stream(request)) as events:
            async for event in events:
                if isinstance(event, BlockDone) and event.block["type"] == "text":
                    texts.append(event.block["text"])
                elif isinstance(event, BlockDone) and event.block["type"] == "call":
                    calls.append(_Call(name=event.block["name"], arguments=event.block["arguments"]))
                elif isinstance(event, Finished):
                    self._recorded.replies.append(_Reply(text="\n\n".join(texts), calls=calls, reason=event.reason))
                yield event


class Player(Model):
    def __init__(self, name: str, recorded: _RecordedCase | None) -> None:
        self.name = name
        self.stale = False
        """Whether the instructions or tools have changed since the recording."""
        self._recorded = recorded
        self._played = 0
        if recorded:
            self.max_tools, self.small = recorded.max_tools, recorded.small

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        if self._recorded is None or self._played >= len(self._recorded.replies):
            raise ModelError(phrase("evals.reply_not_recorded"))
        if not self._played:
            self.stale = self._recorded.prompt != _prompt(request)
        reply = self._recorded.replies[self._played]
        self._played += 1
        if reply.text.strip():
            yield BlockDone(Text(type="text", text=reply.text))
        for call in reply.calls:
            yield BlockDone(ToolCall(type="call", id=new_id(), name=call.name, arguments=call.arguments))
        yield Finished(reply.reason)
