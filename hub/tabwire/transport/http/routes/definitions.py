"""Drafts and versions, in the same way for every kind of definition."""

import asyncio
import difflib
from functools import reduce
from operator import or_
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Path, Query, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, PlainValidator, ValidationError

from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import Origins
from tabwire.core.authoring.renaming import rename, with_part_renamed
from tabwire.core.authoring.sites import publish, withdraw_unused_sites
from tabwire.core.definitions.base import Advice, Definition, Fault, Kinds, Name, body_of
from tabwire.core.definitions.effects import Confirmation, Effect, require_confirmed
from tabwire.core.definitions.entry import Entry
from tabwire.core.definitions.files import from_yaml, to_yaml
from tabwire.core.definitions.following import paced
from tabwire.core.definitions.library import Library
from tabwire.errors import Invalid, NotFound
from tabwire.messages import phrase
from tabwire.store.database import Database
from tabwire.transport.http.access import Author, Use
from tabwire.values import Json, JsonObject, checked


class Stored(BaseModel):
    draft: JsonObject = Field(description="Fields that have their default are left out.")
    revision: int = Field(description="Send it back with a change. If it is no longer the latest, the answer is 409.")
    version: int | None = Field(description="The published version.")
    changed: bool = Field(description="Whether the draft differs from the published version.")
    updated_at: int
    broken: list[Fault] = Field(description="What no longer works in the published version.")


class CheckedDraft(Stored):
    faults: list[Fault] = Field(description="What stops the draft from being published.")
    advice: list[Fault] = Field(description="What may be wrong with the draft, and does not stop it.")


class AtRevision(BaseModel):
    revision: int = Field(ge=1)


class YamlDraft(AtRevision):
    text: str = Field(max_length=4_000_000)


class Rollback(AtRevision):
    version: int = Field(ge=1, lt=2**31)


class CopyName(BaseModel):
    name: Name
    title: str = Field("", max_length=200)


class NewName(AtRevision):
    name: Name


class NewPartName(AtRevision):
    part: str = Field(description="Such as variable, state or input.")
    old: str
    name: str


class VersionInfo(BaseModel):
    version: int
    published_at: int
    published_by: str
    same_as_live: bool = Field(description="Then rolling back to it makes no new version.")


Number = Annotated[int | None, Query(ge=1, lt=2**31)]

_BRIEF = {"kind", "name", "title", "description", "avatar"}
_CONFIRM = (
    "A change that loses stored data is refused with 409, its `effects` and a `confirm`. "
    "Send that to accept those effects, or `true` to accept any."
)


async def _confirm(confirm: Annotated[str, Query(description=_CONFIRM)] = "false") -> Confirmation:
    return {"true": True, "false": False}.get(confirm.lower(), confirm)


Confirm = Annotated[Confirmation, Depends(_confirm)]


def _parsed(model: type[Definition], body: Json) -> Definition:
    try:
        return model.model_validate(checked(body))
    except ValidationError as error:
        raise RequestValidationError([each | {"loc": ("body", *each["loc"])} for each in error.errors()]) from None


def _stored(library: Library, entry: Entry, *, brief: bool = False) -> Stored:
    return Stored.model_construct(
        draft=entry.draft.model_dump(include=_BRIEF) if brief else body_of(entry.draft),
        revision=entry.revision,
        version=entry.number,
        changed=entry.changed,
        updated_at=entry.updated_at,
        broken=library.graph.live_faults(entry),
    )


def _checked(library: Library, entry: Entry) -> CheckedDraft:
    found = library.graph.faults(entry.draft)
    return CheckedDraft(
        **dict(_stored(library, entry)),
        faults=[each for each in found if not isinstance(each, Advice)],
        advice=[each for each in found if isinstance(each, Advice)],
    )


async def _save(library: Library, kind: str, name: str, draft: Definition, revision: int) -> CheckedDraft:
    if (draft.kind, draft.name) != (kind, name):
        raise Invalid(phrase("definition.name_is_fixed", kind=kind, name=name))
    return _checked(library, await library.save(draft, revision))


def create_router(kinds: Kinds) -> APIRouter:
    """The routes are made for a hub's own kinds, which the OpenAPI document lists."""
    router = APIRouter(prefix="/definitions", tags=["Definitions"])

    # Documented as any kind, and validated as the kind in the address, so that an error's path is the field's own.
    AnyDefinition = Annotated[
        Any, PlainValidator(lambda body: body, json_schema_input_type=reduce(or_, kinds.values()))
    ]

    class SavedDraft(AtRevision):
        draft: AnyDefinition

    async def _kind(kind: Annotated[str, Path(description=f"One of: {', '.join(kinds)}.")], _: Author) -> str:
        if kind not in kinds:
            raise NotFound(phrase("definition.unknown_kind", kind=kind, kinds=", ".join(kinds)))
        return kind

    Kind = Annotated[str, Depends(_kind)]

    @router.get("/{kind}", response_model=list[Stored])
    async def list_definitions(kind: Kind, library: Use[Library], brief: bool = False) -> Response:
        """With `brief`, each draft has only its kind, name, title, description and avatar."""
        rows = [_stored(library, entry, brief=brief).model_dump_json() async for entry in paced(library.entries(kind))]
        return Response(f"[{','.join(rows)}]", media_type="application/json")

    @router.post("/{kind}", status_code=201)
    async def create_definition(
        kind: Kind, draft: Annotated[AnyDefinition, Body()], library: Use[Library]
    ) -> CheckedDraft:
        """Make a draft. Nobody else can use it until it is published."""
        return _checked(library, await library.save(_parsed(kinds[kind], draft), 0))

    @router.get("/{kind}/{name}")
    async def read_definition(kind: Kind, name: str, library: Use[Library]) -> CheckedDraft:
        return _checked(library, library.entry(kind, name))

    @router.put("/{kind}/{name}")
    async def save_draft(kind: Kind, name: str, saved: SavedDraft, library: Use[Library]) -> CheckedDraft:
        return await _save(library, kind, name, _parsed(kinds[kind], saved.draft), saved.revision)

    @router.delete("/{kind}/{name}", status_code=204)
    async def delete_definition(
        kind: Kind,
        name: str,
        library: Use[Library],
        credentials: Use[Credentials],
        origins: Use[Origins],
        confirm: Confirm,
    ) -> None:
        """Its versions are erased once no conversation or run needs them. A new one of this name starts with none."""
        library.entry(kind, name)
        if kind == "bot":  # First, so that no crash can leave a token for the next bot of this name.
            await credentials.revoke_tied_to(name)
        await library.delete(kind, name, confirm)
        await withdraw_unused_sites(library, origins)

    @router.post("/{kind}/{name}/copy", status_code=201)
    async def copy_definition(kind: Kind, name: str, copy: CopyName, library: Use[Library]) -> CheckedDraft:
        draft = _parsed(kinds[kind], body_of(library.entry(kind, name).draft) | copy.model_dump())
        return _checked(library, await library.save(draft, 0))

    @router.post("/{kind}/{name}/rename")
    async def rename_definition(
        kind: Kind, name: str, new: NewName, person: Author, library: Use[Library], database: Use[Database]
    ) -> CheckedDraft:
        """It keeps its versions, and others follow it. A bot, a channel and an object type cannot be renamed."""
        return _checked(library, await rename(library, database, person, kind, name, new.name, new.revision))

    @router.post("/{kind}/{name}/rename-part")
    async def rename_part(kind: Kind, name: str, new: NewPartName, library: Use[Library]) -> CheckedDraft:
        """Rename a part throughout the draft, templates and rules included. Others follow when it is published."""
        draft = with_part_renamed(library, library.entry(kind, name).draft, new.part, new.old, new.name)
        return await _save(library, kind, name, draft, new.revision)

    @router.post("/{kind}/{name}/discard")
    async def discard_draft(kind: Kind, name: str, seen: AtRevision, library: Use[Library]) -> CheckedDraft:
        """Make the draft the same as the published version."""
        await library.load()
        return await _save(library, kind, name, library.published(kinds[kind], name)[0], seen.revision)

    @router.get("/{kind}/{name}/yaml")
    async def read_draft_as_yaml(kind: Kind, name: str, library: Use[Library]) -> YamlDraft:
        entry = library.entry(kind, name)
        return YamlDraft.model_construct(text=await asyncio.to_thread(to_yaml, entry.draft), revision=entry.revision)

    @router.put("/{kind}/{name}/yaml")
    async def save_draft_from_yaml(kind: Kind, name: str, saved: YamlDraft, library: Use[Library]) -> CheckedDraft:
        draft = await asyncio.to_thread(from_yaml, kinds, saved.text, f"{name}.yaml")
        return await _save(library, kind, name, draft, saved.revision)

    @router.get("/{kind}/{name}/effects")
    async def preview_effects(kind: Kind, name: str, library: Use[Library], deleting: bool = False) -> list[Effect]:
        """What publishing the draft would do to stored data and other definitions, or deleting it to stored data."""
        draft = library.entry(kind, name).draft
        if deleting:
            return await library.effects(deleted=[(kind, name)])
        return await library.effects([draft]) + await library.effects_on_others([draft])

    @router.post("/{kind}/{name}/publish")
    async def publish_definition(
        kind: Kind,
        name: str,
        seen: AtRevision,
        person: Author,
        library: Use[Library],
        origins: Use[Origins],
        confirm: Confirm,
    ) -> CheckedDraft:
        """Make the draft an immutable version, which new conversations then use."""
        return _checked(library, await publish(library, origins, person, kind, name, seen.revision, confirm))

    @router.get("/{kind}/{name}/versions")
    async def list_versions(kind: Kind, name: str, library: Use[Library]) -> list[VersionInfo]:
        """Newest first."""
        versions = await library.versions(kind, name)
        return [
            VersionInfo(
                version=each.number,
                published_at=each.published_at,
                published_by=each.published_by,
                same_as_live=each.definition == versions[0].definition,
            )
            for each in versions
        ]

    @router.get("/{kind}/{name}/compare")
    async def compare_versions(
        kind: Kind, name: str, library: Use[Library], before: Number = None, after: Number = None
    ) -> list[str]:
        """The lines of a unified diff between two versions as YAML. A version that is left out is the draft."""
        draft = library.entry(kind, name).draft
        sides = [await library.numbered(kind, name, version) if version else draft for version in (before, after)]

        def compare() -> list[str]:
            old, new = (to_yaml(side).splitlines() for side in sides)
            return list(difflib.unified_diff(old, new, lineterm=""))[2:]

        return await asyncio.to_thread(compare)

    @router.post("/{kind}/{name}/rollback")
    async def roll_back(
        kind: Kind,
        name: str,
        rollback: Rollback,
        person: Author,
        library: Use[Library],
        origins: Use[Origins],
        confirm: Confirm,
    ) -> CheckedDraft:
        """Publish an earlier version again, under a new number. It also replaces the draft."""
        earlier = await library.numbered(kind, name, rollback.version)
        for fault in library.faults(earlier):
            raise Invalid(phrase("definition.cannot_roll_back", version=rollback.version, problem=fault.message))
        effects = await library.effects([earlier]) + await library.effects_on_others([earlier])
        require_confirmed(effects, confirm)  # Before the draft is replaced.
        entry = await library.save(earlier, rollback.revision)
        return _checked(library, await publish(library, origins, person, kind, name, entry.revision, confirm))

    return router
