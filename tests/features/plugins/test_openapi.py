"""Importing OpenAPI."""

import json
from pathlib import Path

import pytest

from tabwire.core.definitions.yaml_text import read_yaml
from tabwire.errors import TabwireError
from tabwire.features.plugins.checks import plugin_faults
from tabwire.features.plugins.credentials import load_credentials
from tabwire.features.plugins.endpoint_spec import Credential
from tabwire.features.plugins.methods import schema_of
from tabwire.features.plugins.openapi import read_openapi
from tabwire.features.plugins.requests import request_for
from tests.features.plugins.apis import approved, called

LIBRARY = Path(__file__).with_name("library.yaml").read_bytes()
AS_JSON = json.dumps(read_yaml("library", LIBRARY)[0].value, ensure_ascii=False, indent="\t")


def imported(**document):
    return read_openapi(json.dumps(document).encode())


def test_an_imported_plugin_sends_what_the_file_describes(hub, api, chat_with, provider):
    made = hub.api.post("/plugins/openapi", content=LIBRARY).json()
    plugin = made["plugin"]
    assert plugin["base_url"] == "https://eu.library.test/v1"
    assert plugin["methods"][0]["sample"] == [{"title": "Emma", "added": "2026-01-02"}]
    assert list(made["left_out"]) == ["POST /covers", "GET /authors"]
    assert "outside this file" in made["left_out"]["GET /authors"]
    assert made["notes"] == ['Store the key as the secret "bucher_library_key".']

    hub.api.put("/secrets/bucher_library_key", json={"value": "open sesame"})
    chat = chat_with(*plugin["methods"], credentials=plugin["credentials"])
    assert called(provider, chat, "list_books", year=0)["status"] == "error"
    called(provider, chat, "list_books", tags=["a", "b"], country="NO")
    approved(provider, chat, "put_books_id", id=7, body_id="x", title="Emma", note=None, sequel={"title": "II"})
    listed, put = api.seen
    assert (listed.query, listed.headers["x-key"]) == ({"tags": ["a,b"], "country": ["NO"]}, "open sesame")
    assert (put.method, put.path) == ("PUT", "/books/7")
    assert json.loads(put.body) == {"id": "x", "title": "Emma", "note": None, "sequel": {"title": "II"}}
    offered = provider.requests[0].tools["put_books_id"]["input"]
    assert (offered["required"], "added" in offered["properties"]) == (["id", "title"], False)


@pytest.mark.parametrize(
    "content",
    [LIBRARY.replace(b"\n", b"\r\n"), LIBRARY.decode().encode("utf-16"), AS_JSON.encode(), AS_JSON.encode("utf-8-sig")],
    ids=["crlf", "utf-16", "json", "json with a mark"],
)
def test_the_same_api_saved_another_way_gives_the_same_plugin(content):
    assert read_openapi(content).model_dump() == read_openapi(LIBRARY).model_dump()


def test_swagger_2():
    tags = {"name": "tags", "in": "query", "type": "array", "items": {"type": "string"}}
    name = {"name": "name", "in": "formData", "type": "string", "required": True}
    body = {"name": "all", "in": "body", "required": True, "schema": {"$ref": "#/definitions/Names"}}
    plugin = imported(
        swagger="2.0",
        host="pets.test",
        basePath="/api",
        schemes=["http", "https"],
        security=[{"login": []}],
        securityDefinitions={"login": {"type": "basic"}},
        definitions={"Names": {"type": "array", "items": {"type": "string"}}},
        paths={"/pets": {"post": {"parameters": [tags, name]}, "put": {"parameters": [body]}}},
    ).plugin
    post = request_for(plugin, plugin.methods[0], {"tags": ["a", "b"], "name": "Rex"})
    assert (post.url, post.query, post.form) == ("https://pets.test/api/pets", {"tags": ["a,b"]}, {"name": ["Rex"]})
    assert request_for(plugin, plugin.methods[1], {"body": ["Rex"]}).json == ["Rex"]
    assert plugin.credentials[0].send_as == "basic"


def test_a_file_with_no_host_says_so_and_same_names_are_told_apart():
    same = {"get": {"operationId": "read"}}
    made = imported(openapi="3.1.0", servers=[{"url": "/v2"}], paths={"/a": same, "/b": same, "/c": {"get": 3}})
    assert [(each.name, each.endpoint) for each in made.plugin.methods] == [("read", "/v2/a"), ("read_2", "/v2/b")]
    assert ("base URL" in made.notes[0], list(made.left_out)) == (True, ["GET /c"])
    assert "no credentials" in made.notes[1]


def test_html_descriptions_become_text_and_a_token_is_preferred_to_a_password():
    described = {"/a": '<p>Lists <a href="/docs">tax &amp; fees</a>.</p>\n<p>Paged.</p>', "/b": "Takes <id>."}
    plugin = imported(
        openapi="3.0.0",
        paths={path: {"get": {"description": text}} for path, text in described.items()},
        security=[{"basic": []}, {"bearer": []}],
        components={"securitySchemes": {name: {"type": "http", "scheme": name} for name in ("basic", "bearer")}},
    ).plugin
    assert [method.description for method in plugin.methods] == ["Lists tax & fees.\n\nPaged.", "Takes <id>."]
    assert [credential.send_as for credential in plugin.credentials] == ["bearer"]


def form(properties, **more):
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return {"requestBody": {"content": {"application/x-www-form-urlencoded": {"schema": schema, **more}}}}


def test_an_empty_optional_body_is_no_parameter_and_deep_objects_are_numbered():
    items = {"type": "array", "items": {"properties": {"price": {}, "tags": {"type": "array"}}}}
    expand = {"name": "expand", "in": "query", "style": "deepObject", "explode": True, "schema": {"type": "array"}}
    post = form({"items": items, "plain": {"type": "array"}}, encoding={"items": {"style": "deepObject"}})
    operations = {"get": form({}) | {"parameters": [expand]}, "delete": form({}), "post": post}
    plugin = imported(openapi="3.0.0", servers=[{"url": "https://pay.test"}], paths={"/a": operations}).plugin
    get, delete, post = plugin.methods
    assert (request_for(plugin, get, {"expand": ["x"]}).query, delete.parameters) == ({"expand[0]": ["x"]}, [])
    sent = request_for(plugin, post, {"items": [{"price": "p", "tags": ["a"]}, {"price": "q"}], "plain": [1, 2]}).form
    assert sent == {"items[0][price]": ["p"], "items[0][tags][0]": ["a"], "items[1][price]": ["q"], "plain": ["1", "2"]}


ODD = r"""
openapi: 3.0.0
info: {title: First, title: Odd}
servers: [{url: "https://odd.test"}]
x-limit: .inf
paths:
  /a:
    get:
      parameters:
        - {name: seed, in: query, schema: {type: integer, minimum: -9223372036854776000, maximum: 1.0e+400}}
        - {name: size, in: query, schema: {type: integer, minimum: 1, maximum: 9.3e+18}}
        - {name: country, in: query, schema: {type: string, enum: [NO, 012, 1:30, 2024-01-02], pattern: "(["}}
      responses: {200: {content: {application/json: {example: {id: 123456789012345678901234567890}}}}}
"""


def test_oddities_that_only_the_endpoint_could_check_do_not_stop_an_import(hub):
    plugin = hub.api.post("/plugins/openapi", content=ODD).json()["plugin"]
    seed, size, country = plugin["methods"][0]["parameters"]
    assert (seed.get("constraints"), size["constraints"]) == (None, {"minimum": 1})
    assert (country["choices"], country.get("constraints")) == (["NO", "012", "1:30", "2024-01-02"], None)
    assert plugin["methods"][0]["sample"] == {"id": "123456789012345678901234567890"}
    assert hub.api.post("/definitions/plugin", json=plugin).status_code == 201
    bound = {"name": "seed", "in": "query", "schema": {"minimum": -9223372036854776000}}
    assert imported(openapi="3.0.0", paths={"/": {"get": {"parameters": [bound]}}}).left_out == {}


def test_a_large_yaml_file_offers_every_operation():
    paths = "".join(f"  /p{n}:\n    get:\n      description: {'word ' * 500}\n" for n in range(1234))
    made = read_openapi(f"openapi: 3.0.0\npaths:\n{paths}".encode())
    assert (len(made.plugin.methods), len(made.more_methods), made.left_out) == (1000, 234, {})


@pytest.mark.parametrize(("kind", "good", "bad"), [("string", "1", "3"), ("integer", 1, 3)])
def test_allowed_values_hold_for_an_imported_list(kind, good, bad):
    tags = {"name": "tags", "in": "query", "schema": {"type": "array", "items": {"type": kind}}}
    [method] = imported(openapi="3.0.0", paths={"/": {"get": {"parameters": [tags]}}}).plugin.methods
    limited = method.parameters[0].model_copy(update={"choices": ["1", "2"]})
    schema = schema_of(method.model_copy(update={"parameters": [limited]}))
    assert (schema.problem({"tags": [good]}), bool(schema.problem({"tags": [bad]}))) == (None, True)


def test_a_short_secret_is_hidden_as_a_whole_word_and_a_long_one_everywhere(hub):
    hub.api.put("/secrets/login", json={"value": "me:admin"})
    hub.api.put("/secrets/key", json={"value": "0123456789abcdef"})
    credentials = [Credential(secret="login", send_as="basic"), Credential(secret="key", send_as="query", name="k")]
    keys = hub.run(lambda inner: load_credentials(credentials, inner.secrets))
    said = "administrator sysadmin admin, x%3Aadmin x0123456789abcdefx"
    assert keys.hide(said) == "administrator sysadmin [hidden], x%3A[hidden] x[hidden]x"


def test_references_that_multiply_stay_small():
    schemas = {f"s{n}": {"properties": {key: {"$ref": f"#/x/s{n + 1}"} for key in "abcdef"}} for n in range(30)}
    body = {"content": {"application/json": {"schema": {"$ref": "#/x/s0"}}}}
    made = imported(openapi="3.0.0", x=schemas | {"s30": {}}, paths={"/": {"post": {"requestBody": body}}})
    assert list(schema_of(made.plugin.methods[0]).parameters) == list("abcdef")
    assert len(made.model_dump_json()) < 100_000


def test_a_reference_to_an_address_is_never_fetched(api):
    with pytest.raises(TabwireError, match="outside this file"):
        imported(openapi="3.0.0", paths={"/": {"$ref": f"{api.url}/paths.json"}})
    assert api.seen == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "one OpenAPI document"),
        (b"a: 1\n  b: [", "line 2"),
        (b"kind: bot", "not OpenAPI"),
        (b"openapi: 3.0.0", 'no "paths"'),
        (b'{"openapi": "3.0.0",\n"paths": {', "line 2: this is not valid JSON"),
        (b'{"openapi": "3.0.0", "servers": 1, "paths": {"/": {}}}', "servers"),
        (b'{"openapi": "3.0.0", "paths": {"/": {"$ref": "#/paths/~1"}}}', "circle"),
    ],
)
def test_a_file_that_cannot_be_imported_names_the_cause(content, words):
    with pytest.raises(TabwireError, match=words):
        read_openapi(content)


def test_a_missing_base_url_is_one_fault_however_many_methods_need_it():
    plugin = imported(openapi="3.0.0", paths={"/a": {"get": {}}, "/b": {"get": {}}}).plugin
    assert [path for path, _ in plugin_faults(plugin)] == [["base_url"]]
