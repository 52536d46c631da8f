"""A conversation's state, data, actions and chat log, for programs."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from tabwire.core.chats.direct import withheld
from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.hub import Hub
from tabwire.core.tools.authority import current_state
from tabwire.errors import NotFound
from tabwire.features.states.chat_log import ChatLog, LogEntry, Role, person_in
from tabwire.features.states.states import States
from tabwire.person import OWNER, Person
from tabwire.protocol.shapes import Id, Offer
from tabwire.transport.http.access import Anyone, TheHub
from tabwire.transport.http.routes.conversations import Called, Wait
from tabwire.values import JsonObject, checked, new_id

router = APIRouter(prefix="/conversations/{conversation}", tags=["States"])


@dataclass(frozen=True)
class _Visit:
    person: Person
    conversation: Conversation


async def _visit(conversation: str, person: Anyone, hub: TheHub) -> _Visit:
    """One's own conversation or, for an author, anyone's in their tenant."""
    if "author" not in person.scopes:
        return _Visit(person, await hub.chats.get(person, conversation))
    found = await hub.conversations.get(conversation)
    theirs = person if found.header.user == person.user else person_in(found)
    foreign = person.user != OWNER and (found.header.user == OWNER or not theirs or theirs.tenant != person.tenant)
    if foreign or found.header.kind != "chat" or person.bot not in (None, found.header.bot):
        raise gone()
    return _Visit(replace(person, tenant=theirs.tenant) if theirs else person, found)


Visit = Annotated[_Visit, Depends(_visit)]


async def _trusted(visit: Visit) -> _Visit:
    if visit.person.user != OWNER:
        visit.person.require("author")
    return visit


Trusted = Annotated[_Visit, Depends(_trusted)]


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


async def _standing(hub: Hub, visit: _Visit) -> ConversationState:
    person, conversation = visit.person, visit.conversation
    bot = await hub.agent.bots.of(conversation)
    tools = (await hub.agent.offering.offers(conversation, bot, person)).tools
    actions = [
        StateAction(**offer.model_dump(), model_may_call=bound.binding.model_may_call, roles=bound.binding.roles)
        for offer in await hub.calls.offers(person, conversation)
        if (bound := tools.get(offer.alias))
    ]
    await conversation.stored()
    state = current_state(conversation, bot)
    variables = (await hub.views.conversation(person, conversation)).variables(conversation.state.variables)
    return ConversationState(state=state, variables=variables, actions=actions)


@router.get("/state")
async def read_state(visit: Visit, hub: TheHub) -> ConversationState:
    return await _standing(hub, visit)


@router.patch("/state")
async def change_state(change: StateChange, visit: Trusted, hub: TheHub) -> ConversationState:
    """Set variables, locked ones too, and move to a state. For the owner's tokens and for authors."""
    bot = await hub.agent.bots.of(visit.conversation)
    await hub.feature(States).change(visit.conversation, bot, visit.person, checked(change.variables), change.state)
    return await _standing(hub, visit)


@router.post("/actions/{alias}", response_model_exclude_none=True)
async def run_action(alias: str, action: NewAction, visit: Visit, hub: TheHub, wait: Wait = 60) -> Called:
    """Run one of the bot's tools with no model. If it still waits for approval after `wait`, post it again."""
    person, conversation = visit.person, visit.conversation
    bot, run = await hub.agent.bots.of(conversation), f"call:{action.id}"
    repeated = run in conversation.state.runs or run in conversation.state.endings
    if not repeated and alias not in (await hub.agent.offering.offers(conversation, bot, person)).tools:
        why = withheld(bot, person, alias) or ""
        raise NotFound(f'This conversation has no action "{alias}" that you may run. {why}'.strip())
    hub.calls.run_offer(person, conversation, action.id, alias, checked(action.arguments))
    call = (await hub.views.conversation(person, conversation)).call(await hub.calls.outcome(conversation, run, wait))
    return Called(id=action.id, conversation=conversation.id, call=call)


@router.get("/log", response_model_exclude_none=True)
async def read_chat_log(visit: Trusted, hub: TheHub) -> list[LogEntry]:
    """The system prompt as it stands, and all that the model has been told and has said."""
    return await hub.feature(ChatLog).read(visit.person, visit.conversation)


@router.post("/log", response_model_exclude_none=True)
async def append_to_chat_log(entry: NewLogEntry, visit: Trusted, hub: TheHub, wait: Wait = 60) -> list[LogEntry]:
    """Add a message, once any turn in progress is over, and get the log. The person does not see a system message."""
    log, conversation = hub.feature(ChatLog), visit.conversation
    run = log.append(visit.person, conversation, entry.id, entry.role, checked(entry.text), reply=entry.reply)
    await conversation.stored()
    with suppress(TimeoutError):
        async with asyncio.timeout(wait):
            await hub.conversations.ending(conversation, run)
    return await log.read(visit.person, conversation)
