"""Wires plugins and outside MCP servers into a hub."""

from functools import partial

from tabwire.app.features import Host
from tabwire.core.hub import Hub
from tabwire.features.plugins.faults import faults
from tabwire.features.plugins.mcp_servers import McpServers
from tabwire.features.plugins.toolset import Plugins
from tabwire.net import Http


async def attach(hub: Hub, host: Host) -> None:
    for toolset in (Plugins, McpServers):
        hub.toolsets.add(hub.add(toolset(hub.library, hub.secrets, hub.feature(Http))))
    hub.library.checks.append(partial(faults, hub.library))
