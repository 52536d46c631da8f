"""Definitions as files."""

import asyncio

from fastapi import APIRouter, Response
from pydantic import Base64Bytes, BaseModel, Field

from tabwire.core.auth.origins import Origins
from tabwire.core.authoring.sites import withdraw_unused_sites
from tabwire.core.definitions.files import MOST_FILES, unpacked
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.transfer import Imported, export_zip, import_sources
from tabwire.transport.http.access import Author, Use
from tabwire.transport.http.routes.definitions import Confirm

router = APIRouter(tags=["Files"])


class DefinitionFile(BaseModel):
    name: str = Field(max_length=500, description="A name that ends in .zip stands for the YAML files inside.")
    content: Base64Bytes


class Import(BaseModel):
    files: list[DefinitionFile] = Field(max_length=MOST_FILES)
    dry_run: bool = False


@router.get("/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
async def export_definitions(_: Author, library: Use[Library]) -> Response:
    """What `tabwire export` writes, as a zip file."""
    content = await asyncio.to_thread(export_zip, library.kinds, library.entries())
    return Response(content, 200, {"content-disposition": 'attachment; filename="tabwire.zip"'}, "application/zip")


@router.post("/import")
async def import_definitions(
    upload: Import, person: Author, library: Use[Library], origins: Use[Origins], confirm: Confirm
) -> list[Imported]:
    """Store all that the files define, or nothing. An error's message has one line for each fault."""
    sources = (source for file in upload.files for source in unpacked(file.name, file.content))
    report = await import_sources(library, sources, person.name, dry_run=upload.dry_run, confirm=confirm)
    if not upload.dry_run:
        await withdraw_unused_sites(library, origins)
    return report
