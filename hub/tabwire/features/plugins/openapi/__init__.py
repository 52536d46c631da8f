"""Making a plugin of an OpenAPI 3 or Swagger 2 file. An operation that cannot be used is left out, with the reason."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from pydantic import BaseModel, Field, ValidationError

from tabwire.errors import Invalid
from tabwire.features.plugins.checks import plugin_faults
from tabwire.features.plugins.endpoint_spec import Credential
from tabwire.features.plugins.openapi.document import read_document
from tabwire.features.plugins.openapi.operations import Operation, identifier
from tabwire.features.plugins.openapi.schemas import References
from tabwire.features.plugins.plugin_spec import MOST_METHODS, Plugin, PluginMethod
from tabwire.features.plugins.requests import PLACEHOLDER
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.schema import portable_name
from tabwire.values import Json, JsonObject, dumps
from tabwire.workers.processes import Job

_VERBS = ("get", "post", "put", "patch", "delete")
_OTHER_VERBS = ("head", "options", "trace", "query")
_MALFORMED = (LookupError, TypeError, AttributeError, ValidationError, RecursionError)
_PLUGIN_BYTES = 8 * MIB
_MOST_OPERATIONS = 20_000
_OFFERED_BYTES = 64 * MIB


class OpenApiImport(BaseModel):
    plugin: Plugin = Field(description="Not stored yet: post it to /definitions/plugin.")
    more_methods: list[PluginMethod] = Field(
        [], description="Those past what one plugin holds, to choose in their place."
    )
    left_out: dict[str, str] = Field(description="Why an operation is not among the methods.")
    notes: list[str] = Field(description="What is left for the author to do.")


def reading(content: bytes) -> Job[bytes]:
    """A worker job that gives the `OpenApiImport` as JSON, which is large enough to stall the hub if it wrote that."""
    size = len(content) // MIB
    advice = "Remove the paths that you do not need."
    return Job(partial(_as_json, content), 60 + 10 * size, (500 + 100 * size) * MIB, "Reading the file", advice)


def _as_json(content: bytes) -> bytes:
    return read_openapi(content).model_dump_json(exclude_defaults=True).encode()


def read_openapi(content: bytes) -> OpenApiImport:
    document = read_document(content)
    try:
        return _imported(document)
    except _MALFORMED:
        raise Invalid(phrase("plugins.openapi_bad_header")) from None


def _imported(document: JsonObject) -> OpenApiImport:
    info = document.get("info") or {}
    title, notes = str(info.get("title") or "")[:200], list[str]()
    name, base = identifier(title, "api"), _base(document)
    plugin = Plugin(
        name=name,
        title=title,
        description=str(info.get("description") or "").strip()[:10_000],
        base_url=base if "://" in base else "",
        credentials=list(_credentials(document, name, notes)),
    )
    if not plugin.base_url:
        notes.append("The file does not name its host. Give the plugin a base URL.")
    if not plugin.credentials:
        notes.append("The plugin has no credentials. If the API needs a key, add one in the plugin's settings.")
    methods: dict[str, PluginMethod] = {}
    left_out: dict[str, str] = {}
    size = fitting = 0
    for path, verb, item in _operations(document, left_out):
        label = f"{verb.upper()} {path}"
        try:
            if len(methods) >= _MOST_OPERATIONS or size > _OFFERED_BYTES:
                raise Invalid(phrase("plugins.too_large", most=_MOST_OPERATIONS, mib=_OFFERED_BYTES // MIB))
            own = _server(item[verb].get("servers") or item.get("servers"))
            method = _method(plugin, Operation(document, path, verb, item), own or ("" if plugin.base_url else base))
        except Invalid as error:
            left_out[label] = str(error)
        except _MALFORMED:
            left_out[label] = "It does not follow OpenAPI. Check the file with a validator."
        else:
            free = portable_name(method.name, methods)
            methods[free] = method.model_copy(update={"name": free})
            size += len(method.model_dump_json(exclude_defaults=True))
            fitting += fitting < MOST_METHODS and size <= _PLUGIN_BYTES
    if not methods:
        reasons = [f" {label}: {reason}" for label, reason in left_out.items()]
        raise Invalid(phrase("plugins.nothing_to_import", reasons="".join(reasons[:5])))
    every = list(methods.values())
    plugin = plugin.model_copy(update={"methods": every[:fitting]})
    return OpenApiImport(plugin=plugin, more_methods=every[fitting:], left_out=left_out, notes=notes)


def _method(plugin: Plugin, operation: Operation, base: str) -> PluginMethod:
    method = operation.method(base, {(each.send_as, each.name.lower()) for each in plugin.credentials})
    alone = plugin.model_copy(update={"methods": [method], "base_url": "https://host.invalid"})
    for _, message in plugin_faults(alone):
        raise Invalid(phrase("input.invalid", problem=message))
    return method


def _operations(document: JsonObject, left_out: dict[str, str]) -> Iterator[tuple[str, str, JsonObject]]:
    for path, linked in document["paths"].items():
        if path.startswith("x-"):
            continue
        try:
            item = References(document).follow(linked)
            if not path.startswith("/") or not isinstance(item, dict):
                raise Invalid(phrase("plugins.openapi_bad_path"))
        except Invalid as error:
            left_out[path] = str(error)
            continue
        for verb in item:
            if verb in _VERBS:
                yield path, verb, item
            elif verb.lower() in _VERBS + _OTHER_VERBS:
                left_out[f"{verb.upper()} {path}"] = f"Only these are imported: {', '.join(_VERBS)}."


def _base(document: JsonObject) -> str:
    if "swagger" not in document:
        return _server(document.get("servers"))
    schemes, host = document.get("schemes") or ["https"], document.get("host")
    origin = f"{'https' if 'https' in schemes else 'http'}://{host}" if host else ""
    return origin + str(document.get("basePath") or "").rstrip("/")


def _server(servers: Json) -> str:
    if not servers:
        return ""
    defaults = {name: str(each["default"]) for name, each in (servers[0].get("variables") or {}).items()}
    url = PLACEHOLDER.sub(lambda match: defaults.get(match[1], match[0]), servers[0]["url"].strip()).rstrip("/")
    return f"https:{url}" if url.startswith("//") else url


def _credentials(document: JsonObject, plugin: str, notes: list[str]) -> Iterator[Credential]:
    """A plugin has one set of credentials: the one that the file asks for most."""
    schemes = document.get("securityDefinitions") or (document.get("components") or {}).get("securitySchemes") or {}
    items = [item for item in document["paths"].values() if isinstance(item, dict)]
    operations = [item[verb] for item in items for verb in _VERBS if isinstance(item.get(verb), dict)]
    asked = (operation.get("security", document.get("security")) or [] for operation in operations)

    def kind_of(name: str) -> str:
        scheme = References(document).follow(schemes.get(name, {}))
        return str(scheme.get("scheme") or scheme.get("type")).lower()

    def needs_password(option: JsonObject) -> bool:
        """Where an API takes either, a token is what its users have at hand."""
        return "basic" in map(kind_of, option)

    chosen = (min(filter(None, options), key=needs_password, default=None) for options in asked)
    wanted = Counter(tuple(option) for option in chosen if option)
    if len(wanted) > 1:
        notes.append("Operations ask for different credentials. The plugin has those that most of them ask for.")
    for name in wanted.most_common(1)[0][0][:5] if wanted else ():
        scheme, secret = References(document).follow(schemes.get(name, {})), f"{plugin}_{identifier(name, 'key')}"[:100]
        kind, holds = kind_of(name), "the key"
        if kind == "apikey" and scheme["in"] in ("header", "query"):
            yield Credential(secret=secret, send_as=scheme["in"], name=scheme["name"])
        elif kind == "basic":
            holds = "user:password"
            yield Credential(secret=secret, send_as="basic")
        elif kind in ("bearer", "oauth2", "openidconnect"):
            holds = "an access token"
            yield Credential(secret=secret)
        else:
            notes.append(f"The security scheme {dumps(name)} is not one that plugins send. Add a credential yourself.")
            continue
        notes.append(f'Store {holds} as the secret "{secret}".')
