"""Wires functions, chains and macros into a hub."""

from functools import partial

from tabwire.app.features import Host
from tabwire.core.hub import Hub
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
from tabwire.features.objects.store import Objects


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
