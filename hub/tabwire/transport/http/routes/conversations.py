"""Chatting, calling commands and deciding, for programs."""

import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from tabwire.core.callers.direct_calls import DirectCalls
from tabwire.core.callers.tickets import Candidates, DirectCall
from tabwire.core.chats.allowed_tools import AllowedTools
from tabwire.core.chats.chats import Chats
from tabwire.core.chats.decisions import Decisions
from tabwire.core.chats.inbox import Inbox
from tabwire.core.chats.views import ConversationView, Views
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.presence import Presence
from tabwire.core.runs.conversations import Conversations
from tabwire.protocol.events import Event
from tabwire.protocol.options import Options
from tabwire.protocol.requests import Opened
from tabwire.protocol.shapes import Allowance, AppDetail, Call, Card, ConversationInfo, Decision, Id
from tabwire.transport.http.access import Anyone, Use
from tabwire.values import Json, JsonObject, checked, new_id

router = APIRouter(tags=["Conversations"])

Wait = Annotated[float, Query(ge=0, le=600, description="Seconds to wait for the end before answering.")]


async def _own(conversation: str, person: Anyone, chats: Use[Chats]) -> Conversation:
    return await chats.get(person, conversation)


Own = Annotated[Conversation, Depends(_own)]


class NewConversation(BaseModel):
    bot: str = ""
    draft: bool = False


class NewMessage(BaseModel):
    text: str
    id: Id = Field(default_factory=new_id, description="A message with an id that has been seen is not added again.")
    options: Options | None = None
    attachments: list[Id] = Field([], description="The ids of files that have been uploaded.")


class Log(BaseModel):
    seq: int
    events: list[Event]


class Pairing(BaseModel):
    app: Id


class NewCall(BaseModel):
    app: Id = Field(description="An app's name or id.")
    command: Id
    arguments: JsonObject = {}
    bot: str = ""
    id: Id = Field(default_factory=new_id, description="A call with an id that has been seen is not run again.")


class Called(BaseModel):
    id: str
    conversation: str
    call: Call


async def _own_view(own: Own, person: Anyone, views: Use[Views]) -> ConversationView:
    return await views.conversation(person, own)


OwnView = Annotated[ConversationView, Depends(_own_view)]


def log_after(conversation: Conversation, view: ConversationView, after: int) -> Log:
    events = view.events([event for commit in conversation.commits_after(after) for event in commit.events])
    return Log.model_validate({"seq": conversation.last_seq, "events": events})


@router.get("/apps")
async def list_apps(person: Anyone, views: Use[Views]) -> list[AppDetail]:
    """The open apps that you may pair with, with their commands and state. A bot's token gets what it shows."""
    view = views.apps(person)
    return [view.detail(app) for app in view.visible()]


@router.get("/conversations")
async def list_conversations(person: Anyone, chats: Use[Chats], bot: str | None = None) -> list[ConversationInfo]:
    return await chats.listed(person, bot)


@router.post("/conversations", status_code=201)
async def create_conversation(new: NewConversation, person: Anyone, chats: Use[Chats]) -> Opened:
    return await chats.describe(chats.create(person, new.bot, draft=new.draft))


@router.get("/conversations/{conversation}", response_model_exclude_none=True)
async def read_conversation(own: Own, view: OwnView, after: Annotated[int, Query(ge=0)] = 0) -> Log:
    """The events after a sequence number."""
    return log_after(own, view, after)


@router.delete("/conversations/{conversation}", status_code=204)
async def delete_conversation(own: Own, conversations: Use[Conversations]) -> None:
    await conversations.delete(own.id)


@router.post("/conversations/{conversation}/messages", response_model_exclude_none=True)
async def send_message(
    message: NewMessage,
    own: Own,
    view: OwnView,
    person: Anyone,
    chats: Use[Chats],
    conversations: Use[Conversations],
    wait: Wait = 60,
) -> Log:
    """Say something, and get the events since then. The turn is over when they hold its `run_ended`."""
    before = own.last_seq
    run = await chats.say(person, own, message.id, checked(message.text), [], message.options, message.attachments)
    await own.stored()
    if own.state.has_run(run):  # A message to staff starts none.
        with suppress(TimeoutError):
            async with asyncio.timeout(wait):
                await conversations.ending(own, run)
    return log_after(own, view, before)


@router.post("/conversations/{conversation}/stop", status_code=204)
async def stop_conversation(own: Own, chats: Use[Chats]) -> None:
    chats.stop(own)
    await own.stored()


@router.post("/conversations/{conversation}/group", status_code=204)
async def pair_app(pairing: Pairing, own: Own, person: Anyone, chats: Use[Chats]) -> None:
    chats.pair(person, own, pairing.app)
    await own.stored()


@router.patch("/conversations/{conversation}/variables")
async def set_variables(values: JsonObject, own: Own, view: OwnView, chats: Use[Chats]) -> JsonObject:
    """Set some of the conversation's variables, and get them all."""
    await chats.set_variables(own, checked(values))
    await own.stored()
    return view.variables(own.state.variables)


@router.get("/conversations/{conversation}/handles/{handle:path}")
async def read_handle(conversation: str, handle: str, person: Anyone, decisions: Use[Decisions]) -> Json:
    return await decisions.read_handle(person, conversation, handle)


@router.post("/conversations/{conversation}/decisions", status_code=204)
async def decide(conversation: str, decisions: list[Decision], person: Anyone, service: Use[Decisions]) -> None:
    checked([decision.model_dump() for decision in decisions])
    await service.decide(person, conversation, decisions)


@router.get("/allowed", response_model_exclude_none=True)
async def list_allowed(person: Anyone, service: Use[AllowedTools], conversation: str | None = None) -> list[Allowance]:
    """What may run with no card: in this conversation, and in your tabs for tokens, MCP clients and buttons."""
    return await service.listed(person, conversation)


@router.delete("/conversations/{conversation}/allowed/{id}", status_code=204)
async def withdraw(conversation: str, id: str, person: Anyone, service: Use[AllowedTools]) -> None:
    """Take back an allowance, so that its tool asks again."""
    await service.withdraw(person, conversation, id)


@router.get("/inbox", response_model_exclude_none=True)
async def list_inbox(person: Anyone, inbox: Use[Inbox]) -> list[Card]:
    """The calls outside your own chats that wait for you."""
    return inbox.cards(person)


@router.post("/calls", response_model_exclude_none=True)
async def call_command(
    call: NewCall, person: Anyone, direct: Use[DirectCalls], presence: Use[Presence], views: Use[Views], wait: Wait = 60
) -> Called:
    """Run a command with no model. If it is still waiting for approval after `wait`, post it again with its id."""
    asked = DirectCall(call.id, call.app, call.command, checked(call.arguments), call.bot)
    conversation, id = await direct.start(person, asked, lambda *_: Candidates(presence.named(person, call.app)))
    view = await views.conversation(person, conversation)
    outcome = await direct.outcome(conversation, id, wait)
    return Called(id=call.id, conversation=conversation.id, call=view.call(outcome))
