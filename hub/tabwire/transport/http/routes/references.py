"""What uses a thing, and renaming the things that are no definitions."""

from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from tabwire.core.authoring.renaming import rename_secret
from tabwire.core.definitions.following import paced
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.references import Target
from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.person import EVERYONE
from tabwire.store.secrets import Secrets
from tabwire.transport.http.access import Admin, Author, Use
from tabwire.transport.http.routes.settings import SETTING_NAME, SettingName

router = APIRouter(tags=["References"])

_KINDS = "A kind of definition, or secret, provider, role, origin, command or python."


class User(BaseModel):
    uses: str = Field(description="The name of what it uses.")
    kind: str
    name: str
    title: str
    live: bool = Field(description="Whether its published version does so. Otherwise only its draft does.")
    parts: list[str] = Field(description="The methods, properties, variables or models of it that are used.")


class NewSecretName(BaseModel):
    name: str = Field(pattern=SETTING_NAME)


class NewRoleName(BaseModel):
    old: str = Field(min_length=1, max_length=200)
    name: str = Field(min_length=1, max_length=200)


@router.get("/uses/{kind}")
async def list_users(
    kind: Annotated[str, Path(description=_KINDS)], _: Author, library: Use[Library], name: str | None = None
) -> list[User]:
    """The definitions that refer to the thing of this kind and name or, with no name, to any of this kind."""
    users = []
    async for entry in paced(library.entries()):
        draft, parts, live = entry.draft, defaultdict(set), set()
        for definition in filter(None, (entry.published, draft if entry.changed else None)):
            for target in (each.target for each in library.graph.references(definition)):
                if target.kind == kind and name in (None, target.name) and target[:2] != (draft.kind, draft.name):
                    parts[target.name].add(target.member)
                    if definition is entry.published:
                        live.add(target.name)
        about = {"kind": draft.kind, "name": draft.name, "title": draft.title or draft.name}
        users += [User(uses=each, live=each in live, parts=sorted(parts[each] - {""}), **about) for each in parts]
    return users


@router.post("/secrets/{name}/rename", status_code=204)
async def rename_a_secret(
    name: SettingName, new: NewSecretName, person: Admin, library: Use[Library], secrets: Use[Secrets]
) -> None:
    """Every definition that names it follows."""
    await rename_secret(library, secrets, person, name, new.name)


@router.post("/roles/rename", status_code=204)
async def rename_role(new: NewRoleName, person: Author, library: Use[Library]) -> None:
    """Change a role's name in every definition, after it has changed in your sign-in."""
    if EVERYONE in (new.old, new.name):
        raise Invalid(phrase("definition.everyone_is_no_role", everyone=EVERYONE))
    await library.follow({Target("role", new.old): new.name}, person.name)
