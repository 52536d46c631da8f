"""States: which tools a bot may use at each point of a conversation, and the chat log for programs."""

from typing import TYPE_CHECKING

from tabwire.core.hub import Hub
from tabwire.features import Feature, Parts
from tabwire.features.objects.feature import OBJECTS
from tabwire.features.objects.store import Objects
from tabwire.features.states import chat_log, checks
from tabwire.features.states.states import States

if TYPE_CHECKING:
    from fastapi import APIRouter


async def _build(hub: Hub, objects: Objects) -> Parts:
    log = chat_log.ChatLog(hub)
    states = States(hub, objects, log)
    return Parts(
        services=[log, states],
        programs={chat_log.PROGRAM: log.program},
        call_hooks=[states],
        definition_checks=[checks.faults],
    )


def _api() -> "APIRouter":
    from tabwire.features.states.routes import router

    return router


STATES = Feature(name="states", build=_build, api=_api, needs=[OBJECTS])
