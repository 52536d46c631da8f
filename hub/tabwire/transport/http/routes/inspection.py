"""What the model was sent in a conversation with a draft, and what came of it."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.records import ModelRequested
from tabwire.errors import NotFound
from tabwire.messages import phrase
from tabwire.protocol.shapes import Call
from tabwire.transport.http.access import Author
from tabwire.transport.http.routes.conversations import Own
from tabwire.values import JsonObject

router = APIRouter(prefix="/conversations/{conversation}", tags=["Conversations"])


class RequestStep(BaseModel):
    number: int
    at: int
    model: str
    reply: list[JsonObject]
    input_tokens: int
    output_tokens: int
    milliseconds: int


class CallStep(BaseModel):
    at: int
    call: Call


class SentTool(BaseModel):
    name: str
    description: str
    input: JsonObject


class SentRequest(BaseModel):
    system: str
    messages: list[JsonObject]
    tools: list[SentTool] = Field(description="With the parameters that are left to the model.")


def _requests(conversation: Conversation) -> list[tuple[int, ModelRequested]]:
    return [(at, record) for at, record in conversation.stored_records() if isinstance(record, ModelRequested)]


@router.get("/steps", response_model_exclude_none=True)
async def list_steps(_: Author, own: Own) -> list[RequestStep | CallStep]:
    """Model requests and calls, in the order that they began. Requests are kept only for drafts."""
    requests = [
        RequestStep(
            number=number, at=at - ms, model=model, reply=reply, input_tokens=read, output_tokens=wrote, milliseconds=ms
        )
        for number, (at, (_run, model, _request, reply, read, wrote, ms)) in enumerate(_requests(own), 1)
    ]
    calls: dict[str, CallStep] = {}
    for commit in own.commits:
        for id in (event["call"]["id"] for event in commit.events if event["type"] == "call"):
            calls.setdefault(id, CallStep(at=commit.at, call=own.state.calls[id]))
    steps: list[RequestStep | CallStep] = [*requests, *calls.values()]
    return sorted(steps, key=lambda step: step.at)


@router.get("/requests/{number}")
async def read_request(number: Annotated[int, Path(ge=1)], _: Author, own: Own) -> SentRequest:
    """The system prompt, messages and tools of one request, before they are put into the provider's format."""
    for _at, record in _requests(own)[number - 1 : number]:
        # Its tools are dataclasses until the conversation has been loaded again.
        return SentRequest.model_validate_json(orjson.dumps(record.request))
    raise NotFound(phrase("chat.no_such_request", number=number))
