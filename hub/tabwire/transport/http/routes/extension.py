"""The browser extension: its download, and enrolling it."""

import io
import zipfile
from pathlib import Path

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from tabwire.core.admission.admission import Admission
from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import ARRIVAL
from tabwire.core.instance import Instance
from tabwire.core.pairing.presence import Presence
from tabwire.core.subscriptions import Subscriptions
from tabwire.errors import Forbidden, NotFound
from tabwire.messages import phrase
from tabwire.person import OWNER
from tabwire.transport.http.access import Admin, Use
from tabwire.values import dumps

router = APIRouter(prefix="/extension", tags=["Extension"])

BUILT = Path(__file__).parents[3] / "static" / "extension"

_PURPOSE = "extension"
_CODE_SECONDS = 600
_ATTEMPTS_PER_MINUTE = 20


class EnrolmentCode(BaseModel):
    code: str
    hub_url: str
    seconds: int
    """How long it can be used."""


class EnrolmentRequest(BaseModel):
    code: str = Field(max_length=200)
    name: str = Field("A browser", min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]+$")


class Enrolled(BaseModel):
    token: str


class Enrolment(BaseModel):
    id: str
    name: str
    created_at: int
    online: bool
    sites: list[str]
    """The origins of the tabs that it speaks for at the moment."""


@router.get("/tabwire-extension.zip", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def download_extension(instance: Use[Instance]) -> Response:
    """The extension, ready to unpack and load, with this hub's address filled in. It holds no secret."""
    if not BUILT.is_dir():
        raise NotFound(phrase("extension.not_built"))
    files = {path.name: path.read_bytes() for path in sorted(BUILT.iterdir())}
    files["hub.json"] = dumps({"hub": instance.url}).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    headers = {"content-disposition": 'attachment; filename="tabwire-extension.zip"'}
    return Response(packed.getvalue(), media_type="application/zip", headers=headers)


@router.post("/codes", status_code=201)
async def issue_enrolment_code(person: Admin, credentials: Use[Credentials], instance: Use[Instance]) -> EnrolmentCode:
    """A one-use code to type into the extension's side panel. The extension then acts as the owner."""
    if person.tenant:
        raise Forbidden(phrase("extension.owner_only"))
    code = await credentials.issue_code(_PURPOSE, _CODE_SECONDS)
    return EnrolmentCode(code=code, hub_url=instance.url, seconds=_CODE_SECONDS)


@router.post("/enrolments", status_code=201)
async def enrol_extension(
    enrolment: EnrolmentRequest, request: Request, admission: Use[Admission], credentials: Use[Credentials]
) -> Enrolled:
    """Exchange a code for the extension's token."""
    if request.scope[ARRIVAL].kind != "extension":
        raise Forbidden(phrase("extension.code_for_panel"))
    # One allowance for everyone, since a program that guesses codes can claim any origin.
    admission.anonymous_attempt("tries to enrol", _ATTEMPTS_PER_MINUTE)
    await credentials.redeem_code(_PURPOSE, enrolment.code)
    return Enrolled(token=(await credentials.create("extension", enrolment.name))[1])


@router.get("/enrolments")
async def list_enrolments(
    person: Admin, credentials: Use[Credentials], presence: Use[Presence], subscriptions: Use[Subscriptions]
) -> list[Enrolment]:
    """The browsers whose extension is enrolled."""
    await subscriptions.subscribe(OWNER)
    enrolments = []
    for token in await credentials.all():
        if token.kind == "extension":
            tabs = [tab for tab in presence.tabs.values() if tab.person.credential == token.id]
            sites = sorted({tab.person.origin for tab in tabs if tab.apps})
            enrolments.append(Enrolment(**token.model_dump(), online=bool(tabs), sites=sites))
    return enrolments


@router.delete("/enrolments/{id}", status_code=204)
async def revoke_enrolment(id: str, person: Admin, credentials: Use[Credentials]) -> None:
    """Revoke an extension's token. Its side panel and all its tabs are disconnected at once."""
    if not any(token.id == id and token.kind == "extension" for token in await credentials.all()):
        raise NotFound(phrase("extension.not_enrolled"))
    await credentials.revoke(id)
