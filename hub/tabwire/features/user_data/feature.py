"""A user's data: exporting it, erasing it, and letting support staff read it."""

from typing import TYPE_CHECKING

from tabwire.clock import Clock
from tabwire.core.apps.links import Links
from tabwire.core.chats.takeovers import Takeovers
from tabwire.core.definitions.library import Library
from tabwire.core.runs.conversations import Conversations
from tabwire.features import Feature, Job, Parts
from tabwire.features.user_data.core_tables import core_user_data
from tabwire.features.user_data.erasure import Erasure
from tabwire.features.user_data.exporting import Exporter
from tabwire.store.logs import Logs

if TYPE_CHECKING:
    from fastapi import APIRouter

_SWEEP_SECONDS = 600


async def _build(
    conversations: Conversations,
    logs: Logs,
    takeovers: Takeovers,
    library: Library,
    links: Links,
    parts: Parts,
    clock: Clock,
) -> Parts:
    erasure = Erasure(conversations, takeovers, library, links, parts.user_data)
    return Parts(
        services=[erasure, Exporter(logs.database, parts.user_data, clock)],
        user_data=core_user_data(),
        jobs=[Job(_SWEEP_SECONDS, lambda: logs.erased_keys.sweep(clock()))],
    )


def _api() -> "APIRouter":
    from tabwire.features.user_data.routes import router

    return router


USER_DATA = Feature(name="user_data", build=_build, api=_api)
