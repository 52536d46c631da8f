"""Editing a message, regenerating a reply and choosing among a turn's versions, for programs."""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from tabwire.core.chats.branching import Branching
from tabwire.core.runs.conversations import Conversations
from tabwire.protocol import requests as r
from tabwire.protocol.shapes import Id
from tabwire.protocol.undo import StandingChanges
from tabwire.transport.http.access import Anyone, Use
from tabwire.transport.http.routes.conversations import Log, Own, OwnView, Wait, log_after
from tabwire.values import checked, new_id

router = APIRouter(tags=["Conversations"])


class Replacement(BaseModel):
    id: Id = Field(default_factory=new_id, description="The new message's. One that has been seen starts nothing.")
    changes: Literal["undo", "keep"] | None = Field(None, description="For what the replaced turns have changed.")
    later: list[Id] = Field([], max_length=10_000, description="After a conflict: the later calls to undo too.")
    overwrite: Id | None = Field(None, description="After a conflict: its id, to undo all the same.")


class EditedMessage(Replacement):
    text: str


class Replaced(Log):
    standing: StandingChanges | None = Field(
        None, description="If set, nothing was replaced. Post again with `changes`."
    )


class _Replacer:
    def __init__(
        self,
        own: Own,
        view: OwnView,
        person: Anyone,
        branching: Use[Branching],
        conversations: Use[Conversations],
        wait: Wait = 60,
    ) -> None:
        self.conversation = own
        self._view = view
        self._person = person
        self._branching = branching
        self._conversations = conversations
        self._wait = wait

    async def replace(self, request: r.EditMessage | r.Regenerate) -> Replaced:
        own = self.conversation
        before = own.last_seq
        standing = await self._branching.replace(self._person, own, request, [])
        await own.stored()
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if standing else self._wait):
                await self._conversations.ending(own, f"turn:{request.id}")
        return Replaced(**vars(log_after(own, self._view, before)), standing=standing)


Replacer = Annotated[_Replacer, Depends()]


@router.post("/conversations/{conversation}/messages/{message}/edit", response_model_exclude_none=True)
async def edit_message(message: Id, edited: EditedMessage, replacer: Replacer) -> Replaced:
    """Say something else in place of one of your messages, and get the events since then."""
    fields = checked(edited.model_dump())
    return await replacer.replace(r.EditMessage(conversation=replacer.conversation.id, message=message, **fields))


@router.post("/conversations/{conversation}/turns/{run}/regenerate", response_model_exclude_none=True)
async def regenerate(run: Id, replacer: Replacer, replacement: Replacement | None = None) -> Replaced:
    """Have a turn's message answered anew, and get the events since then."""
    fields = checked((replacement or Replacement()).model_dump())
    return await replacer.replace(r.Regenerate(conversation=replacer.conversation.id, run=run, **fields))


@router.post("/conversations/{conversation}/turns/{run}/show", status_code=204)
async def show_version(run: Id, own: Own, person: Anyone, branching: Use[Branching]) -> None:
    """Go on from this version of a turn. Nothing is run or undone."""
    branching.show_version(person, own, run)
    await own.stored()
