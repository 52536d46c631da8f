"""Renaming a definition, one of its parts or a secret, and every reference to it."""

from contextlib import suppress

from pydantic import ValidationError
from sqlalchemy import Connection

from tabwire.core.definitions.base import Definition, body_of
from tabwire.core.definitions.entry import Entry
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.references import Target, rewrite
from tabwire.core.definitions.storage import add_version
from tabwire.errors import Conflict, Invalid, NotFound
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.store.database import Database
from tabwire.store.locks import CHANGING_DEFINITIONS
from tabwire.store.secrets import Secrets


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
    renames, current = {Target(kind, old): new}, library.entry(kind, old).number or 0
    earlier = [
        (library.graph.renamed(each.definition, renames), each.published_at, each.published_by)
        for each in reversed(await library.versions(kind, old))
        if each.number < current
    ]

    def carry_over(connection: Connection) -> None:
        for version in earlier:
            add_version(connection, *version)

    # In this order, a crash leaves at worst both names, and never a reference to nothing.
    await database.transact(carry_over, CHANGING_DEFINITIONS)
    await library.follow(renames, person.name)
    await library.delete(kind, old)
    return library.entry(kind, new)


def with_part_renamed(library: Library, draft: Definition, part: str, old: str, new: str) -> Definition:
    """The draft, with the part and its own references to it renamed. Others follow when it is published."""
    if old not in (names := draft.names_of(part)):
        raise NotFound(phrase("definition.no_such_part", kind=draft.kind, name=draft.name, part=part, member=old))
    if new in names:
        raise Conflict(phrase("definition.name_taken", kind=part, name=new))
    body, target = body_of(draft), Target(draft.kind, draft.name, part, old)
    uses = [each for each in library.graph.references(draft) if each.target == target]
    rewrite(body, uses, {target: new})
    body.setdefault(draft.parts[part], draft.model_dump(mode="json")[draft.parts[part]])
    items, at = body[draft.parts[part]], names.index(old)
    items[at] = items[at] | {"name": new} if isinstance(items[at], dict) else new
    draft.note_rename(body, old, new)
    with suppress(ValidationError):
        renamed = type(draft).model_validate(body)
        # A name such as `user` or `true` means something else in a rule or a template.
        if sum(each.target == target._replace(member=new) for each in library.graph.references(renamed)) >= len(uses):
            return renamed
    raise Invalid(phrase("definition.unfit_part_name", part=part, name=new[:100]))


async def rename_secret(library: Library, secrets: Secrets, person: Person, old: str, new: str) -> None:
    if new in await secrets.names():
        raise Conflict(phrase("definition.name_taken", kind="secret", name=new))
    await secrets.set(new, await secrets.get(old))
    await library.follow({Target("secret", old): new}, person.name)
    await secrets.delete(old)
