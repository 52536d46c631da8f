"""REST routes for reading a channel's conversations, and for trying a draft without connecting it."""

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from tabwire.core.definitions.library import Library
from tabwire.core.instance import Instance
from tabwire.errors import Forbidden
from tabwire.features.channels.adapter import Inbound
from tabwire.features.channels.receiver import Receiver, conversation_id
from tabwire.features.channels.spec import Channel, Texts, translations_of
from tabwire.features.channels.threads import Thread, Threads, ThreadView
from tabwire.messages import phrase
from tabwire.protocol.shapes import Id
from tabwire.transport.http.access import Author, Use
from tabwire.transport.http.routes.takeovers import AsStaff
from tabwire.values import checked, new_id


async def _in_no_tenant(person: Author) -> None:
    if person.tenant:
        raise Forbidden(phrase("channels.not_for_tenants"))


router = APIRouter(prefix="/channels/{name}", tags=["Channels"])
_FOR_AUTHORS = [Depends(_in_no_tenant)]


class ChannelConnection(BaseModel):
    url: str = Field(description="Where messages are delivered.")
    missing: list[str] = Field(description="The settings that the draft lacks for real traffic.")
    default_texts: Texts = Field(description="The hub's own wording, in the language of the draft's bot.")


class ChannelTrial(BaseModel):
    sender: Id
    text: str | None = Field(None, max_length=100_000)
    button: Id | None = None


class TrialStarted(BaseModel):
    conversation: str


@router.get("", dependencies=_FOR_AUTHORS)
async def read_channel_connection(name: str, library: Use[Library], instance: Use[Instance]) -> ChannelConnection:
    channel = library.draft(Channel, name)
    texts = Texts().translated(translations_of(channel, library))
    return ChannelConnection(url=f"{instance.url}/channels/{name}", missing=channel.missing(), default_texts=texts)


@router.get("/conversations", dependencies=_FOR_AUTHORS)
async def list_threads(
    name: str, library: Use[Library], threads: Use[Threads], sender: Id | None = None
) -> list[Thread]:
    """The 200 that were active last, or one sender's."""
    return await threads.listed(library.draft(Channel, name).name, sender)


@router.get("/conversations/{conversation}", response_model_exclude_none=True)
async def read_thread(name: str, visit: AsStaff, threads: Use[Threads]) -> ThreadView:
    """What the sender wrote and was sent, with the status of each reply."""
    return await threads.view(name, visit.conversation.id)


@router.post("/trial", status_code=202, dependencies=_FOR_AUTHORS)
async def try_channel(name: str, message: ChannelTrial, library: Use[Library], receiver: Use[Receiver]) -> TrialStarted:
    """Write to the draft as a made-up sender. The bot's tools really run, but its replies are sent nowhere."""
    channel = library.draft(Channel, name)
    inbound = Inbound(id=new_id(), address=message.sender, **checked(message.model_dump()))
    await receiver.receive(channel, [inbound], trial=True)
    return TrialStarted(conversation=conversation_id(channel, message.sender, trial=True))
