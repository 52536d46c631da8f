"""States: which tools a bot may use at each point of a conversation, and the chat log for programs."""

from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from tabwire.core.admission.admission import Admission
from tabwire.core.agent.bots import Bots
from tabwire.core.agent.prompt import Prompter
from tabwire.core.chats.chats import Chats
from tabwire.core.definitions.library import Library
from tabwire.core.runs.engine import Engine
from tabwire.core.tools.variables import Variables
from tabwire.features import Feature, Parts
from tabwire.features.objects.feature import OBJECTS
from tabwire.features.objects.store import Objects
from tabwire.features.states import chat_log, checks
from tabwire.features.states.case_log import CaseLogs, case_logs
from tabwire.features.states.holds import delete_void_holds, state_holds
from tabwire.features.states.states import States
from tabwire.limits import Limits
from tabwire.models.registry import Models
from tabwire.store.database import Database
from tabwire.store.user_data import UserData

if TYPE_CHECKING:
    from fastapi import APIRouter


async def _build(
    database: Database,
    bots: Bots,
    models: Models,
    prompter: Prompter,
    engine: Engine,
    admission: Admission,
    chats: Chats,
    variables: Variables,
    limits: Limits,
    objects: Objects,
    library: Library,
    stack: AsyncExitStack,
) -> Parts:
    log = chat_log.ChatLog(bots, models, prompter, engine, admission)
    states = States(database, objects, chats, variables, log, limits)
    cases = CaseLogs(database, library, engine)
    stack.push_async_callback(cases.close)
    return Parts(
        services=[log, states, cases],
        user_data=[*cases.user_data(), UserData(state_holds)],
        observers=[cases],
        programs={chat_log.PROGRAM: log.program},
        call_hooks=[states],
        definition_checks=[checks.faults],
        before_audit_purge=[delete_void_holds],
    )


def _api() -> "APIRouter":
    from tabwire.features.states.routes import router

    return router


STATES = Feature(name="states", build=_build, api=_api, needs=[OBJECTS], tables=[state_holds, case_logs])
