"""What a change to some definitions means for the others: those that follow a rename, and those that would break."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from tabwire.core.definitions.base import Advice, Definition, noun
from tabwire.core.definitions.effects import Change, Effect
from tabwire.core.definitions.entry import Entry
from tabwire.core.definitions.graph import Graph
from tabwire.core.definitions.references import Renames, Target

T = TypeVar("T")

_SLICE_SECONDS = 0.005
_NAMED = 5


async def paced(items: Iterable[T]) -> AsyncIterator[T]:
    """For a loop over every definition: chats go on meanwhile."""
    due = time.monotonic() + _SLICE_SECONDS
    for item in items:
        yield item
        if time.monotonic() > due:
            await asyncio.sleep(0)
            due = time.monotonic() + _SLICE_SECONDS


@dataclass
class Followers:
    """The definitions that a rename changes, with the new names in them."""

    published: list[Definition] = field(default_factory=list)
    drafts: list[Definition] = field(default_factory=list)


def renamed_parts(changes: Iterable[Change]) -> Renames:
    return {
        Target(change.kind, change.name, part, old): new
        for change in changes
        if change.before and change.after
        for (part, old), new in change.after.renamed_parts(change.before).items()
    }


async def followers(graph: Graph, entries: Iterable[Entry], renames: Renames) -> Followers:
    found = Followers()
    async for entry in paced(entries if renames else ()):
        live = entry.published and graph.renamed(entry.published, renames)
        draft = graph.renamed(entry.draft, renames) if entry.changed or not live else live
        if live and live is not entry.published:
            found.published.append(live)
        if live is not entry.published or (entry.changed and draft is not entry.draft):
            found.drafts.append(draft)
    return found


async def effects_on_others(graph: Graph, others: Sequence[Entry], changes: Sequence[Change]) -> list[Effect]:
    """None of them needs confirmation: nothing is lost, and a program may be about to publish the others too."""
    if not (changes := [each for each in changes if each.before and each.after]):
        return []
    effects, renames = [], renamed_parts(changes)
    followed = {(each.kind, each.name): each for each in (await followers(graph, others, renames)).published}
    for target, new in renames.items():
        if users := [live for key in followed if (live := graph.published(*key)) and graph.uses(live, target)]:
            named = ", ".join(f'the {noun(each.kind)} "{each.name}"' for each in users[:_NAMED])
            more = f" and {len(users) - _NAMED} more" if len(users) > _NAMED else ""
            message = f'The {target.part} "{target.member}" becomes "{new}" in {named}{more}, as a new version.'
            effects.append(Effect(kind=target.kind, name=target.name, message=message, needs_confirmation=False))
    lookup = graph.beside([*followed.values(), *(each.after for each in changes if each.after)])
    changed = {(each.kind, each.name) for each in changes}
    async for entry in paced(others):
        if (live := entry.published) is None or not graph.depends_on(live, changed):
            continue
        known = [fault.path for fault in graph.live_faults(entry)]
        faults = graph.faults(followed.get((live.kind, live.name), live), lookup)
        if fault := next((each for each in faults if each.path not in known and not isinstance(each, Advice)), None):
            kind, name = next(key for key in sorted(changed) if graph.depends_on(live, {key}))
            message = f'This breaks the {noun(live.kind)} "{live.name}". {fault.message}'
            effects.append(Effect(kind=kind, name=name, message=message, needs_confirmation=False, breaks=True))
    return effects
