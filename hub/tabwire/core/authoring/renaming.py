"""Renaming a definition, and every reference to it in the others."""

from typing import TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection

from tabwire.core.definitions.base import Definition
from tabwire.core.definitions.library import Entry, Library, add_version
from tabwire.documented import RefersTo
from tabwire.errors import Conflict, Invalid
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.store.database import Database

T = TypeVar("T")


def _rewritten(value: T, kind: str, old: str, new: str) -> T:
    """Only fields that are marked `RefersTo` change, so text that merely looks like a reference is left alone."""
    if isinstance(value, list):
        return type(value)(_rewritten(each, kind, old, new) for each in value)
    if not isinstance(value, BaseModel):
        return value
    fields = {name: _rewritten(each, kind, old, new) for name, each in value}
    for name, field in type(value).model_fields.items():
        for reference in field.metadata:
            if isinstance(reference, RefersTo) and reference.kind in ("tool", kind):
                prefix = f"{kind}:" if reference.kind == "tool" else ""
                held, was, now = fields[name], prefix + old, prefix + new
                if isinstance(held, list):
                    fields[name] = [now if each == was else each for each in held]
                elif held == was:
                    fields[name] = now
    return value.model_copy(update=fields)


async def rename(
    library: Library, database: Database, person: Person, kind: str, old: str, new: str, revision: int
) -> Entry:
    """Whatever is published with the old name gets a new version that differs in nothing else. Drafts stay drafts."""
    renamable = sorted(name for name, model in library.kinds.items() if model.renamable)
    if kind not in renamable:
        raise Invalid(phrase("definition.cannot_rename_kind", kinds=", ".join(renamable)))
    await library.load()
    if library.entry(kind, old).revision != revision:
        raise Conflict(phrase("definition.changed_while_renaming", kind=kind, old=old))
    if library.find(kind, new):
        raise Conflict(phrase("definition.name_taken", kind=kind, name=new))

    def renamed(definition: Definition) -> Definition:
        own = (definition.kind, definition.name) == (kind, old)
        return _rewritten(definition, kind, old, new).model_copy(update={"name": new} if own else {})

    published, drafts = [], []
    for entry in library.entries():
        live, draft = entry.published and renamed(entry.published), renamed(entry.draft)
        if live and live != entry.published:
            published.append(live)
        if live != entry.published or draft != entry.draft:
            drafts.append(draft)
    for definition in published:
        for fault in library.faults(definition, published):
            raise Invalid(
                phrase(
                    "definition.fix_before_renaming", kind=definition.kind, name=definition.name, problem=fault.message
                )
            )
    current = library.entry(kind, old).number or 0
    earlier = [each for each in reversed(await library.versions(kind, old)) if each.number < current]

    def carry_over(connection: Connection) -> None:
        for each in earlier:
            add_version(connection, renamed(each.definition), each.published_at, each.published_by)

    # In this order, a crash leaves at worst both names, and never a reference to nothing.
    await database.transact(carry_over)
    await library.put(published, person.name, drafts)
    await library.delete(kind, old)
    return library.entry(kind, new)
