"""Wires objects into a hub."""

from functools import partial

from tabwire.app.features import Host
from tabwire.core.hub import Hub
from tabwire.features.objects.actions import Actions
from tabwire.features.objects.checks import object_faults
from tabwire.features.objects.reading import Reading
from tabwire.features.objects.similar import Similar
from tabwire.features.objects.store import Objects
from tabwire.search import Embedders


async def attach(hub: Hub, host: Host) -> None:
    objects = hub.add(Objects(hub.database, hub.library, hub.workers, hub.limits.reach_seconds))
    await objects.load()
    hub.toolsets.add(Actions(hub.library, objects))
    hub.toolsets.add(Reading(hub.library, objects, Similar(hub.database, hub.feature(Embedders))))
    hub.library.checks.append(partial(object_faults, objects))
