"""What stops a plugin, an MCP server, or a bot that binds one from being published."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from tabwire.core.definitions.base import Definition, Fault, Lookup
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.errors import SchemaError
from tabwire.features.plugins.endpoint_spec import Credential
from tabwire.features.plugins.mcp_server_spec import McpServer
from tabwire.features.plugins.methods import schema_of
from tabwire.features.plugins.plugin_spec import Plugin, PluginMethod, PluginParameter
from tabwire.features.plugins.requests import PLACEHOLDER
from tabwire.features.plugins.versions import split_ref
from tabwire.schema import compile_schema

Found = Iterator[tuple[list[str | int], str]]

_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_NOT_SETTABLE = {"host", "content-length", "transfer-encoding", "connection", "idempotency-key"}
_CREDENTIAL_HEADERS = {"authorization", "proxy-authorization", "cookie", "x-api-key", "api-key"}


def faults(library: Library, definition: Definition, lookup: Lookup) -> Iterator[Fault]:
    found: list[tuple[list[str | int], str]] = []
    if isinstance(definition, Plugin):
        found = [*plugin_faults(definition), *_language_conflicts(library, definition, lookup)]
    elif isinstance(definition, McpServer):
        found = list(_server_faults(definition))
    elif isinstance(definition, Bot):
        found = list(_binding_faults(definition, lookup))
    return (Fault(path=path, message=message) for path, message in found)


def address_problem(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        if "{" in parts.netloc:
            return "A parameter cannot be part of the host."
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", parts[1]):
            return None
    except ValueError:
        pass
    return "Write the whole address, starting with https:// or http://."


def plugin_faults(plugin: Plugin) -> Found:
    if plugin.base_url and (problem := address_problem(plugin.base_url)):
        yield ["base_url"], problem
    endpoints = (each for method in plugin.methods for each in (method.endpoint, method.lookup_endpoint))
    if not plugin.base_url and (path := next(filter(_needs_base, endpoints), None)):
        yield ["base_url"], f"Give the plugin a base URL, for endpoints such as {path[:100]}."
    yield from _credential_faults(plugin.credentials)
    for name in plugin.headers:
        if problem := _header_problem(name):
            yield ["headers", name], problem
    names = [method.name for method in plugin.methods]
    for at, method in enumerate(plugin.methods):
        if names.index(method.name) < at:
            yield ["methods", at, "name"], f'Another method is named "{method.name}".'
        yield from ((["methods", at, *path], message) for path, message in _method_faults(plugin, method))


def _needs_base(endpoint: str) -> bool:
    return endpoint.startswith("/")


def _method_faults(plugin: Plugin, method: PluginMethod) -> Found:
    if plugin.calling == "hub" and not method.endpoint and method.sample is None:
        yield ["endpoint"], "Give it an endpoint or, until there is one, a sample response."
    for field, endpoint in (("endpoint", method.endpoint), ("lookup_endpoint", method.lookup_endpoint)):
        if endpoint and not _needs_base(endpoint) and (problem := address_problem(plugin.url_of(endpoint))):
            yield [field], problem
    if method.adapter and method.endpoint and not method.lookup_endpoint:
        yield ["lookup_endpoint"], "This method needs an endpoint at which to look up names."
    in_path = {parameter.wire_name for parameter in method.parameters if method.place_of(parameter) == "path"}
    for name in PLACEHOLDER.findall(plugin.url_of(method.endpoint)):
        if name not in in_path:
            yield ["endpoint"], f'No parameter fills {{{name}}}. Add one named "{name}".'
    names = [parameter.name for parameter in method.parameters]
    for at, parameter in enumerate(method.parameters):
        if not parameter.name or names.index(parameter.name) < at:
            yield ["parameters", at, "name"], "Give each parameter a name of its own."
        elif problem := _place_problem(plugin, method, parameter):
            yield ["parameters", at, "place"], problem
    try:
        schema_of(method)
    except SchemaError as error:
        yield ["parameters"], str(error)


def _place_problem(plugin: Plugin, method: PluginMethod, parameter: PluginParameter) -> str | None:
    place, name = method.place_of(parameter), parameter.wire_name
    if place == "path" and method.endpoint and f"{{{name}}}" not in method.endpoint:
        return f"Write {{{name}}} where it belongs in the endpoint."
    if place in ("body", "whole_body") and method.reads:
        return "A GET has no body. Send it in the query."
    if place == "whole_body" and sum(method.place_of(each) in ("body", "whole_body") for each in method.parameters) > 1:
        return "It is the whole body, so no other parameter can go in the body."
    if any((each.send_as, each.name.lower()) == (place, name.lower()) for each in plugin.credentials):
        return f'A credential is sent as "{name}", so a parameter cannot be.'
    return _header_problem(name) if place == "header" else None


def _header_problem(name: str) -> str | None:
    if name.lower() in _CREDENTIAL_HEADERS:
        return f"{name} carries a key. Add a credential, which keeps it in the secret store."
    if not _HEADER.fullmatch(name) or name.lower() in _NOT_SETTABLE:
        return f'"{name}" is not a header that can be set.'
    return None


def _credential_faults(credentials: Sequence[Credential]) -> Found:
    for at, credential in enumerate(credentials):
        if credential.secret is None:
            yield ["credentials", at, "secret"], "Choose a secret, or remove this credential."
        if credential.send_as in ("header", "query") and not _HEADER.fullmatch(credential.name):
            yield ["credentials", at, "name"], "Give the name to send it under, with no spaces."


def _server_faults(server: McpServer) -> Found:
    if problem := address_problem(server.url):
        yield ["url"], problem
    yield from _credential_faults(server.credentials)
    for at, tool in enumerate(server.tools):
        try:
            compile_schema(tool.input or None)
        except SchemaError as error:
            yield ["tools", at, "input"], str(error)


def _same_language(bot: Bot, plugin: Plugin) -> bool:
    """A region does not count: en-GB is en."""
    return len({re.split("[-_]", each.language.strip().casefold())[0] for each in (bot, plugin)}) == 1


def _binding_faults(bot: Bot, lookup: Lookup) -> Found:
    for at, binding in enumerate(bot.bindings):
        name = split_ref(binding.tool)[0]
        source = lookup("plugin", name) if binding.tool.startswith("plugin:") else None
        if isinstance(source, Plugin) and not _same_language(bot, source):
            languages = f'The plugin "{name}" is in the language "{source.language}" and this bot in "{bot.language}".'
            yield ["bindings", at, "tool"], f"{languages} A plugin binds only to a bot of the same language."


def _language_conflicts(library: Library, plugin: Plugin, lookup: Lookup) -> Found:
    for published in library.all_published(Bot):
        bot = lookup("bot", published.name)
        if not isinstance(bot, Bot) or _same_language(bot, plugin):
            continue
        if any(binding.tool.startswith(f"plugin:{plugin.name}/") for binding in bot.bindings):
            yield ["language"], f'The bot "{bot.name}", in "{bot.language}", binds it. Unbind it there, or make a copy.'
