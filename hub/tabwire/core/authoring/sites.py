"""Keeping the origins that the hub allows in step with the sites that bots are published for."""

from tabwire.core.auth.origins import Origins
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.effects import Confirmation
from tabwire.core.definitions.entry import Entry
from tabwire.core.definitions.following import paced
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.origins import ANY_PORT
from tabwire.person import Person


async def publish(
    library: Library,
    origins: Origins,
    person: Person,
    kind: str,
    name: str,
    revision: int,
    confirm: Confirmation = False,
) -> Entry:
    """A site that a bot is newly published for must also be let into the hub, which takes an admin."""
    before = library.entry(kind, name).published
    entry = await library.publish(kind, name, revision, person.name, confirm)
    if isinstance(entry.published, Bot):
        earlier = before.usage.origins if isinstance(before, Bot) else []
        new = set(entry.published.usage.origins).difference(earlier, origins.configured, origins.stored)
        for origin in (each for each in new if not each.endswith(ANY_PORT)):
            if "admin" in person.scopes:
                await origins.allow(origin, for_bots=True)
            else:
                origins.waiting[origin] = None
        await withdraw_unused_sites(library, origins)
    return entry


async def withdraw_unused_sites(library: Library, origins: Origins) -> None:
    """Those that publishing a bot let in, and that nothing published names any more."""
    if not (unused := await origins.allowed_for_bots()):
        return
    await library.load()  # Another node may have just published one.
    async for entry in paced(library.entries()):
        if entry.published:
            targets = (each.target for each in library.graph.references(entry.published))
            unused -= {target.name for target in targets if target.kind == "origin"}
    for origin in unused - origins.configured:
        await origins.withdraw(origin)
