"""A channel's conversations, and trying a channel with no service behind it."""

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from tabwire.errors import Forbidden
from tabwire.features.channels import threads
from tabwire.features.channels.senders import Inbound, Senders, conversation_id
from tabwire.features.channels.spec import Channel, Texts
from tabwire.protocol.shapes import Id
from tabwire.transport.http.access import Author, TheHub
from tabwire.values import checked, new_id


async def _in_no_tenant(person: Author) -> None:
    if person.tenant:
        raise Forbidden("A channel's senders belong to no tenant, so a tenant's users cannot see them.")


router = APIRouter(prefix="/channels/{name}", tags=["Channels"], dependencies=[Depends(_in_no_tenant)])


class ChannelConnection(BaseModel):
    url: str = Field(description="Where messages are delivered.")
    missing: list[str] = Field(description="The settings that the draft lacks for real traffic.")
    default_texts: Texts = Texts()


class ChannelTrial(BaseModel):
    sender: Id
    text: str | None = Field(None, max_length=100_000)
    button: Id | None = None


class TrialStarted(BaseModel):
    conversation: str


@router.get("")
async def read_channel_connection(name: str, hub: TheHub) -> ChannelConnection:
    return ChannelConnection(url=f"{hub.url}/channels/{name}", missing=hub.library.draft(Channel, name).missing())


@router.get("/conversations")
async def list_threads(name: str, hub: TheHub, sender: Id | None = None) -> list[threads.Thread]:
    """The 200 that were active last, or one sender's."""
    return await threads.listed(hub, hub.library.draft(Channel, name).name, sender)


@router.get("/conversations/{conversation}", response_model_exclude_none=True)
async def read_thread(name: str, conversation: str, hub: TheHub) -> threads.ThreadView:
    """What the sender wrote and was sent, with the status of each reply."""
    return await threads.view(hub, name, conversation)


@router.post("/trial", status_code=202)
async def try_channel(name: str, message: ChannelTrial, hub: TheHub) -> TrialStarted:
    """Write to the draft as a made-up sender. The bot's tools really run, but its replies are sent nowhere."""
    channel = hub.library.draft(Channel, name)
    inbound = Inbound(id=new_id(), address=message.sender, **checked(message.model_dump()))
    await hub.feature(Senders).receive(channel, [inbound], trial=True)
    return TrialStarted(conversation=conversation_id(channel, message.sender, trial=True))
