"""A plugin's method as a tool: its schema, and what the model is told of it."""

from contextlib import suppress

from tabwire.core.tools.tool import Tool
from tabwire.errors import Invalid
from tabwire.features.plugins import official
from tabwire.features.plugins.endpoint import destination
from tabwire.features.plugins.plugin_spec import ExampleTurn, Plugin, PluginMethod, PluginParameter
from tabwire.schema import Schema, compile_schema, title_of
from tabwire.values import Json, JsonObject, dumps, loads

_ASK = "If the person has not given a required value, ask for it, over as many turns as it takes. Never guess one."


def tool_of(plugin: Plugin, method: PluginMethod) -> Tool:
    """Raises SchemaError for parameters that cannot be used."""
    schema, handed_over = schema_of(method), plugin.calling == "host"
    reads = method.reads and not handed_over  # The hub cannot know whether the host's code writes.
    adapted = {} if handed_over else official.DEFAULTS.get(method.adapter or "", {})
    return Tool(
        ref=f"plugin:{plugin.name}/{method.name}",
        name=method.name.replace("-", "_"),
        title=title_of(method.name),
        description=method.description,
        schema=schema,
        source=plugin.title or plugin.name,
        lane=f"plugin:{plugin.name}",
        read_only=reads,
        approval=plugin.confirms(method),
        timeout=method.timeout + 1,  # Let the request time out first: it knows whether anything was sent.
        questions=tuple(filter(str.strip, method.questions)),
        guidance=_guidance(method, schema),
        embedding_model=plugin.embedding_model,
        destination=_destination(plugin, method),
        defaults={name: value for name, value in adapted.items() if name in schema.parameters},
    )


def _destination(plugin: Plugin, method: PluginMethod) -> str:
    title = plugin.title or plugin.name
    if plugin.calling == "host":
        return f"{title}, carried out by the host page or API caller"
    if not method.endpoint:
        return f"{title}, answered with a sample"
    return destination(title, *(plugin.url_of(each) for each in (method.endpoint, method.lookup_endpoint) if each))


def schema_of(method: PluginMethod) -> Schema:
    named = [parameter for parameter in method.parameters if parameter.name]
    required = [parameter.name for parameter in named if parameter.required or method.place_of(parameter) == "path"]
    return compile_schema(
        {
            "type": "object",
            "properties": {parameter.name: _property(parameter) for parameter in named},
            "required": list(dict.fromkeys(required)),
            "additionalProperties": False,
        }
    )


def _property(parameter: PluginParameter) -> JsonObject:
    schema: JsonObject = {} if parameter.type == "any" else {"type": parameter.type}
    if parameter.description:
        schema["description"] = parameter.description
    allowed = [_typed(choice, parameter) for choice in parameter.choices]
    choices: JsonObject = {"enum": allowed} if allowed else {}
    if parameter.type == "array":
        items = parameter.constraints.get("items", {} if choices else {"type": "string"})
        return (
            schema | parameter.constraints | {"items": items | choices if isinstance(items, dict) else choices or items}
        )
    if parameter.type == "string" and parameter.required:
        schema["minLength"] = 1  # A model that lacks a value may send an empty one in place of asking.
    return schema | choices | parameter.constraints


def _typed(choice: Json, parameter: PluginParameter) -> Json:
    """A form gives every choice as text, and YAML reads 2024 as a number."""
    items = parameter.constraints.get("items")
    kind = items.get("type") if parameter.type == "array" and isinstance(items, dict) else parameter.type
    if kind == "string":
        return str(choice)
    if kind in ("integer", "number", "boolean") and isinstance(choice, str):
        with suppress(Invalid):
            return loads(choice)
    return choice


def _guidance(method: PluginMethod, schema: Schema) -> str:
    examples = [
        "\n".join([f"Example {number}:", *map(_written, example.turns)])
        for number, example in enumerate((example for example in method.examples if example.turns), 1)
    ]
    return "\n\n".join([_ASK, *examples] if schema.required else examples)


def _written(turn: ExampleTurn) -> str:
    call = "" if turn.arguments is None else f"(calls this tool with {dumps(turn.arguments)})"
    return f"User: {turn.user}\nAssistant: {' '.join(filter(None, (turn.assistant, call)))}"
