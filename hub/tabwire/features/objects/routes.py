"""Browsing, editing and importing objects."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel

from tabwire.errors import Conflict, Forbidden, NotFound
from tabwire.features.objects import importing
from tabwire.features.objects.access import require_browse
from tabwire.features.objects.importing import ImportPreview
from tabwire.features.objects.queries import Query
from tabwire.features.objects.read_tools import answer
from tabwire.features.objects.spec import ObjectType
from tabwire.features.objects.store import Edit, Objects, key_of, validated
from tabwire.files.jobs import reading
from tabwire.files.options import TableOptions
from tabwire.messages import phrase
from tabwire.transport.http.access import Anyone, Author, Use
from tabwire.values import JsonObject, checked
from tabwire.workers.pool import Workers

router = APIRouter(tags=["Objects"])

_FILE = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


async def _usable(type: str, person: Anyone, objects: Use[Objects]) -> ObjectType:
    person.require("call")
    if person.bot:
        raise Forbidden(phrase("auth.token_tied_to_bot", bot=person.bot))
    found = objects.type(type)
    require_browse(person, found)
    return found


Usable = Annotated[ObjectType, Depends(_usable)]


@dataclass
class Upload:
    name: str
    data: bytes
    options: TableOptions


async def _upload(file: str, request: Request, options: Annotated[TableOptions, Depends()]) -> Upload:
    return Upload(file, await request.body(), options)


Uploaded = Annotated[Upload, Depends(_upload)]


class QueryAnswer(BaseModel):
    total: int | None = None
    objects: list[JsonObject] | None = None
    groups: list[JsonObject] | None = None


class ObjectChange(BaseModel):
    """`before` is the object as you last read it. Leave it out to create one, and `after` to delete one."""

    before: JsonObject | None = None
    after: JsonObject | None = None


class ImportResult(BaseModel):
    created: int
    updated: int
    notes: list[str]


@router.post("/objects/{type}/query", response_model_exclude_unset=True)
async def query_objects(query: Query, kind: Usable, person: Anyone, objects: Use[Objects]) -> QueryAnswer:
    checked(query.model_dump())
    return QueryAnswer(**await answer(objects, person, kind, query))


@router.get("/objects/{type}/{key:path}")
async def read_object(key: str, kind: Usable, person: Anyone, objects: Use[Objects]) -> JsonObject:
    if found := await objects.get(person.tenant, kind, key_of(kind, key)):
        return found
    raise NotFound(phrase("objects.not_found", type=kind.name, property=kind.key, key=key))


@router.post("/objects/{type}/edit")
async def edit_object(change: ObjectChange, person: Author, kind: Usable, objects: Use[Objects]) -> ObjectChange:
    """Create, change or delete one object, for authors. Everyone else uses actions."""
    before, after = checked([change.before, change.after])
    after = None if after is None else validated(kind, after)
    key = key_of(kind, after or before)
    if before and key != key_of(kind, before):
        raise Conflict(phrase("objects.key_is_fixed"))
    if before is None and await objects.get(person.tenant, kind, key):
        raise Conflict(phrase("objects.exists", type=kind.name, property=kind.key, key=key))
    await objects.apply(person.tenant, [Edit(type=kind.name, key=key, before=before, after=after)], settles=True)
    return ObjectChange(before=before, after=after)


@router.delete("/objects/{type}", status_code=204)
async def clear_objects(person: Author, kind: Usable, objects: Use[Objects]) -> None:
    await objects.clear(person.tenant, kind)


@router.post("/objects/{type}/import", openapi_extra=_FILE)
async def import_objects(
    person: Author, kind: Usable, upload: Uploaded, objects: Use[Objects], workers: Use[Workers]
) -> ImportResult:
    """Add or update objects by key from a CSV, xlsx or JSON file, which is the body: all of them or none."""
    work = partial(importing.read_objects, kind, upload.name, upload.data, upload.options)
    read = await workers.in_process(person, reading(upload.name, upload.data, work))
    created = await objects.merge(person.tenant, kind, read.objects, read.blank)
    return ImportResult(created=created, updated=len(read.objects) - created, notes=read.table.notes)


@router.post("/object-previews", openapi_extra=_FILE, response_model_exclude_defaults=True)
async def preview_objects(
    person: Author, upload: Uploaded, objects: Use[Objects], workers: Use[Workers], type: str | None = None
) -> ImportPreview:
    """The first rows that an import would give, and what would stop it. Without a type, one is suggested."""
    kind = objects.type(type) if type else None
    work = partial(importing.preview, kind, upload.name, upload.data, upload.options)
    return await workers.in_process(person, reading(upload.name, upload.data, work))
