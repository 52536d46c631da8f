"""Building a hub from its parts."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from tabwire.agent.bots import Bots
from tabwire.agent.loop import Loop
from tabwire.agent.offers import Offering
from tabwire.agent.prompt import Prompter
from tabwire.agent.turn import Agent
from tabwire.app.features import Host, channels, flows, mcp, memory, objects, plugins, studio
from tabwire.app.settings import Settings
from tabwire.clock import Clock, now
from tabwire.commands.catalog import Catalog
from tabwire.commands.relay import Relay
from tabwire.commands.toolset import Commands
from tabwire.commands.undo import Undo
from tabwire.models.registry import Models
from tabwire.net import Http
from tabwire.pairing.presence import Presence
from tabwire.runs.conversations import Conversations
from tabwire.runs.engine import Engine
from tabwire.search import Embedders
from tabwire.services.admission import Admission
from tabwire.services.apps import Apps
from tabwire.services.budgets import Budgets
from tabwire.services.chats import Chats
from tabwire.services.credentials import Credentials
from tabwire.services.decisions import Decisions
from tabwire.services.direct import DirectCalls
from tabwire.services.discovery import Discovery
from tabwire.services.hub import Hub
from tabwire.services.inbox import Inbox
from tabwire.services.links import Links
from tabwire.services.origins import Origins
from tabwire.services.previews import Previews
from tabwire.services.restoring import settle_if_restored
from tabwire.services.sharing import Sharing
from tabwire.services.sign_in import Authenticate, SignIn
from tabwire.services.views import Views
from tabwire.spec.durations import milliseconds
from tabwire.store.database import Database
from tabwire.store.library import Library
from tabwire.store.logs import Logs
from tabwire.store.quotas import Quota
from tabwire.store.secrets import Secrets
from tabwire.tools.authority import Authority
from tabwire.tools.builtins import Builtins
from tabwire.tools.dispatcher import Dispatcher
from tabwire.tools.groups import Groups
from tabwire.tools.tool import Toolsets
from tabwire.tools.variables import Variables
from tabwire.values import new_id
from tabwire.workers.pool import Workers


@asynccontextmanager
async def open_hub(
    settings: Settings,
    clock: Clock = now,
    demo_url: str | None = None,
    *,
    authenticate: Authenticate | None = None,
    mounted: bool = False,
) -> AsyncIterator[tuple[Hub, Host]]:
    """A hub that neither listens nor resumes old runs, so a command may open one beside the hub that serves."""
    async with AsyncExitStack() as stack:
        database = Database(settings.database)
        stack.push_async_callback(database.close)
        await settle_if_restored(database, clock)
        workers = Workers(settings.limits)
        stack.push_async_callback(workers.close)
        http = Http()
        stack.push_async_callback(http.aclose)
        sign_in = SignIn(settings.jwt, authenticate, http, clock) if settings.jwt or authenticate else None
        hub = _assemble(settings, database, workers, clock, demo_url, sign_in, mounted)
        stack.push_async_callback(hub.models.close)
        for part in (hub.library, hub.catalog, hub.origins, hub.links, hub.admission):
            await part.load()
        await hub.credentials.reload()
        hub.add(Embedders(hub.add(http)))
        host = Host(settings, stack)
        for feature in (studio, objects, plugins, memory, flows, mcp, channels):
            await feature.attach(hub, host)
        stack.push_async_callback(hub.engine.drain)
        yield hub, host


def _assemble(
    settings: Settings,
    database: Database,
    workers: Workers,
    clock: Clock,
    demo_url: str | None,
    sign_in: SignIn | None,
    mounted: bool,
) -> Hub:
    limits, node = settings.limits, new_id()
    library = Library(database, clock)
    key = settings.secret_key.get_secret_value() if settings.secret_key else settings.data / "secret.key"
    secrets = Secrets(database, key, clock)
    models = Models(settings.model, settings.data, os.environ)
    stored = Quota("conversations", "stored_bytes", limits.stored_bytes, limits.visitors_stored_bytes)
    logs = Logs(database, milliseconds(settings.retention), stored)
    presence, engine, toolsets = Presence(), Engine(), Toolsets()
    conversations = Conversations(logs, engine, clock)
    inbox = Inbox(presence, clock)
    budgets = Budgets(database, settings.visitors, settings.users, clock, node, clustered=bool(settings.redis_url))
    admission = Admission(conversations, presence, inbox, budgets, limits, clock)

    groups = Groups(presence, limits)
    variables = Variables(groups)
    credentials = Credentials(database, clock, sign_in)
    authority = Authority(library, credentials)
    gate = Dispatcher(toolsets, authority, variables, workers, limits)
    credentials.revoked.append(lambda _: conversations.recheck_waiting())
    library.listeners.append(lambda kind, _: conversations.recheck_waiting() if kind == "bot" else None)
    catalog = Catalog(database, clock)
    relay = Relay(presence, groups, logs, limits)
    commands = Commands(presence, groups, catalog, relay, limits)
    undo = Undo(presence, commands, relay, gate)
    for toolset in (commands, undo, Builtins(variables, limits)):
        toolsets.add(toolset)

    offering = Offering(toolsets, presence, groups)
    prompter = Prompter(groups, variables)
    agent = Agent(
        Bots(library, authority, models), models, offering, prompter, Loop(gate, variables, limits, admission)
    )

    origins = Origins(
        database,
        [*settings.allow_origin, *settings.allow_visitors],
        settings.public_url,
        local=settings.public_url is None and sign_in is None,
        mounted=mounted,
        anonymous=settings.allow_visitors if sign_in else None,
    )
    apps = Apps(presence, catalog, workers, admission, clock, limits)
    views = Views(presence, agent.bots, groups, variables, clock)
    discovery, sharing, previews = Discovery(presence, views), Sharing(presence), Previews(presence)
    apps.published += [sharing.published, discovery.published]
    conversations.observers += [sharing, previews, inbox, admission]
    decisions = Decisions(conversations, engine, presence, groups, inbox, workers, admission, views, limits)
    chats = Chats(conversations, engine, agent, presence, groups, decisions, admission, limits)
    calls = DirectCalls(conversations, engine, agent, gate, groups, variables, admission)
    engine.programs |= {"turn": agent.program, "call": calls.program, "undo": undo.program}

    return Hub(
        data=settings.data,
        url=settings.url,
        node=node,
        port=settings.port,
        demo_url=demo_url,
        clock=clock,
        limits=limits,
        database=database,
        workers=workers,
        library=library,
        secrets=secrets,
        models=models,
        presence=presence,
        engine=engine,
        conversations=conversations,
        toolsets=toolsets,
        groups=groups,
        authority=authority,
        gate=gate,
        catalog=catalog,
        relay=relay,
        agent=agent,
        admission=admission,
        origins=origins,
        credentials=credentials,
        links=Links(database, presence, credentials, admission, node),
        apps=apps,
        views=views,
        discovery=discovery,
        sharing=sharing,
        previews=previews,
        inbox=inbox,
        decisions=decisions,
        chats=chats,
        calls=calls,
        variables=variables,
    )
