"""Wires functions, chains and macros into a hub."""

from functools import partial

from tabwire.app.features import Host
from tabwire.flows.asking import Asking
from tabwire.flows.calculator import Calculator
from tabwire.flows.calling import Calling
from tabwire.flows.checks import flow_faults
from tabwire.flows.guard import FlowGuard
from tabwire.flows.interpreter import Interpreter
from tabwire.flows.launch import program
from tabwire.flows.live import LiveDefinitions
from tabwire.flows.python import PythonFunctions
from tabwire.flows.reach import Reach
from tabwire.flows.signatures import Signatures
from tabwire.flows.stack import CallStack
from tabwire.flows.toolset import Flows
from tabwire.objects.store import Objects
from tabwire.services.hub import Hub
from tabwire.services.launches import Launches
from tabwire.services.macros import Macros
from tabwire.spec.chain import Chain
from tabwire.spec.function import Function


async def attach(hub: Hub, host: Host) -> None:
    reach, python = hub.add(Reach(hub.library, hub.toolsets)), hub.add(PythonFunctions())
    for path in host.settings.functions:
        python.register_named(path)
    objects, live, stack = hub.feature(Objects), LiveDefinitions(hub.library), CallStack()
    calling = Calling(hub.gate, hub.toolsets, hub.library, hub.agent.bots, reach, live)
    interpreter = Interpreter(objects, reach, live, stack, calling, Asking(hub.agent, calling))
    hub.gate.guard = FlowGuard(stack, hub.authority, live, objects, reach)
    for toolset in (
        Calculator(hub.workers),
        python,
        *(Flows(m, hub.library, reach, interpreter) for m in (Function, Chain)),
    ):
        hub.toolsets.add(toolset)
    hub.engine.programs["flow"] = partial(program, interpreter)
    hub.library.checks.append(partial(flow_faults, hub.add(Signatures(hub.toolsets, python))))
    hub.add(Launches(hub, reach))
    hub.calls.extras.append(hub.add(Macros(hub)).offers)
