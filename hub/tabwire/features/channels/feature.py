"""Channels: people with no browser write to a bot through WhatsApp or a webhook."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING

from starlette.routing import Route

from tabwire.core.definitions.library import Library
from tabwire.core.hub import Hub
from tabwire.features import Feature, Job, Parts
from tabwire.features.channels import tables
from tabwire.features.channels.endpoint import answer
from tabwire.features.channels.outbox import Courier
from tabwire.features.channels.senders import Senders
from tabwire.features.channels.spec import Channel, channel_faults

if TYPE_CHECKING:
    from fastapi import APIRouter

_LOOK_SECONDS = 0.5
_RECOVER_SECONDS = 5


async def _build(hub: Hub, library: Library, stack: AsyncExitStack) -> Parts:
    senders, courier = Senders(hub), Courier(hub)
    stack.push_async_callback(courier.lanes.close)
    stack.push_async_callback(senders.lanes.close)

    async def if_in_use(work: Callable[[], Awaitable[None]]) -> None:
        if library.entries("channel"):
            await work()

    rounds = ((_LOOK_SECONDS, senders.look), (_LOOK_SECONDS, courier.look), (_RECOVER_SECONDS, courier.recover))
    return Parts(
        services=[senders],
        routes=[Route("/channels/{name}", partial(answer, hub, senders, courier), methods=["GET", "POST"])],
        observers=[courier],
        definition_checks=[channel_faults],
        jobs=[Job(seconds, partial(if_in_use, work)) for seconds, work in rounds],
    )


def _api() -> "APIRouter":
    from tabwire.features.channels.routes import router

    return router


CHANNELS = Feature(
    name="channels",
    build=_build,
    api=_api,
    kinds=[Channel],
    tables=[
        tables.channel_deliveries,
        tables.channel_arrivals,
        tables.channel_threads,
        tables.channel_outbox,
    ],
)
