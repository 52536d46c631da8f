"""A conversation's state, data, actions and chat log, for programs."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from tabwire.core.agent.bots import Bots
from tabwire.core.agent.offers import Offering
from tabwire.core.chats.chat_calls import ChatCalls, withheld
from tabwire.core.chats.chats import Chats
from tabwire.core.chats.readings import Readings
from tabwire.core.chats.staff_views import ChatLine
from tabwire.core.chats.views import Views
from tabwire.core.runs.conversations import Conversations
from tabwire.core.tools.variables import current_state
from tabwire.errors import NotFound
from tabwire.features.objects.routes import Usable
from tabwire.features.objects.store import key_of
from tabwire.features.states.case_log import CaseLogs
from tabwire.features.states.chat_log import ChatLog, LogEntry, Role
from tabwire.features.states.states import States
from tabwire.messages import phrase
from tabwire.person import OWNER
from tabwire.protocol.shapes import Id, Offer
from tabwire.transport.http.access import Anyone, Author, Use
from tabwire.transport.http.routes.conversations import Called, Wait
from tabwire.transport.http.routes.takeovers import Visit
from tabwire.values import JsonObject, checked, new_id

router = APIRouter(tags=["States"])


async def _access(
    conversation: str, person: Anyone, chats: Use[Chats], conversations: Use[Conversations], readings: Use[Readings]
) -> Visit:
    """One's own conversation, or one in which one is staff."""
    if "author" not in person.scopes:
        with suppress(NotFound):
            return Visit(person, await chats.get(person, conversation))
    found = await conversations.get(conversation)
    return Visit(await readings.as_staff(person, found), found)


Access = Annotated[Visit, Depends(_access)]


async def _trusted_access(access: Access) -> Visit:
    if access.person.user != OWNER:
        access.person.require("author")
    return access


TrustedAccess = Annotated[Visit, Depends(_trusted_access)]


class StateAction(Offer):
    model_may_call: bool
    roles: list[str]


class ConversationState(BaseModel):
    state: str | None
    variables: JsonObject
    actions: list[StateAction] = Field(description="Those that you can run in this state.")


class StateChange(BaseModel):
    state: str | None = None
    variables: JsonObject = {}


class NewAction(BaseModel):
    arguments: JsonObject = {}
    id: Id = Field(default_factory=new_id, description="An action with an id that has been seen is not run again.")


class NewLogEntry(BaseModel):
    role: Role
    text: str
    reply: bool = Field(False, description="Have the model answer it.")
    id: Id = Field(default_factory=new_id, description="A message with an id that has been seen is not added again.")


@dataclass(frozen=True)
class _StateReader:
    bots: Use[Bots]
    offering: Use[Offering]
    calls: Use[ChatCalls]
    views: Use[Views]

    async def read(self, access: Visit) -> ConversationState:
        person, conversation = access.person, access.conversation
        bot = await self.bots.of(conversation)
        tools = (await self.offering.offers(conversation, bot, person)).tools
        actions = [
            StateAction(**offer.model_dump(), model_may_call=bound.binding.model_may_call, roles=bound.binding.roles)
            for offer in await self.calls.offers(person, conversation)
            if (bound := tools.get(offer.alias))
        ]
        await conversation.stored()
        state = current_state(conversation, bot)
        variables = (await self.views.conversation(person, conversation)).variables(conversation.state.variables)
        return ConversationState(state=state, variables=variables, actions=actions)


StateReader = Annotated[_StateReader, Depends()]


@router.get("/conversations/{conversation}/state")
async def read_state(access: Access, reader: StateReader) -> ConversationState:
    return await reader.read(access)


@router.patch("/conversations/{conversation}/state")
async def change_state(
    change: StateChange, access: TrustedAccess, bots: Use[Bots], states: Use[States], reader: StateReader
) -> ConversationState:
    """Set variables, locked ones too, and move to a state. For the owner's tokens and for authors."""
    bot = await bots.of(access.conversation)
    await states.change(access.conversation, bot, access.person, checked(change.variables), change.state)
    return await reader.read(access)


@router.post("/conversations/{conversation}/actions/{alias}", response_model_exclude_none=True)
async def run_action(
    alias: str,
    action: NewAction,
    access: Access,
    bots: Use[Bots],
    offering: Use[Offering],
    calls: Use[ChatCalls],
    views: Use[Views],
    wait: Wait = 60,
) -> Called:
    """Run one of the bot's tools with no model. If it still waits for approval after `wait`, post it again."""
    person, conversation = access.person, access.conversation
    bot, run = await bots.of(conversation), f"call:{action.id}"
    repeated = run in conversation.state.runs or run in conversation.state.endings
    if not repeated and alias not in (await offering.offers(conversation, bot, person)).tools:
        why = withheld(bot, person, alias)
        raise NotFound(phrase("states.no_such_action", alias=alias, why=f" {why}" if why else ""))
    calls.run_offer(person, conversation, action.id, alias, checked(action.arguments))
    call = (await views.conversation(person, conversation)).call(await calls.outcome(conversation, run, wait))
    return Called(id=action.id, conversation=conversation.id, call=call)


@router.get("/conversations/{conversation}/log", response_model_exclude_none=True)
async def read_chat_log(access: TrustedAccess, log: Use[ChatLog]) -> list[LogEntry]:
    """The system prompt as it stands, and all that the model has been told and has said."""
    return await log.read(access.person, access.conversation)


@router.post("/conversations/{conversation}/log", response_model_exclude_none=True)
async def append_to_chat_log(
    entry: NewLogEntry, access: TrustedAccess, log: Use[ChatLog], conversations: Use[Conversations], wait: Wait = 60
) -> list[LogEntry]:
    """Add a message, once any turn in progress is over, and get the log. The person does not see a system message."""
    conversation = access.conversation
    run = log.append(access.person, conversation, entry.id, entry.role, checked(entry.text), reply=entry.reply)
    await conversation.stored()
    with suppress(TimeoutError):
        async with asyncio.timeout(wait):
            await conversations.ending(conversation, run)
    return await log.read(access.person, conversation)


@router.get("/case-logs/{type}/{key:path}", response_model_exclude_none=True)
async def read_case_log(key: str, person: Author, kind: Usable, cases: Use[CaseLogs]) -> list[ChatLine]:
    """What was said and done about an object, oldest first, by the bots that have `state_on.keep_log`."""
    return await cases.read(kind.name, person.tenant, key_of(kind, key))
