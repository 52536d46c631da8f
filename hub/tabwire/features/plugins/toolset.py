"""The toolset of plugins: `plugin:<plugin>/<method>`."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from tabwire.core.definitions.library import Library
from tabwire.core.tools.tool import Invocation, Outcome, Tool
from tabwire.errors import Invalid
from tabwire.features.plugins import official
from tabwire.features.plugins.credentials import load_credentials
from tabwire.features.plugins.display import displayed
from tabwire.features.plugins.endpoint import Endpoint, EndpointFailed
from tabwire.features.plugins.methods import tool_of
from tabwire.features.plugins.plugin_spec import Plugin, PluginMethod
from tabwire.features.plugins.requests import request_for
from tabwire.features.plugins.versions import VersionedToolset
from tabwire.messages import phrase
from tabwire.net import Http
from tabwire.store.secrets import Secrets

_HANDED_OVER = phrase("plugins.handed_over")


class Plugins(VersionedToolset[Plugin]):
    kind = "plugin"
    ref_form = "(?P<plugin>[^/]+)/(?P<method>.+)"

    def __init__(self, library: Library, secrets: Secrets, http: Http) -> None:
        super().__init__(Plugin, library)
        self._secrets = secrets
        self._http = http

    def tools_of(self, definition: Plugin) -> Iterable[Tool]:
        return (tool_of(definition, method) for method in definition.methods)

    async def execute(self, invocation: Invocation) -> Outcome:
        plugin, name = await self.located(invocation)
        method = plugin.method(name)
        assert method is not None
        return await self.call(plugin, method, invocation)

    async def call(self, plugin: Plugin, method: PluginMethod, invocation: Invocation) -> Outcome:
        arguments = invocation.arguments
        if plugin.calling == "host":
            return Outcome("ok", {"plugin": plugin.name, "method": method.name, "arguments": arguments}, _HANDED_OVER)
        if not method.endpoint:
            return sampled(method)
        endpoint = Endpoint(self._http, plugin, method, await load_credentials(plugin.credentials, self._secrets))
        if method.adapter:
            return await official.answer(endpoint, arguments)
        request = request_for(plugin, method, arguments)
        if not method.reads:
            request.headers["idempotency-key"] = invocation.call.id
        try:
            return await asyncio.to_thread(displayed, await endpoint.send(request), method.display)
        except EndpointFailed as error:
            return Outcome("unknown" if error.outcome_unknown else "error", message=str(error))


def sampled(method: PluginMethod) -> Outcome:
    if method.sample is None:
        raise Invalid(phrase("plugins.no_sample", method=method.name))
    outcome = displayed(method.sample, method.display)
    note = phrase("plugins.sample")
    return replace(
        outcome, message=phrase("text.sentences", first=note, second=outcome.message) if outcome.message else note
    )
