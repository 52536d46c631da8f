"""A plugin: methods on an HTTP API, with what helps a model to find and call them."""

from typing import Literal

from pydantic import Field

from tabwire.core.definitions.base import Avatar, Definition, Name, Spec
from tabwire.features.plugins.endpoint_spec import Address, Credential
from tabwire.values import Json, JsonObject

MOST_METHODS = 1_000

Place = Literal["path", "query", "header", "body", "whole_body"]


class PluginParameter(Spec):
    name: str = Field("", max_length=200)
    type: Literal["string", "integer", "number", "boolean", "array", "object", "any"] = "string"
    description: str = Field("", max_length=5_000)
    required: bool = False
    choices: list[str | int | float] = []
    place: Place | None = None
    """By default the endpoint's `{name}` if it has one; else the body for POST, PUT and PATCH; else the query."""
    sent_as: str | None = Field(None, max_length=200)
    """Its name in the request, if that is another."""
    separator: str | None = Field(None, max_length=1)
    """Joins a list in a query or a form. Without one, the name is repeated."""
    indexed: bool = False
    """In a query or a form, number the items of its lists, as in `items[0][price]`."""
    constraints: JsonObject = {}
    """More JSON Schema keywords, such as `minimum`, `items` or `properties`."""

    @property
    def wire_name(self) -> str:
        return self.sent_as or self.name


class ExampleTurn(Spec):
    user: str = Field("", max_length=2_000)
    assistant: str = Field("", max_length=2_000)
    arguments: JsonObject | None = None
    """Set when the assistant calls the method in this turn."""


class ReplyExample(Spec):
    turns: list[ExampleTurn] = Field([], max_length=20)


class DisplayColumn(Spec):
    field: str = Field("", max_length=500)
    """A path within a row, such as `wind.speed`."""
    title: str = Field("", max_length=200)


class Display(Spec):
    """How a response is drawn. In a chart, the first column labels the others."""

    type: Literal["table", "line", "bar"] = "table"
    rows: str = Field("", max_length=500)
    """The path to the rows, such as `data.days`. By default the whole response."""
    columns: list[DisplayColumn] = Field([], max_length=100)
    """By default every field."""


class PluginMethod(Spec):
    name: Name
    description: str = Field("", max_length=20_000)
    http_method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    endpoint: Address = ""
    """A URL, or a path below the plugin's `base_url`. Without one, the method answers with its sample."""
    parameters: list[PluginParameter] = Field([], max_length=500)
    encoding: Literal["json", "form"] = "json"
    questions: list[str] = Field([], max_length=100)
    """Reference questions: what people ask when they want this method."""
    examples: list[ReplyExample] = Field([], max_length=20)
    sample: Json = None
    """A response to try it with."""
    display: Display | None = None
    confirm: bool | None = None
    """By default the plugin's setting."""
    timeout: float = Field(30, gt=0, le=600)
    """Seconds."""
    adapter: Literal["open_meteo_weather", "twelve_data_quote", "twelve_data_trend"] | None = None
    """In an official plugin: the code that makes the requests and reads the replies."""
    lookup_endpoint: Address = ""
    """Where the adapter looks up a place or a company by its name."""

    @property
    def reads(self) -> bool:
        return self.http_method == "GET"

    def place_of(self, parameter: PluginParameter) -> Place:
        if parameter.place:
            return parameter.place
        if f"{{{parameter.wire_name}}}" in self.endpoint:
            return "path"
        return "query" if self.http_method in ("GET", "DELETE") else "body"


class Plugin(Definition):
    """Its avatar, title and description are for people. No model reads them, and neither does retrieval."""

    renamable = True
    parts = {"method": "methods"}

    kind: Literal["plugin"] = "plugin"
    avatar: Avatar | None = None
    """An emoji, or an image as a `data:` URL."""
    calling: Literal["hub", "host"] = "hub"
    """With `host`, the hub calls nothing: it hands the method and its arguments to the host page or API caller."""
    confirm: bool | None = None
    """Whether a person approves each call. By default, for every method but a GET."""
    language: str = Field("en", max_length=35)
    """Only a bot of this language can bind it."""
    embedding_model: str | None = Field(None, max_length=500)
    """For finding its methods, in a bot that names no model of its own."""
    base_url: Address = ""
    credentials: list[Credential] = Field([], max_length=5)
    headers: dict[str, str] = Field({}, max_length=50)
    """Sent with every request. They are exported, so a key belongs in `credentials`."""
    methods: list[PluginMethod] = Field([], max_length=MOST_METHODS)

    def method(self, name: str) -> PluginMethod | None:
        return next((method for method in self.methods if method.name == name), None)

    def identity_of(self, item: PluginMethod) -> object:
        """The request that it makes. Without one, only its description tells it from another."""
        request = item.http_method, item.endpoint, item.adapter, [each.wire_name for each in item.parameters]
        return request if item.endpoint and self.calling == "hub" else (request, item.description)

    def parameters_of(self, member: str) -> dict[str, JsonObject] | None:
        if (method := self.method(member)) is None:
            return None
        return {each.name: {} if each.type == "any" else {"type": each.type} for each in method.parameters}

    def url_of(self, endpoint: str) -> str:
        if not endpoint or "://" in endpoint.partition("?")[0]:
            return endpoint
        base, mark, query = self.base_url.partition("?")
        joined = f"{base.rstrip('/')}/{endpoint.lstrip('/')}"
        return f"{joined}{'&' if '?' in endpoint else mark}{query}" if query else joined

    def confirms(self, method: PluginMethod) -> bool:
        return next(choice for choice in (method.confirm, self.confirm, not method.reads) if choice is not None)
