"""Plugins: HTTP APIs and outside MCP servers as tools."""

from functools import partial
from typing import TYPE_CHECKING

from tabwire.core.definitions.library import Library
from tabwire.features import Feature, Parts
from tabwire.features.plugins.faults import faults
from tabwire.features.plugins.mcp_server_spec import McpServer
from tabwire.features.plugins.mcp_servers import McpServers
from tabwire.features.plugins.plugin_spec import Plugin
from tabwire.features.plugins.toolset import Plugins
from tabwire.net import Http
from tabwire.store.secrets import Secrets

if TYPE_CHECKING:
    from fastapi import APIRouter


async def _build(library: Library, secrets: Secrets, http: Http) -> Parts:
    plugins, servers = Plugins(library, secrets, http), McpServers(library, secrets, http)
    return Parts(services=[plugins, servers], toolsets=[plugins, servers], definition_checks=[partial(faults, library)])


def _api() -> "APIRouter":
    from tabwire.features.plugins.routes import router

    return router


PLUGINS = Feature(name="plugins", build=_build, api=_api, kinds=[Plugin, McpServer])
