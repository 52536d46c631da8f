"""The parts of a running hub, as the routes see them. `tabwire.app.wiring` builds it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tabwire.clock import Clock
from tabwire.core.admission.admission import Admission
from tabwire.core.agent.turn import Agent
from tabwire.core.apps.apps import Apps
from tabwire.core.apps.catalog import Catalog
from tabwire.core.apps.links import Links
from tabwire.core.apps.previews import Previews
from tabwire.core.apps.relay import Relay
from tabwire.core.apps.sharing import Sharing
from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import Origins
from tabwire.core.chats.chats import Chats
from tabwire.core.chats.decisions import Decisions
from tabwire.core.chats.direct import DirectCalls
from tabwire.core.chats.discovery import Discovery
from tabwire.core.chats.inbox import Inbox
from tabwire.core.chats.views import Views
from tabwire.core.definitions.library import Library
from tabwire.core.pairing.groups import Groups
from tabwire.core.pairing.presence import Presence
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import Toolsets
from tabwire.core.tools.variables import Variables
from tabwire.injection import Services
from tabwire.limits import Limits
from tabwire.models.registry import Models
from tabwire.store.database import Database
from tabwire.store.secrets import Secrets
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
    dispatcher: Dispatcher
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
    services: Services

    def feature(self, kind: type[T]) -> T:
        return self.services.get(kind)
