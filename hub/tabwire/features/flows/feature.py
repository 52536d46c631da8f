"""Flows: functions, chains and macros, and Python functions as tools."""

from functools import partial
from typing import TYPE_CHECKING

from tabwire.core.admission.admission import Admission
from tabwire.core.agent.bots import Bots
from tabwire.core.agent.loop import Loop
from tabwire.core.agent.offers import Offering
from tabwire.core.agent.prompt import Prompter
from tabwire.core.agent.turn_context import TurnContexts
from tabwire.core.chats.chats import Chats
from tabwire.core.definitions.library import Library
from tabwire.core.pairing.groups import Groups
from tabwire.core.pairing.presence import Presence
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import Toolsets
from tabwire.features import Feature, Parts
from tabwire.features.flows.calculator import Calculator
from tabwire.features.flows.call_graph import CallGraph
from tabwire.features.flows.chain_spec import Chain
from tabwire.features.flows.checks import flow_faults
from tabwire.features.flows.context import CallStack
from tabwire.features.flows.function_spec import Function
from tabwire.features.flows.guard import FlowGuard
from tabwire.features.flows.history import RunHistory
from tabwire.features.flows.interpreter import Interpreter
from tabwire.features.flows.launcher import Launcher
from tabwire.features.flows.live import LiveDefinitions
from tabwire.features.flows.llm_block import LlmBlockRunner
from tabwire.features.flows.macros import Macros
from tabwire.features.flows.python import PythonFunctions
from tabwire.features.flows.run_options import program
from tabwire.features.flows.signatures import Signatures
from tabwire.features.flows.tables import flow_runs
from tabwire.features.flows.tool_block import ToolBlockRunner
from tabwire.features.flows.toolset import Flows
from tabwire.features.flows.user_data import user_data
from tabwire.features.objects.feature import OBJECTS
from tabwire.features.objects.store import Objects
from tabwire.features.objects.undo import ObjectUndo
from tabwire.limits import Limits
from tabwire.models.registry import Models
from tabwire.person import Person
from tabwire.protocol.requests import DeleteMacro, SaveMacro
from tabwire.workers.pool import Workers

if TYPE_CHECKING:
    from fastapi import APIRouter


async def _build(
    library: Library,
    toolsets: Toolsets,
    dispatcher: Dispatcher,
    authority: Authority,
    models: Models,
    prompter: Prompter,
    contexts: TurnContexts,
    loop: Loop,
    bots: Bots,
    offering: Offering,
    conversations: Conversations,
    engine: Engine,
    admission: Admission,
    presence: Presence,
    groups: Groups,
    chats: Chats,
    workers: Workers,
    limits: Limits,
    objects: Objects,
    undo: ObjectUndo,
) -> Parts:
    call_graph, python = CallGraph(library, toolsets), PythonFunctions()
    live, stack = LiveDefinitions(library), CallStack()
    tool_blocks = ToolBlockRunner(dispatcher, toolsets, library, bots, call_graph, live)
    llm_blocks = LlmBlockRunner(models, prompter, offering, contexts, loop, tool_blocks)
    interpreter = Interpreter(objects, undo, call_graph, live, stack, tool_blocks, llm_blocks)
    signatures, macros = Signatures(python), Macros(library, toolsets, bots, offering, admission)
    launcher = Launcher(library, call_graph, bots, conversations, engine, admission, presence, groups, chats, limits)

    async def save_macro(person: Person, request: SaveMacro) -> None:
        await macros.save(person, await chats.get(person, request.conversation), request.run, request.title)

    async def delete_macro(person: Person, request: DeleteMacro) -> None:
        await macros.delete(person, request.alias.removeprefix("macro:"))

    return Parts(
        socket_requests={SaveMacro: save_macro, DeleteMacro: delete_macro},
        services=[
            call_graph,
            python,
            signatures,
            macros,
            launcher,
            RunHistory(conversations.logs, conversations.clock),
        ],
        toolsets=[
            Calculator(workers),
            python,
            *(Flows(model, library, call_graph, interpreter) for model in (Function, Chain)),
        ],
        programs={"flow": partial(program, interpreter)},
        definition_checks=[partial(flow_faults, signatures)],
        call_hooks=[FlowGuard(stack, authority, live, objects, call_graph)],
        personal_tools=[macros],
        user_data=user_data(library),
    )


def _api() -> "APIRouter":
    from tabwire.features.flows.routes import router

    return router


FLOWS = Feature(name="flows", build=_build, api=_api, needs=[OBJECTS], kinds=[Function, Chain], tables=[flow_runs])
