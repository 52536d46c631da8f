"""Browsing, editing and importing objects."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi import Query as Parameter
from pydantic import BaseModel

from tabwire.core.definitions.base import body_of
from tabwire.errors import Conflict, Forbidden, NotFound
from tabwire.features.objects.access import require_browse
from tabwire.features.objects.exporting import ExportFormat
from tabwire.features.objects.importing import GENERATED, Upload, column_types, new_keys
from tabwire.features.objects.queries import Query
from tabwire.features.objects.read_tools import answer
from tabwire.features.objects.spec import ObjectType
from tabwire.features.objects.store import Edit, Objects, key_of, validated
from tabwire.features.objects.transfer import ImportPreview, ImportResult, ObjectFiles
from tabwire.files.options import TableOptions
from tabwire.messages import phrase
from tabwire.transport.http.access import Anyone, Author, Use
from tabwire.transport.http.routes.definitions import Confirm
from tabwire.values import JsonObject, checked

router = APIRouter(tags=["Objects"])

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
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


async def _upload(
    file: str,
    request: Request,
    options: Annotated[TableOptions, Depends()],
    key: Annotated[str | None, Parameter(description=f"For a new type: its key's column, or {GENERATED}.")] = None,
    column: Annotated[
        list[str] | None, Parameter(description="For a new type: a column's type, as Price:double.")
    ] = None,
) -> Upload:
    return Upload(file, await request.body(), options, key, column_types(column or []))


Uploaded = Annotated[Upload, Depends(_upload)]


class QueryAnswer(BaseModel):
    total: int | None = None
    objects: list[JsonObject] | None = None
    groups: list[JsonObject] | None = None


class ObjectChange(BaseModel):
    """`before` is the object as you last read it. Leave it out to create one, and `after` to delete one."""

    before: JsonObject | None = None
    after: JsonObject | None = None


@router.get("/objects/{type}")
async def read_published_type(_: Author, kind: Usable) -> JsonObject:
    """The definition of the version that the objects have now, whatever its draft says."""
    return body_of(kind)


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
    versions = objects.versions
    if before is None and after is not None and kind.generates_keys() and after.get(kind.key) is None:
        after[kind.key] = new_keys(1)[0]
    after = None if after is None else validated(kind, after, before)
    key = key_of(kind, after or before)
    if before and key != key_of(kind, before):
        raise Conflict(phrase("objects.key_is_fixed"))
    if before is None and await objects.get(person.tenant, kind, key):
        raise Conflict(phrase("objects.exists", type=kind.name, property=kind.key, key=key))
    await objects.apply(
        person.tenant, [Edit(type=kind.name, key=key, before=before, after=after)], settles=True, versions=versions
    )
    return ObjectChange(before=before, after=after)


@router.delete("/objects/{type}", status_code=204)
async def clear_objects(person: Author, kind: Usable, objects: Use[Objects]) -> None:
    await objects.clear(person.tenant, kind)


@router.post("/objects/{type}/import", openapi_extra=_FILE)
async def import_objects(
    person: Author, kind: Usable, upload: Uploaded, files: Use[ObjectFiles], confirm: Confirm
) -> ImportResult:
    """Add or update objects by key from a CSV, xlsx or JSON file, which is the body: all of them or none."""
    return await files.store(person, kind, upload, confirm)


@router.post("/object-imports", status_code=201, openapi_extra=_FILE)
async def import_as_new_type(
    name: str, person: Author, upload: Uploaded, files: Use[ObjectFiles], confirm: Confirm
) -> ImportResult:
    """Publish a new type that fits the file, and store its rows. This needs `key`."""
    return await files.store_as_new(person, name, upload, confirm)


@router.post("/object-previews", openapi_extra=_FILE, response_model_exclude_defaults=True)
async def preview_objects(
    person: Author, upload: Uploaded, objects: Use[Objects], files: Use[ObjectFiles], type: str | None = None
) -> ImportPreview:
    """How a file is read, and what importing it would do. Without a type, one is suggested. Nothing is stored."""
    kind = await _usable(type, person, objects) if type else None
    return await files.preview(person, kind, upload)


@router.get(
    "/object-exports/{type}", response_class=Response, responses={200: {"content": {"text/csv": {}, _XLSX: {}}}}
)
async def export_objects(
    person: Author, kind: Usable, files: Use[ObjectFiles], format: ExportFormat = "csv"
) -> Response:
    """All of a type's objects, as a file that imports again to the same objects."""
    headers = {"content-disposition": f'attachment; filename="{kind.name}.{format}"'}
    return Response(await files.export(person, kind, format), 200, headers, "text/csv" if format == "csv" else _XLSX)
