"""What is built on the core. Each folder is one feature, and its `feature.py` says in one value what it adds."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Table
from starlette.routing import BaseRoute

from tabwire.core.agent.loop import RequestObserver
from tabwire.core.agent.turn_context import TurnContext
from tabwire.core.apps.undo import Reversal
from tabwire.core.chats.activity_retention import BeforeAuditPurge
from tabwire.core.chats.restoring import RestoreHook
from tabwire.core.definitions.base import Definition
from tabwire.core.definitions.effects import DataKeeper
from tabwire.core.definitions.graph import DefinitionCheck
from tabwire.core.runs.conversations import Observer
from tabwire.core.runs.engine import Program
from tabwire.core.tools.hooks import CallHook, PersonalTools
from tabwire.core.tools.tool import Toolset
from tabwire.store.user_data import UserData
from tabwire.transport.websocket.requests import SocketHandler

if TYPE_CHECKING:
    from fastapi import APIRouter


class Job(NamedTuple):
    """Work that a serving hub does at its start, and then again after each pause."""

    pause_seconds: float
    work: Callable[[], Awaitable[object]]


@dataclass(frozen=True, kw_only=True)
class Parts:
    """What a feature adds to a running hub. The core's constructors are given these lists, with every feature's in."""

    services: list[object] = field(default_factory=list)
    """What its REST routes, and the features that need it, may ask for by type."""
    toolsets: list[Toolset] = field(default_factory=list)
    programs: dict[str, Program] = field(default_factory=dict)
    """The kinds of run that it starts, by name."""
    routes: list[BaseRoute] = field(default_factory=list)
    """Outside `/api`."""
    socket_requests: dict[type, SocketHandler] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)
    definition_checks: list[DefinitionCheck] = field(default_factory=list)
    data_keepers: list[DataKeeper] = field(default_factory=list)
    """What becomes of stored data when a definition is published or deleted."""
    observers: list[Observer] = field(default_factory=list)
    request_observers: list[RequestObserver] = field(default_factory=list)
    turn_contexts: list[TurnContext] = field(default_factory=list)
    call_hooks: list[CallHook] = field(default_factory=list)
    reversals: list[Reversal] = field(default_factory=list)
    """How Undo takes back the calls of its tools."""
    personal_tools: list[PersonalTools] = field(default_factory=list)
    before_audit_purge: list[BeforeAuditPurge] = field(default_factory=list)
    user_data: list[UserData] = field(default_factory=list)
    """What each of its tables holds of a user, for export and erasure."""

    def extend(self, more: "Parts") -> None:
        for each in fields(self):
            own, added = getattr(self, each.name), getattr(more, each.name)
            own.update(added) if isinstance(own, dict) else own.extend(added)


@dataclass(frozen=True, kw_only=True)
class Feature:
    name: str
    build: Callable[..., Awaitable[Parts]]
    """Called once as the hub opens. Each parameter is given the service of its type: one of the core's, one of a
    feature in `needs`, or an `AsyncExitStack` that is closed when the hub stops."""
    needs: Sequence["Feature"] = ()
    kinds: Sequence[type[Definition]] = ()
    """The kinds of definition that it adds. Drafts, versions, files and their REST routes follow from these."""
    tables: Sequence[Table] = ()
    """Each also needs a migration in `tabwire.store.migrations`."""
    on_restore: RestoreHook | None = None
    """Called before anything else when the hub opens a database that was restored from a backup."""
    api: Callable[[], "APIRouter"] | None = None
    """Imports its routes under `/api`. That waits for the first request, since FastAPI is slow to import."""
