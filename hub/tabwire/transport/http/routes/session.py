"""Signing in."""

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import ARRIVAL
from tabwire.core.instance import Instance
from tabwire.core.tools.authority import Authority
from tabwire.errors import Forbidden
from tabwire.messages import phrase
from tabwire.person import Scope
from tabwire.transport.http.access import Anyone, Use

router = APIRouter(tags=["Session"])


class Launch(BaseModel):
    code: str = Field(max_length=200)


class SignedIn(BaseModel):
    token: str


class Session(BaseModel):
    kind: Literal["owner", "visitor", "user", "token", "extension"]
    name: str
    scopes: list[Scope]
    hub_url: str
    demo_url: str | None
    support: bool = Field(description="Whether they may read other people's chats as support staff.")


@router.post("/session")
async def sign_in(launch: Launch, request: Request, credentials: Use[Credentials]) -> SignedIn:
    """Exchange a launch link's one-use code for an owner's token."""
    if request.scope[ARRIVAL].kind not in ("hub", "host", "program"):
        raise Forbidden(phrase("auth.launch_link_elsewhere"))
    return SignedIn(token=await credentials.sign_in_owner(launch.code))


@router.get("/session")
async def get_session(person: Anyone, instance: Use[Instance], authority: Use[Authority]) -> Session:
    """Who the token stands for."""
    scopes = list(person.scopes)
    return Session(
        kind=person.kind,
        name=person.name,
        scopes=scopes,
        hub_url=instance.url,
        demo_url=instance.demo_url,
        support=authority.is_support(person),
    )


@router.delete("/session", status_code=204)
async def sign_out(person: Anyone, credentials: Use[Credentials]) -> None:
    """Revoke the token that this request carries."""
    if person.credential:
        await credentials.revoke(person.credential)
