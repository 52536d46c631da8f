"""Drafts and versions, in the same way for every kind of definition."""

import asyncio
import difflib
from functools import reduce
from operator import or_
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Path, Query
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, PlainValidator, ValidationError

from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import Origins
from tabwire.core.authoring.bots import publish
from tabwire.core.authoring.renaming import rename
from tabwire.core.definitions.base import Definition, Fault, Kinds, Name
from tabwire.core.definitions.effects import Confirmation, Effect, require_confirmed
from tabwire.core.definitions.files import from_yaml, to_yaml
from tabwire.core.definitions.library import Entry, Library, body_of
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


class CheckedDraft(Stored):
    faults: list[Fault] = Field(description="What stops the draft from being published.")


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


class VersionInfo(BaseModel):
    version: int
    published_at: int
    published_by: str


Number = Annotated[int | None, Query(ge=1, lt=2**31)]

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


def _stored(entry: Entry) -> Stored:
    draft = body_of(entry.draft)
    changed = entry.published is None or body_of(entry.published) != draft
    return Stored(
        draft=draft, revision=entry.revision, version=entry.number, changed=changed, updated_at=entry.updated_at
    )


def _checked(library: Library, entry: Entry) -> CheckedDraft:
    return CheckedDraft(**dict(_stored(entry)), faults=library.faults(entry.draft))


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

    @router.get("/{kind}")
    async def list_definitions(kind: Kind, library: Use[Library]) -> list[Stored]:
        return [_stored(entry) for entry in library.entries(kind)]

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
        kind: Kind, name: str, library: Use[Library], credentials: Use[Credentials], confirm: Confirm
    ) -> None:
        """Its versions are erased once no conversation or run needs them. A new one of this name starts with none."""
        library.entry(kind, name)
        if kind == "bot":  # First, so that no crash can leave a token for the next bot of this name.
            await credentials.revoke_tied_to(name)
        await library.delete(kind, name, confirm)

    @router.post("/{kind}/{name}/copy", status_code=201)
    async def copy_definition(kind: Kind, name: str, copy: CopyName, library: Use[Library]) -> CheckedDraft:
        draft = _parsed(kinds[kind], body_of(library.entry(kind, name).draft) | copy.model_dump())
        return _checked(library, await library.save(draft, 0))

    @router.post("/{kind}/{name}/rename")
    async def rename_definition(
        kind: Kind, name: str, new: NewName, person: Author, library: Use[Library], database: Use[Database]
    ) -> CheckedDraft:
        """Rename a chain, a function, an action or a prompt. It keeps its versions, and other definitions follow it."""
        return _checked(library, await rename(library, database, person, kind, name, new.name, new.revision))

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
        """What publishing the draft, or deleting the definition, would do to stored data."""
        draft = library.entry(kind, name).draft
        return await (library.effects(deleted=[(kind, name)]) if deleting else library.effects([draft]))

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
        return [
            VersionInfo(version=each.number, published_at=each.published_at, published_by=each.published_by)
            for each in await library.versions(kind, name)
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
        require_confirmed(await library.effects([earlier]), confirm)  # Before the draft is replaced.
        entry = await library.save(earlier, rollback.revision)
        return _checked(library, await publish(library, origins, person, kind, name, entry.revision, confirm))

    return router
