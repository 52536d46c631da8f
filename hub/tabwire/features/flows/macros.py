"""Turning a finished turn into the steps of a chain, with its arguments lifted out."""

import re
from collections.abc import Iterator

from tabwire.core.agent.history import calls_in
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import id_at
from tabwire.core.tools import handles
from tabwire.errors import Conflict, Invalid
from tabwire.features.flows.chain_spec import Step
from tabwire.features.objects.datatypes import Typed
from tabwire.features.objects.names import name_for, title_of
from tabwire.features.objects.typecheck import RESERVED
from tabwire.protocol.shapes import Call
from tabwire.values import Json, JsonObject, dumps, loads

_TYPES = {bool: "boolean", int: "long", float: "double", str: "string", list: "array", dict: "object"}
_LONGEST_DEFAULT = 20_000


def _made(conversation: Conversation, run: str) -> Iterator[tuple[str, JsonObject, Call]]:
    """The calls of the turn that succeeded, each with the name and the arguments that the model used."""
    for path, message in conversation.state.transcript.get(run, {}).items():
        for index, asked in enumerate(calls_in(message) if message["role"] == "assistant" else []):
            call = conversation.state.calls.get(id_at(conversation, run, f"{path.rpartition('/')[0]}/{index}"))
            if call and call.status == "ok" and not call.tool.startswith("builtin:"):
                yield asked["name"], loads(asked["arguments"]), call


def _telling(value: Json) -> bool:
    """Whether two equal values are unlikely to be equal by chance."""
    return (isinstance(value, float) and not value.is_integer()) or len(dumps(value)) > len("false")


def _parts(name: str, result: Json, depth: int = 3) -> Iterator[tuple[str, Json]]:
    yield name, result
    for key, part in result.items() if isinstance(result, dict) and depth else ():
        if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII):
            yield from _parts(f"{name}.{key}", part, depth - 1)


def _source(known: dict[str, Json], name: str, value: Json) -> str | None:
    """The latest part of an earlier result that this argument must have been taken from."""
    equal = (source for source, part in reversed(known.items()) if part == value)
    return next((source for source in equal if _telling(value) or source.endswith(f".{name}")), None)


def _input(name: str, title: str, value: Json, schema: Json) -> Typed:
    type = "double" if schema.get("type") == "number" and abs(value) < 2**53 else _TYPES[value.__class__]
    choices = schema.get("enum", []) if type == "string" else []
    default = value if len(dumps(value)) <= _LONGEST_DEFAULT else None
    choices = [each for each in choices if isinstance(each, str)]
    return Typed(name=name, title=title[:200], type=type, choices=choices, default=default)


async def lift(
    conversation: Conversation, run: str, bot: Bot, schemas: dict[str, dict[str, Json]]
) -> tuple[list[Typed], list[Step]]:
    """An argument that the model took from an earlier result stays wired to it. Every other becomes an input.

    `schemas` has, by alias, the parameters that the bot leaves to the model. The rest stay the bot's to fill.
    """
    if run not in conversation.state.endings:
        raise Conflict("Only a finished turn can be saved as a macro.")
    inputs: list[Typed] = []
    steps: list[Step] = []
    known: dict[str, Json] = {}
    taken = set(RESERVED)
    for alias, asked, call in _made(conversation, run):
        if alias not in schemas:
            raise Conflict(f"{call.title} is no longer available, so this turn cannot be saved.")
        taken.add(step := name_for(call.name, taken, "step"))
        binding = next((each for each in bot.bindings if each.tool == call.tool and each.alias == alias), None)
        binding = binding or next((each for each in bot.bindings if each.tool == call.tool and not each.alias), None)
        given, _ = await handles.resolve(conversation, call.arguments)
        arguments = {}
        for name, value in given.items():
            if value is None or (binding and name in binding.parameters):
                continue
            schema = schemas[alias].get(name, {})
            left_out = asked.get(name) is None and value not in asked.values()  # The model may know it by an alias.
            if left_out and "default" in schema and not call.edited:
                continue  # The tool fills it in each time, perhaps with a new id.
            source = _source(known, name, value)
            if source is None:
                taken.add(source := name_for(name, taken, "value"))
                inputs.append(_input(source, f"{call.title}: {title_of(name, schema.get('title', ''))}", value, schema))
            arguments[name] = f"{{{{ {source} }}}}"
        own = (
            {"bot": bot.name, "alias": binding.alias} if binding else {"origins": [call.app.origin] if call.app else []}
        )
        steps.append(Step(name=step, tool=call.tool, arguments=arguments, **own))
        result = await handles.read(conversation, call.result_handle) if call.result_handle else call.result
        known |= {source: part for source, part in _parts(step, result) if part not in given.values()}
    if not steps:
        raise Invalid("This turn ran no tool, so there is nothing to save.")
    return inputs, steps
