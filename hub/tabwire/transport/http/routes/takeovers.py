"""Staff taking over a chat, on the web or on a channel."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from pydantic import BaseModel, Field, StringConstraints

from tabwire.clock import Clock
from tabwire.core.chats.attachments import Attachments
from tabwire.core.chats.readings import Readings
from tabwire.core.chats.staff_views import StaffedChat, StaffView, StaffViews
from tabwire.core.chats.takeovers import Takeovers
from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.runs.conversations import Conversations
from tabwire.core.tools.authority import Authority
from tabwire.person import Person
from tabwire.protocol.shapes import Id
from tabwire.transport.http.access import Anyone, Use
from tabwire.transport.http.routes.attachments import download_attachment
from tabwire.values import checked, new_id

router = APIRouter(tags=["Takeover"])

_NAME_CHARS = 60
StaffName = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=_NAME_CHARS, pattern=r"^[^\x00-\x1f]+$")
]


@dataclass(frozen=True)
class Visit:
    """A chat, and whoever acts in it."""

    person: Person
    conversation: Conversation


async def _as_staff(
    conversation: str, person: Anyone, conversations: Use[Conversations], readings: Use[Readings]
) -> Visit:
    found = await conversations.get(conversation)
    return Visit(await readings.as_staff(person, found), found)


AsStaff = Annotated[Visit, Depends(_as_staff)]


class Taking(BaseModel):
    name: StaffName | None = Field(None, description="What the person sees you as. By default your own name.")
    force: bool = Field(False, description="Take it even if a colleague has it.")


class StaffMessage(BaseModel):
    text: str
    id: Id = Field(default_factory=new_id, description="A message with an id that has been seen is not added again.")


class HandingBack(BaseModel):
    note: str = Field("", max_length=10_000, description="For the model. The person is not shown it.")


@router.get("/takeovers")
async def list_takeovers(
    person: Anyone, views: Use[StaffViews], clock: Use[Clock], every: bool = False
) -> list[StaffedChat]:
    """The chats that ask for staff or are with staff, or with `every` all that you may take over. 200 at most."""
    return await views.listed(person, clock(), every=every)


@router.get("/conversations/{conversation}/takeover")
async def read_takeover(visit: AsStaff, views: Use[StaffViews]) -> StaffView:
    """Who answers in the chat, and what has been said."""
    return await views.view(visit.person, visit.conversation)


@router.post("/conversations/{conversation}/takeover")
async def take_over(taking: Taking, visit: AsStaff, takeovers: Use[Takeovers], views: Use[StaffViews]) -> StaffView:
    """Pause the bot. The status is 409 if a colleague has the chat."""
    name = checked(taking.name) or visit.person.name[:_NAME_CHARS]
    takeovers.take(visit.person, visit.conversation, name, force=taking.force)
    return await views.view(visit.person, visit.conversation)


@router.post("/conversations/{conversation}/takeover/messages")
async def write_as_staff(
    message: StaffMessage, visit: AsStaff, takeovers: Use[Takeovers], views: Use[StaffViews]
) -> StaffView:
    """Write to the person, in a chat that you have taken over."""
    takeovers.write(visit.person, visit.conversation, message.id, checked(message.text))
    return await views.view(visit.person, visit.conversation)


@router.get("/conversations/{conversation}/takeover/attachments/{id}", response_class=Response)
async def download_as_staff(
    id: str, visit: AsStaff, attachments: Use[Attachments], authority: Use[Authority]
) -> Response:
    """A file that the person has sent, in a chat that can be taken over."""
    sent = (file.id for message in visit.conversation.state.messages.values() for file in message.attachments or ())
    if authority.takeover(visit.conversation) is None or id not in sent:
        raise gone()
    return await download_attachment(id, visit.conversation, attachments)


@router.post("/conversations/{conversation}/takeover/hand-back")
async def hand_back(
    handing: HandingBack, visit: AsStaff, takeovers: Use[Takeovers], views: Use[StaffViews]
) -> StaffView:
    """Let the bot go on. If nobody has taken over, this dismisses the bot's request for staff."""
    takeovers.hand_back(visit.person, visit.conversation, checked(handing.note))
    return await views.view(visit.person, visit.conversation)
