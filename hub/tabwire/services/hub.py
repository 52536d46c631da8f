"""The parts of a running hub, as the routes see them. `tabwire.app.wiring` builds it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

from tabwire.agent.turn import Agent
from tabwire.clock import Clock
from tabwire.commands.catalog import Catalog
from tabwire.commands.relay import Relay
from tabwire.limits import Limits
from tabwire.models.registry import Models
from tabwire.pairing.presence import Presence
from tabwire.runs.conversations import Conversations
from tabwire.runs.engine import Engine
from tabwire.services.admission import Admission
from tabwire.services.apps import Apps
from tabwire.services.chats import Chats
from tabwire.services.credentials import Credentials
from tabwire.services.decisions import Decisions
from tabwire.services.direct import DirectCalls
from tabwire.services.discovery import Discovery
from tabwire.services.inbox import Inbox
from tabwire.services.links import Links
from tabwire.services.origins import Origins
from tabwire.services.previews import Previews
from tabwire.services.sharing import Sharing
from tabwire.services.views import Views
from tabwire.store.database import Database
from tabwire.store.library import Library
from tabwire.store.secrets import Secrets
from tabwire.tools.authority import Authority
from tabwire.tools.dispatcher import Dispatcher
from tabwire.tools.groups import Groups
from tabwire.tools.tool import Toolsets
from tabwire.tools.variables import Variables
from tabwire.workers.pool import Workers

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Hub:
    data: Path
    url: str
    """Where people reach it, with no slash at the end."""
    port: int
    node: str
    """This process, among the hub's nodes."""
    demo_url: str | None
    clock: Clock
    limits: Limits
    database: Database
    workers: Workers
    library: Library
    secrets: Secrets
    models: Models
    presence: Presence
    engine: Engine
    conversations: Conversations
    toolsets: Toolsets
    groups: Groups
    authority: Authority
    gate: Dispatcher
    catalog: Catalog
    relay: Relay
    agent: Agent
    admission: Admission
    origins: Origins
    credentials: Credentials
    links: Links
    apps: Apps
    views: Views
    discovery: Discovery
    sharing: Sharing
    previews: Previews
    inbox: Inbox
    decisions: Decisions
    chats: Chats
    calls: DirectCalls
    variables: Variables
    _features: dict[type, object] = field(default_factory=dict)

    def add(self, feature: T) -> T:
        self._features[type(feature)] = feature
        return feature

    def feature(self, kind: type[T]) -> T:
        """A service that is no part of the core, such as memory: see `tabwire.app.features`."""
        return cast(T, self._features[kind])
