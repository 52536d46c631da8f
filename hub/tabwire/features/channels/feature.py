"""Channels: people with no browser write to a bot through WhatsApp or a webhook."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING

from starlette.routing import Route

from tabwire.clock import Clock
from tabwire.core.admission.admission import Admission
from tabwire.core.chats.chats import Chats
from tabwire.core.chats.decisions import Decisions
from tabwire.core.definitions.library import Library
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.features import Feature, Job, Parts
from tabwire.features.channels import tables
from tabwire.features.channels.adapter import Adapter
from tabwire.features.channels.checks import faults
from tabwire.features.channels.endpoint import Endpoint
from tabwire.features.channels.outbox import Outbox, drop_traffic
from tabwire.features.channels.receiver import Receiver
from tabwire.features.channels.spec import Channel
from tabwire.features.channels.threads import Threads
from tabwire.features.channels.user_data import user_data
from tabwire.features.channels.webhook import WebhookAdapter
from tabwire.features.channels.whatsapp import WhatsAppAdapter
from tabwire.limits import Limits
from tabwire.net import Http
from tabwire.store.database import Database
from tabwire.store.secrets import Secrets

if TYPE_CHECKING:
    from fastapi import APIRouter

_ADAPTERS: dict[str, type[Adapter]] = {"webhook": WebhookAdapter, "whatsapp": WhatsAppAdapter}
_POLL_SECONDS = 0.5
_RECOVER_SECONDS = 5


async def _build(
    database: Database,
    library: Library,
    secrets: Secrets,
    http: Http,
    conversations: Conversations,
    engine: Engine,
    chats: Chats,
    decisions: Decisions,
    admission: Admission,
    limits: Limits,
    clock: Clock,
    stack: AsyncExitStack,
) -> Parts:
    def adapter_for(channel: Channel) -> Adapter:
        return _ADAPTERS[channel.type](channel, secrets, http, clock)

    async def if_in_use(work: Callable[[], Awaitable[None]]) -> None:
        if library.entries("channel"):
            await work()

    receiver = Receiver(database, library, conversations, engine, chats, decisions, admission, clock)
    outbox = Outbox(database, library, conversations.logs, adapter_for, limits, clock)
    endpoint = Endpoint(library, adapter_for, receiver, outbox)
    stack.push_async_callback(outbox.close)
    stack.push_async_callback(receiver.close)
    jobs = ((_POLL_SECONDS, receiver.poll), (_POLL_SECONDS, outbox.poll), (_RECOVER_SECONDS, outbox.recover))
    return Parts(
        services=[receiver, Threads(database, library, conversations, engine, adapter_for, clock)],
        routes=[Route("/channels/{name}", endpoint.handle, methods=["GET", "POST"])],
        definition_checks=[partial(faults, library)],
        user_data=user_data(),
        observers=[outbox],
        jobs=[Job(seconds, partial(if_in_use, work)) for seconds, work in jobs],
    )


def _api() -> "APIRouter":
    from tabwire.features.channels.routes import router

    return router


CHANNELS = Feature(
    name="channels",
    build=_build,
    api=_api,
    on_restore=drop_traffic,
    kinds=[Channel],
    tables=[
        tables.channel_deliveries,
        tables.channel_arrivals,
        tables.channel_threads,
        tables.channel_outbox,
    ],
)
