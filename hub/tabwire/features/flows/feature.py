"""Flows: functions, chains and macros, and Python functions as tools."""

from functools import partial
from typing import TYPE_CHECKING

from tabwire.core.chats.chats import Chats
from tabwire.core.definitions.library import Library
from tabwire.core.hub import Hub
from tabwire.features import Feature, Parts
from tabwire.features.flows.asking import Asking
from tabwire.features.flows.calculator import Calculator
from tabwire.features.flows.calling import Calling
from tabwire.features.flows.chain_spec import Chain
from tabwire.features.flows.checks import flow_faults
from tabwire.features.flows.function_spec import Function
from tabwire.features.flows.guard import FlowGuard
from tabwire.features.flows.interpreter import Interpreter
from tabwire.features.flows.launch import program
from tabwire.features.flows.launches import Launches
from tabwire.features.flows.live import LiveDefinitions
from tabwire.features.flows.python import PythonFunctions
from tabwire.features.flows.reach import Reach
from tabwire.features.flows.saved_macros import Macros
from tabwire.features.flows.signatures import Signatures
from tabwire.features.flows.stack import CallStack
from tabwire.features.flows.toolset import Flows
from tabwire.features.objects.feature import OBJECTS
from tabwire.features.objects.store import Objects
from tabwire.person import Person
from tabwire.protocol.requests import DeleteMacro, SaveMacro

if TYPE_CHECKING:
    from fastapi import APIRouter


async def _build(hub: Hub, library: Library, objects: Objects, chats: Chats) -> Parts:
    reach, python = Reach(library, hub.toolsets), PythonFunctions()
    live, stack = LiveDefinitions(library), CallStack()
    calling = Calling(hub.dispatcher, hub.toolsets, library, hub.agent.bots, reach, live)
    interpreter = Interpreter(objects, reach, live, stack, calling, Asking(hub.agent, calling))
    signatures, macros = Signatures(hub.toolsets, python), Macros(hub)

    async def save_macro(person: Person, request: SaveMacro) -> None:
        await macros.save(person, await chats.get(person, request.conversation), request.run, request.title)

    async def delete_macro(person: Person, request: DeleteMacro) -> None:
        await macros.delete(person, request.alias.removeprefix("macro:"))

    return Parts(
        socket_requests={SaveMacro: save_macro, DeleteMacro: delete_macro},
        services=[reach, python, signatures, macros, Launches(hub, reach)],
        toolsets=[
            Calculator(hub.workers),
            python,
            *(Flows(model, library, reach, interpreter) for model in (Function, Chain)),
        ],
        programs={"flow": partial(program, interpreter)},
        definition_checks=[partial(flow_faults, signatures)],
        call_hooks=[FlowGuard(stack, hub.authority, live, objects, reach)],
        personal_tools=[macros.offers],
    )


def _api() -> "APIRouter":
    from tabwire.features.flows.routes import router

    return router


FLOWS = Feature(name="flows", build=_build, api=_api, needs=[OBJECTS], kinds=[Function, Chain])
