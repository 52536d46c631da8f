"""What plugins and MCP servers need besides the routes of every definition."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from tabwire.core.definitions.base import body_of
from tabwire.core.definitions.library import Library
from tabwire.errors import Conflict, NotFound
from tabwire.features.plugins import official
from tabwire.features.plugins.mcp_server_spec import McpServer
from tabwire.features.plugins.mcp_servers import McpListing, McpServers
from tabwire.features.plugins.openapi import OpenApiImport, reading
from tabwire.features.plugins.plugin_spec import Plugin
from tabwire.features.plugins.trials import MethodRanking, Trial, TrialResult, Trials
from tabwire.messages import phrase
from tabwire.store.secrets import Secrets
from tabwire.transport.http.access import Author, Use
from tabwire.values import JsonObject, checked
from tabwire.workers.pool import Workers

router = APIRouter(tags=["Plugins"])

_FILE = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}}


class OfficialPlugin(BaseModel):
    name: str
    title: str
    description: str
    avatar: str | None
    added: bool
    missing_secrets: list[str] = Field(description="The secrets to store before it can be called.")


class RankedQuestion(BaseModel):
    question: str = Field(min_length=1, max_length=20_000)
    limit: int = Field(5, ge=1, le=100)


@router.get("/official-plugins")
async def list_official_plugins(_: Author, library: Use[Library], secrets: Use[Secrets]) -> list[OfficialPlugin]:
    stored = await secrets.names()
    return [
        OfficialPlugin(
            **plugin.model_dump(include={"name", "title", "description", "avatar"}),
            added=library.find("plugin", plugin.name) is not None,
            missing_secrets=[each.secret for each in plugin.credentials if each.secret and each.secret not in stored],
        )
        for plugin in await asyncio.to_thread(official.definitions)
    ]


@router.post("/official-plugins/{name}", status_code=201)
async def add_official_plugin(name: str, person: Author, library: Use[Library]) -> JsonObject:
    """Publish a copy of it, which is then a plugin like any other."""
    plugin = next((each for each in await asyncio.to_thread(official.definitions) if each.name == name), None)
    if plugin is None:
        raise NotFound(phrase("plugins.no_such_official", name=name))
    if library.find("plugin", name):
        raise Conflict(phrase("plugins.name_taken", name=name))
    await library.put([plugin], person.name)
    return body_of(plugin)


@router.post("/plugins/openapi", response_model=OpenApiImport, openapi_extra=_FILE)
async def read_openapi_file(request: Request, person: Author, workers: Use[Workers]) -> Response:
    """Make a plugin of the OpenAPI 3 or Swagger 2 file, in JSON or YAML, that is the body. Nothing is stored."""
    return Response(await workers.in_process(person, reading(await request.body())), media_type="application/json")


@router.post("/plugins/{name}/rank")
async def rank_methods(
    name: str, asked: RankedQuestion, _: Author, library: Use[Library], trials: Use[Trials]
) -> MethodRanking:
    """The draft's methods as retrieval ranks them for a question. No language model is asked."""
    return await trials.rank(library.draft(Plugin, name), checked(asked.question), asked.limit)


@router.post("/plugins/{name}/try", response_model_exclude_none=True)
async def try_plugin(
    name: str, trial: Trial, person: Author, library: Use[Library], trials: Use[Trials]
) -> TrialResult:
    """One turn of a bot that has only the draft's methods. Nothing is stored, and no write is sent."""
    checked(trial.model_dump())
    return await trials.converse(person, library.draft(Plugin, name), trial)


@router.post("/mcp-servers/{name}/refresh")
async def refresh_mcp_tools(
    name: str,
    _: Author,
    library: Use[Library],
    servers: Use[McpServers],
    save: Annotated[bool, Query(description="Put them in the draft.")] = True,
) -> McpListing:
    """Ask the server for its tools. Bots get them once the draft is published."""
    revision, server = library.entry("mcp_server", name).revision, library.draft(McpServer, name)
    listing = await servers.listing(server)
    if save:
        await library.save(server.model_copy(update={"tools": listing.tools}), revision)
    return listing
