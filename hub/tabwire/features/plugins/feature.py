"""Plugins: HTTP APIs and outside MCP servers as tools."""

from functools import partial
from typing import TYPE_CHECKING

from tabwire.clock import Clock
from tabwire.core.agent.loop import Loop
from tabwire.core.agent.prompt import Prompter
from tabwire.core.agent.retrieval import Retrieval
from tabwire.core.definitions.library import Library
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.variables import Variables
from tabwire.features import Feature, Parts
from tabwire.features.plugins.checks import faults
from tabwire.features.plugins.mcp_server_spec import McpServer
from tabwire.features.plugins.mcp_servers import McpServers
from tabwire.features.plugins.plugin_spec import Plugin
from tabwire.features.plugins.toolset import Plugins
from tabwire.features.plugins.trials import Trials
from tabwire.limits import Limits
from tabwire.models.registry import Models
from tabwire.net import Http
from tabwire.search import Embedders
from tabwire.store.secrets import Secrets
from tabwire.workers.pool import Workers

if TYPE_CHECKING:
    from fastapi import APIRouter


async def _build(
    library: Library,
    secrets: Secrets,
    http: Http,
    embedders: Embedders,
    retrieval: Retrieval,
    loop: Loop,
    models: Models,
    prompter: Prompter,
    authority: Authority,
    variables: Variables,
    workers: Workers,
    limits: Limits,
    clock: Clock,
) -> Parts:
    plugins, servers = Plugins(library, secrets, http), McpServers(library, secrets, http)
    trials = Trials(plugins, embedders, retrieval, loop, models, prompter, authority, variables, workers, limits, clock)
    return Parts(
        services=[plugins, servers, trials], toolsets=[plugins, servers], definition_checks=[partial(faults, library)]
    )


def _api() -> "APIRouter":
    from tabwire.features.plugins.routes import router

    return router


PLUGINS = Feature(name="plugins", build=_build, api=_api, kinds=[Plugin, McpServer])
