"""From a method and its arguments to a request. An argument stays a value: it cannot choose a host, path or header."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from tabwire.errors import Invalid
from tabwire.features.plugins.plugin_spec import Plugin, PluginMethod, PluginParameter
from tabwire.messages import phrase
from tabwire.values import Json, JsonObject, dumps

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


@dataclass(slots=True)
class Request:
    http_method: str
    url: str
    query: dict[str, list[str]] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    json: Json = None
    form: dict[str, list[str]] | None = None


def request_for(plugin: Plugin, method: PluginMethod, arguments: JsonObject) -> Request:
    request = Request(method.http_method, "")
    filled: dict[str, str] = {}
    has_body = any(method.place_of(parameter) == "body" for parameter in method.parameters)
    body: Json = {} if has_body else None
    for parameter in method.parameters:
        place, name, value = method.place_of(parameter), parameter.wire_name, arguments.get(parameter.name)
        if parameter.name not in arguments or (value is None and place != "body"):
            continue
        if parameter.indexed and (place == "query" or (place in ("body", "whole_body") and method.encoding == "form")):
            value = _numbered(value)
        if place == "path":
            filled[name] = _joined(value, ",")
        elif place == "header":
            request.headers[name.lower()] = _joined(value, ",")
        elif place == "query":
            request.query.update(_fields(name, value, parameter.separator))
        elif place == "whole_body":
            body = value
        else:
            body[name] = _joined(value, parameter.separator) if _is_joined(method, parameter) else value
    if method.encoding == "form" and isinstance(body, dict):
        request.form = dict(pair for name, value in body.items() for pair in _fields(name, value, None))
    else:
        request.json = body
    request.url = _fill(plugin.url_of(method.endpoint), filled)
    return request


def _numbered(value: Json) -> Json:
    """The value with each list as an object whose keys count from 0."""
    if isinstance(value, list):
        value = dict(enumerate(value))
    return {str(key): _numbered(part) for key, part in value.items()} if isinstance(value, dict) else value


def _is_joined(method: PluginMethod, parameter: PluginParameter) -> bool:
    return method.encoding == "form" and parameter.separator is not None


def _fill(template: str, values: dict[str, str]) -> str:
    def fill(text: str) -> str:
        return PLACEHOLDER.sub(lambda match: quote(values.get(match[1], ""), safe=""), text)

    path, mark, query = template.partition("?")
    for segment in path.split("/"):
        if names := PLACEHOLDER.findall(segment):
            # Some servers decode %2F before they resolve "..", so the parts of a value count too.
            parts = [fill(segment), *(part for name in names for part in re.split(r"[/\\]", values.get(name, "")))]
            if parts[0] in ("", ".") or any(part.partition(";")[0] == ".." for part in parts):
                raise Invalid(phrase("plugins.bad_path_argument", name=names[0]))
    return fill(path) + mark + fill(query)


def _fields(name: str, value: Json, separator: str | None) -> Iterator[tuple[str, list[str]]]:
    """An object's keys go in brackets, so none can stand in for another parameter."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _fields(f"{name}[{key}]", part, separator)
    elif isinstance(value, list) and not separator:
        yield name, list(map(_text, value))
    elif value is not None:
        yield name, [_joined(value, separator)]


def _joined(value: Json, separator: str | None) -> str:
    return (separator or ",").join(map(_text, value)) if isinstance(value, list) else _text(value)


def _text(value: Json) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # JSON Schema counts 7.0 as an integer, and few servers do.
    return value if isinstance(value, str) else dumps(value)
