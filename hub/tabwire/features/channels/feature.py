"""Wires states, the chat log and channels into a hub."""

from collections.abc import Awaitable, Callable
from functools import partial

from starlette.routing import Route

from tabwire.app.features import Host
from tabwire.core.hub import Hub
from tabwire.features.channels.endpoint import answer
from tabwire.features.channels.outbox import Courier
from tabwire.features.channels.senders import Senders
from tabwire.features.objects.store import Objects
from tabwire.features.states import chat_log
from tabwire.features.states import checks as state_checks
from tabwire.features.states.states import States

_LOOK_SECONDS = 0.5
_RECOVER_SECONDS = 5


async def attach(hub: Hub, host: Host) -> None:
    log = hub.add(chat_log.ChatLog(hub))
    hub.engine.programs[chat_log.PROGRAM] = log.program
    hub.gate.states = states = hub.add(States(hub, hub.feature(Objects), log))
    hub.agent.offering.refreshers.append(states.refresh)
    hub.library.checks.append(state_checks.faults)

    senders, courier = hub.add(Senders(hub)), Courier(hub)
    hub.conversations.observers.append(courier)
    host.routes.append(Route("/channels/{name}", partial(answer, hub, senders, courier), methods=["GET", "POST"]))
    host.stack.push_async_callback(courier.lanes.close)
    host.stack.push_async_callback(senders.lanes.close)

    async def if_in_use(work: Callable[[], Awaitable[None]]) -> None:
        if hub.library.entries("channel"):
            await work()

    rounds = ((_LOOK_SECONDS, senders.look), (_LOOK_SECONDS, courier.look), (_RECOVER_SECONDS, courier.recover))
    host.periodic += [(seconds, partial(if_in_use, work)) for seconds, work in rounds]
