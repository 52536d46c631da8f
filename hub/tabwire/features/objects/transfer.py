"""Importing and exporting objects as files. The Studio, the REST API and the CLI all come through here."""

from functools import partial

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection, Text, cast, select

from tabwire.core.definitions.base import body_of
from tabwire.core.definitions.effects import Confirmation, Effect, confirmation_for, require_confirmed
from tabwire.core.definitions.library import Library
from tabwire.errors import Conflict, Invalid
from tabwire.features.objects import merging
from tabwire.features.objects.exporting import ExportFormat, write_objects
from tabwire.features.objects.importing import (
    GENERATED,
    ColumnReading,
    ImportProblem,
    Reading,
    Upload,
    problem_of,
    read_objects,
)
from tabwire.features.objects.locks import locks_on_objects
from tabwire.features.objects.merging import Merge, Replacement
from tabwire.features.objects.spec import ObjectType
from tabwire.features.objects.store import Objects
from tabwire.features.objects.tables import objects
from tabwire.features.objects.versions import require_same_shape
from tabwire.files.jobs import reading
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.store.database import Database
from tabwire.store.engines import allow_streaming
from tabwire.values import JsonObject
from tabwire.workers.pool import Workers
from tabwire.workers.processes import Job

_AT_ONCE = 5_000
_EXPORT_SECONDS = 300


class ImportPreview(BaseModel):
    readings: list[ColumnReading] = Field([], description="How each column is read.")
    columns: list[str] = []
    rows: list[JsonObject] = Field([], description="The first few.")
    total: int = 0
    sheets: list[str] = []
    notes: list[str] = []
    problem: ImportProblem | None = Field(None, description="The first thing that stops the import.")
    key: str | None = Field(None, description=f"The property that is the key. For a new type it may be {GENERATED}.")
    properties: list[JsonObject] = Field([], description="Those of a new type.")
    created: int = 0
    replaced: int = 0
    unchanged: int = 0
    replacements: list[Replacement] = Field([], description="The first few.")
    effects: list[Effect] = []
    confirm: str | None = Field(None, description="Send it with the import, to accept these effects and no others.")


class ImportResult(BaseModel):
    created: int
    updated: int = Field(description="Rows whose key was stored already, whether or not they changed anything.")
    unchanged: int
    notes: list[str]


class ObjectFiles:
    def __init__(self, database: Database, library: Library, objects: Objects, workers: Workers) -> None:
        self._database = database
        self._library = library
        self._objects = objects
        self._workers = workers

    async def preview(self, person: Person, type: ObjectType | None, upload: Upload) -> ImportPreview:
        """Stores nothing. With no type, it is for a new one."""
        read = await self._read(person, type, upload)
        table = read.table
        shown = ImportPreview(
            readings=read.columns,
            columns=[each.name for each in read.columns],
            rows=table.rows,
            total=table.total,
            sheets=table.sheets,
            notes=table.notes,
            problem=read.error and problem_of(read.error),
            created=len(read.objects),
        )
        if read.type:
            shown.key = GENERATED if type is None and read.type.generates_keys() else read.type.key
            shown.properties = [] if type else [each.model_dump(exclude_defaults=True) for each in read.type.properties]
        if type and not read.error:
            try:
                merge = await self._compare(person, type, read)
            except Invalid as error:
                return shown.model_copy(update={"problem": problem_of(error)})
            shown.created, shown.replaced, shown.unchanged = merge.created, merge.replaced, merge.unchanged
            shown.replacements, shown.effects = merge.replacements, merge.effects()
            shown.confirm = confirmation_for(shown.effects)
        return shown

    async def store(self, person: Person, type: ObjectType, upload: Upload, confirm: Confirmation) -> ImportResult:
        """All the rows or none. Replacing a stored object's values needs confirmation."""
        versions = self._objects.versions
        read = await self._read(person, type, upload)
        if read.error:
            raise read.error
        if confirm is not True:  # Ahead of the transaction, in which comparing would hold up every other write.
            require_confirmed((await self._compare(person, type, read)).effects(), confirm)
        return await self._merge(person, type, versions[type.name], read, confirm)

    async def store_as_new(self, person: Person, name: str, upload: Upload, confirm: Confirmation) -> ImportResult:
        """Publish a type that fits the file, and store its rows. The key is never guessed."""
        read = await self._read(person, None, upload)
        if read.error or not read.type:
            raise read.error or Invalid(phrase("file.empty", name=upload.name))
        if upload.key is None:
            choices = ", ".join([*(each.header for each in read.columns if each.unique), GENERATED])
            raise Invalid(phrase("objects.import_needs_key", choices=choices))
        try:
            type = ObjectType.model_validate(body_of(read.type) | {"name": name})
        except ValidationError:
            raise Invalid(phrase("objects.import_bad_name")) from None
        if self._library.find(type.kind, name):
            raise Conflict(phrase("definition.name_taken", kind="type", name=name))
        [entry] = await self._library.put([type], person.name, confirm=confirm)
        return await self._merge(person, type, entry.version or 0, read, confirm)

    async def export(self, person: Person, type: ObjectType, format: ExportFormat) -> bytes:
        own = (objects.c.type == type.name) & (objects.c.tenant == person.tenant)
        query = select(cast(objects.c.data, Text)).where(own).order_by(objects.c.key)

        def fetch(_: object, connection: Connection) -> list[str]:
            allow_streaming(connection)
            found = connection.scalars(query.execution_options(yield_per=_AT_ONCE))
            return [f"[{','.join(part)}]" for part in found.partitions()]

        lists = await self._objects.read(person, type, fetch)
        memory = 300 * MIB + 20 * sum(map(len, lists))
        work = partial(write_objects, type, lists, format)
        return await self._workers.in_process(
            person, Job(work, _EXPORT_SECONDS, memory, f"Exporting {type.name}", "CSV takes less.")
        )

    async def _read(self, person: Person, type: ObjectType | None, upload: Upload) -> Reading:
        if type and (upload.types or upload.key not in (None, type.key)):
            raise Invalid(phrase("objects.import_type_exists", type=type.name))
        return await self._workers.in_process(
            person, reading(upload.name, upload.data, partial(read_objects, type, upload))
        )

    async def _compare(self, person: Person, type: ObjectType, read: Reading) -> Merge:
        return await self._objects.read(
            person, type, lambda _, connection: merging.compare(connection, person.tenant, type, read)
        )

    async def _merge(
        self, person: Person, type: ObjectType, version: int, read: Reading, confirm: Confirmation
    ) -> ImportResult:
        def write(connection: Connection) -> Merge:
            require_same_shape(connection, [type.name], {type.name: version})
            return merging.store(connection, person.tenant, type, read, confirm)

        await self._objects.seed(person.tenant, type)
        merge = await self._database.transact(write, *locks_on_objects(person.tenant, [type.name]))
        self._objects.indexes.unchecked.add(type.name)
        await self._objects.indexes.update()
        updated = merge.replaced + merge.unchanged
        return ImportResult(created=merge.created, updated=updated, unchanged=merge.unchanged, notes=read.table.notes)
