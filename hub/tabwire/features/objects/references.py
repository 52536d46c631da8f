"""The properties that the arguments of an object type's read tools name."""

from collections.abc import Iterator
from typing import get_args

from tabwire.core.definitions.base import Definition, Lookup
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.references import FieldPath, Reference, Target, texts_in
from tabwire.features.objects.queries import Measure
from tabwire.features.objects.read_tools import split_read
from tabwire.values import Json


def in_argument(tool: str, name: str, value: Json, place: FieldPath, lookup: Lookup) -> Iterator[Reference]:
    """`place` is the path of the value."""
    if not tool.startswith("objects:") or (type := lookup("object_type", split_read(tool)[0])) is None:
        return
    for text, path in texts_in(value, ()):
        match name, path:
            case ("properties" | "group_by", [int()]) | ("where" | "aggregates", [int(), "property"]):
                start = 0
            case "order_by", []:
                measure = "" if text in type.names_of("property") else text.partition("_")[0]
                start = len(measure) + 1 if measure in get_args(Measure) else 0  # Such as `sum_total`, or `count`.
            case _:
                continue
        if text[start:] and "{" not in text:
            yield Reference(Target(type.kind, type.name, "property", text[start:]), (*place, *path), start)


def in_presets(binding: Binding, place: FieldPath, lookup: Lookup) -> Iterator[Reference]:
    for name, override in binding.parameters.items():
        yield from in_argument(binding.tool, name, override.preset, (*place, "parameters", name, "preset"), lookup)


def in_bot(bot: Definition, lookup: Lookup) -> Iterator[Reference]:
    for at, binding in enumerate(bot.bindings if isinstance(bot, Bot) else ()):
        yield from in_presets(binding, ("bindings", at), lookup)
