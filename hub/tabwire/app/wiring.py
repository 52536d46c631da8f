"""Building a hub: the core from the bottom up, and then each feature."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from tabwire.app.features import FEATURES, kinds_of
from tabwire.app.settings import Settings
from tabwire.clock import Clock, now
from tabwire.core.admission.admission import Admission
from tabwire.core.admission.budgets import Budgets
from tabwire.core.admission.prices import Prices
from tabwire.core.agent.bots import Bots
from tabwire.core.agent.chain_mode import ChainMode
from tabwire.core.agent.history import retold
from tabwire.core.agent.loop import Loop
from tabwire.core.agent.modes import Modes, mode_faults, prompt_faults
from tabwire.core.agent.offers import Offering
from tabwire.core.agent.outside.interrupts import AgentInterrupts
from tabwire.core.agent.outside.thread import SharedState
from tabwire.core.agent.outside_text import OUTSIDE_TEXT
from tabwire.core.agent.prompt import Prompter
from tabwire.core.agent.retrieval import Retrieval
from tabwire.core.agent.suggestions import Suggestions
from tabwire.core.agent.surroundings import Surroundings
from tabwire.core.agent.turn import Agent
from tabwire.core.agent.turn_context import TurnContexts
from tabwire.core.apps.apps import Apps
from tabwire.core.apps.catalog import Catalog
from tabwire.core.apps.commands import Commands
from tabwire.core.apps.links import Links
from tabwire.core.apps.previews import Previews
from tabwire.core.apps.relay import Relay
from tabwire.core.apps.sharing import Sharing
from tabwire.core.apps.undo import Undo
from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import Origins
from tabwire.core.auth.sign_in import Authenticate, SignIn
from tabwire.core.authoring.bots import BindableTools, bot_faults
from tabwire.core.authoring.inventory import HubInventory
from tabwire.core.authoring.providers import Providers
from tabwire.core.callers.bursts import BURST, Bursts
from tabwire.core.callers.direct_calls import DirectCalls
from tabwire.core.callers.direct_runs import DIRECT, DirectRuns
from tabwire.core.callers.logs import CallerLogs
from tabwire.core.callers.receipts import Receipts
from tabwire.core.callers.undo import ReceiptUndo
from tabwire.core.chats.activity_retention import ActivityRetention
from tabwire.core.chats.allowed_tools import AllowedTools
from tabwire.core.chats.attachments import Attachments
from tabwire.core.chats.branching import Branching
from tabwire.core.chats.chat_calls import ChatCalls
from tabwire.core.chats.chats import Chats
from tabwire.core.chats.decisions import Decisions
from tabwire.core.chats.discovery import Discovery
from tabwire.core.chats.inbox import Inbox
from tabwire.core.chats.readings import Readings
from tabwire.core.chats.restoring import settle_if_restored
from tabwire.core.chats.staff_views import StaffViews
from tabwire.core.chats.takeovers import TAKEOVER, Takeovers
from tabwire.core.chats.undo_requests import UndoRequests
from tabwire.core.chats.usage import UsageReports
from tabwire.core.chats.views import Views
from tabwire.core.conversations.tree import SUGGESTIONS
from tabwire.core.definitions.durations import milliseconds
from tabwire.core.definitions.library import Library
from tabwire.core.instance import Instance
from tabwire.core.pairing.groups import Groups
from tabwire.core.pairing.presence import Presence
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.core.subscriptions import Subscriptions
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.builtins import Builtins
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.provenance import Provenance
from tabwire.core.tools.tool import Toolsets
from tabwire.core.tools.variables import Variables
from tabwire.features import Feature, Job, Parts
from tabwire.features.flows.python import PythonFunctions
from tabwire.injection import Services
from tabwire.models.registry import Models
from tabwire.net import Http
from tabwire.search import Embedders
from tabwire.store.call_keys import CallKeys
from tabwire.store.database import Database
from tabwire.store.leases import Leases
from tabwire.store.logs import Logs
from tabwire.store.quotas import Quota
from tabwire.store.secrets import Secrets
from tabwire.transport.cluster.bus import Bus
from tabwire.transport.cluster.node import Node
from tabwire.transport.cluster.subscriptions import RedisSubscriptions
from tabwire.transport.websocket.endpoint import Sockets
from tabwire.transport.websocket.peers import Peers
from tabwire.transport.websocket.requests import Requests
from tabwire.transport.websocket.session import Sessions
from tabwire.values import new_id
from tabwire.workers.pool import Workers

_PROVIDERS_RELOAD_SECONDS = 5
_OVERDUE_SECONDS = 15


@asynccontextmanager
async def open_hub(
    settings: Settings,
    clock: Clock = now,
    demo_url: str | None = None,
    *,
    authenticate: Authenticate | None = None,
    mounted: bool = False,
    serving: bool = False,
    features: Sequence[Feature] = FEATURES,
) -> AsyncIterator[Services]:
    """A hub that neither listens nor resumes old runs, so a command may open one beside the hub that serves.

    Only a hub that is `serving` takes part in a cluster.
    """
    async with AsyncExitStack() as stack:
        parts = Parts()
        services = await _build_core(settings, features, parts, stack, clock, demo_url, authenticate, mounted, serving)
        for feature in features:
            parts.extend(built := await services.call(feature.build))
            services.add(*built.services)
        services.add(services.call(Requests, handlers=parts.socket_requests))
        services.add(services.call(Sessions))
        peers = Peers()
        if serving and settings.redis_url:
            services.add(node := services.call(Node))
            peers = node.local_tabs
        services.add(services.call(Sockets, peers=peers))
        for path in settings.functions:
            services.get(PythonFunctions).register_named(path)
        stack.push_async_callback(services.get(Engine).drain)
        yield services


async def _build_core(
    settings: Settings,
    features: Sequence[Feature],
    parts: Parts,
    stack: AsyncExitStack,
    clock: Clock,
    demo_url: str | None,
    authenticate: Authenticate | None,
    mounted: bool,
    serving: bool,
) -> Services:
    """Constructors are given the lists in `parts`, which the features then add to. `stack` closes what is opened."""
    limits, node = settings.limits, new_id()
    instance = Instance(settings.data, settings.url, settings.port, demo_url, node, clustered=bool(settings.redis_url))
    services = Services()
    services.add(instance, limits, parts, stack)
    services.add_as(Clock, clock)

    # Storage, and the world outside.
    database = Database(settings.database)
    stack.push_async_callback(database.close)
    await settle_if_restored(database, clock, [each.on_restore for each in features if each.on_restore])
    workers = Workers(limits)
    stack.push_async_callback(workers.close)
    http = Http()
    stack.push_async_callback(http.aclose)
    key = settings.secret_key.get_secret_value() if settings.secret_key else settings.data / "secret.key"
    secrets = Secrets(database, key, clock)
    models = Models(settings.model, settings.data, os.environ)
    stack.push_async_callback(models.close)
    known_url = None if mounted and not settings.public_url else settings.url
    sign_in = SignIn(settings.jwt, authenticate, http, clock, known_url) if settings.jwt or authenticate else None
    origins = Origins(
        database,
        [*settings.allow_origin, *settings.allow_visitors],
        settings.public_url,
        local=settings.public_url is None and sign_in is None,
        mounted=mounted,
        anonymous=settings.allow_visitors if sign_in else None,
    )
    toolsets = Toolsets(parts.toolsets)
    inventory = HubInventory(secrets, models, origins, toolsets)
    library = Library(database, clock, kinds_of(features), parts.definition_checks, inventory, parts.data_keepers)
    stored = Quota("conversations", "stored_bytes", limits.stored_bytes, limits.visitors_stored_bytes)
    bus = leases = None
    if serving and settings.redis_url:
        bus, leases = Bus(settings.redis_url.get_secret_value(), node), Leases(database, node)
        services.add(bus, leases)
    logs = Logs(database, milliseconds(settings.retention), stored, leases)
    services.add(database, workers, http, library, secrets, models, logs)
    services.add(ActivityRetention(database, settings.activity_retention, clock, parts.before_audit_purge))

    # Conversations, and how much each person may use.
    presence, engine = Presence(), Engine(parts.programs)
    subscriptions = Subscriptions()
    if bus:
        services.add(subscriptions := RedisSubscriptions(bus, presence))
    services.add_as(Subscriptions, subscriptions)
    conversations = Conversations(logs, engine, clock, parts.observers, subscriptions)
    inbox = Inbox(presence, clock)
    prices = Prices(database, settings.prices, models.kind_of)
    budgets = Budgets(
        database,
        settings.visitors,
        settings.users,
        settings.tenants,
        prices,
        clock,
        node,
        clustered=bool(settings.redis_url),
    )
    services.add(UsageReports(database, prices, clock))
    admission = Admission(conversations, presence, inbox, budgets, limits, clock)
    services.add(presence, engine, toolsets, conversations, inbox, budgets, admission)

    # The gate, and the tools behind it.
    groups = Groups(presence, limits)
    variables = Variables(groups)
    credentials = Credentials(database, clock, sign_in)
    contexts = TurnContexts(parts.turn_contexts)
    authority = Authority(
        library, credentials, variables, Provenance(OUTSIDE_TEXT, retold), contexts.has_memory, settings.support_roles
    )
    dispatcher = Dispatcher(toolsets, authority, variables, workers, limits, parts.call_hooks)
    credentials.revoked.subscribe(lambda _: conversations.recheck_waiting())
    library.changed.subscribe(lambda kind, _: conversations.recheck_waiting() if kind == "bot" else None)
    catalog = Catalog(database, clock)
    relay = Relay(presence, groups, logs, limits)
    commands = Commands(presence, groups, catalog, relay, limits)
    undo = Undo(presence, commands, relay, dispatcher, parts.reversals)
    services.add(undo_requests := UndoRequests(undo, conversations, engine, admission))
    embedders = Embedders(http)
    retrieval = Retrieval(embedders)
    stack.callback(retrieval.close)
    services.add(groups, variables, credentials, contexts, authority, dispatcher)
    services.add(catalog, relay, commands, embedders, retrieval)

    # The agent.
    offering = Offering(toolsets, presence, groups, parts.call_hooks)
    prompter = Prompter(variables)
    surroundings = Surroundings(presence, groups, variables)
    bots, modes = Bots(library, authority, models), Modes(library)
    loop = Loop(
        dispatcher,
        variables,
        retrieval,
        contexts,
        SharedState(groups, variables, prompter),
        limits,
        admission,
        models,
        parts.request_observers,
    )
    suggestions = Suggestions(bots, offering, variables, loop, engine)
    chain_mode = ChainMode(toolsets, authority, dispatcher, variables)
    agent = Agent(
        bots,
        offering,
        prompter,
        surroundings,
        modes,
        authority,
        contexts,
        retrieval,
        loop,
        chain_mode,
        suggestions,
    )
    services.add(offering, prompter, bots, modes, loop, agent)

    # What pages, programs and authors ask of the hub.
    links = Links(database, presence, credentials, admission, node, bus.reachable if bus else set)
    apps = Apps(presence, catalog, workers, admission, clock, limits)
    views = Views(presence, bots, groups, variables, clock)
    sharing, discovery, previews = Sharing(presence, apps), Discovery(presence, views, apps), Previews(presence)
    decisions = Decisions(conversations, engine, presence, groups, inbox, workers, admission, views, limits)
    takeovers = Takeovers(conversations, engine, bots, authority, admission)
    services.add(takeovers, StaffViews(logs, library, authority, views, engine))
    services.add(readings := services.call(Readings))
    parts.jobs.append(Job(limits.sweep_seconds, readings.sweep))
    chats = Chats(
        conversations,
        engine,
        bots,
        modes,
        authority,
        presence,
        groups,
        decisions,
        takeovers,
        admission,
        limits,
        parts.personal_tools,
    )
    services.add(Branching(chats, conversations, engine, bots, modes, authority, admission, undo, undo_requests))
    calls = ChatCalls(
        conversations, engine, bots, offering, authority, dispatcher, variables, admission, parts.personal_tools
    )
    direct_runs = DirectRuns(engine, bots, dispatcher, presence, groups)
    bursts = Bursts(engine, direct_runs, presence, relay, limits)
    caller_logs = CallerLogs(conversations, engine, bursts, admission)
    direct = DirectCalls(
        conversations,
        caller_logs,
        CallKeys(database),
        bots,
        presence,
        admission,
        dispatcher,
        direct_runs,
        bursts,
        limits,
    )
    services.add(Attachments(conversations, chats, bots, models, authority, admission, workers))
    services.add(AllowedTools(conversations, database))
    services.add(direct, caller_logs, ReceiptUndo(undo_requests, conversations, caller_logs, presence))
    providers = Providers(secrets, models)
    services.add(origins, links, apps, views, sharing, discovery, previews, decisions, chats, calls, providers)
    services.add(BindableTools(catalog, toolsets, presence))

    parts.extend(
        Parts(
            toolsets=[
                commands,
                undo,
                Builtins(variables, authority.takeover, limits),
                AgentInterrupts(workers),
                retrieval,
            ],
            programs={
                "turn": agent.program,
                SUGGESTIONS: suggestions.program,
                "call": calls.program,
                "undo": undo.program,
                TAKEOVER: takeovers.program,
                DIRECT: direct_runs.program,
                BURST: bursts.program,
            },
            jobs=[Job(_PROVIDERS_RELOAD_SECONDS, providers.load)] if settings.redis_url else [],
            definition_checks=[partial(bot_faults, inventory), mode_faults, prompt_faults],
            observers=[sharing, previews, inbox, admission, direct, Receipts(presence, clock), caller_logs],
        )
    )

    parts.jobs.append(Job(_OVERDUE_SECONDS, takeovers.hand_back_overdue))
    for service in (library, catalog, origins, links, admission, direct, providers):
        await service.load()
    await credentials.reload()
    return services
