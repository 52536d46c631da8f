"""Macros: a finished turn's calls saved as a chain, which its user can run again from `/` with no model."""

import asyncio
import re
from collections.abc import Iterator
from typing import NamedTuple

from tabwire.core.admission.admission import Admission
from tabwire.core.agent.bots import Bots
from tabwire.core.agent.history import calls_in
from tabwire.core.agent.offers import Offering
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.runs.run import id_at
from tabwire.core.tools import handles
from tabwire.core.tools.file_arguments import has_files
from tabwire.core.tools.hooks import PersonalTools
from tabwire.core.tools.tool import Bound, Toolsets, bind
from tabwire.errors import Conflict, Invalid, NotFound, TooLarge
from tabwire.features.flows.chain_spec import Chain, Macro, Step
from tabwire.features.objects.datatypes import Typed
from tabwire.features.objects.expressions import unique_name
from tabwire.features.objects.typecheck import RESERVED
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.person import OWNER, VISITOR, Person
from tabwire.protocol.shapes import Call
from tabwire.schema import title_of
from tabwire.values import Json, JsonObject, digest, dumps, loads

_TYPES = {bool: "boolean", int: "long", float: "double", str: "string", list: "array", dict: "object"}
_LONGEST_DEFAULT = 20_000


def _successful_calls(conversation: Conversation, run: str) -> Iterator[tuple[str, JsonObject, Call]]:
    """The calls of the turn that succeeded, each with the name and the arguments that the model used."""
    for path, message in conversation.state.said.get(run, {}).items():
        for index, asked in enumerate(calls_in(message) if message["role"] == "assistant" else []):
            call = conversation.state.calls.get(id_at(conversation, run, f"{path.rpartition('/')[0]}/{index}"))
            if call and call.status == "ok" and not call.tool.startswith("builtin:"):
                yield asked["name"], loads(asked["arguments"]), call


def _is_distinctive(value: Json) -> bool:
    """Whether two equal values are unlikely to be equal by chance."""
    return (isinstance(value, float) and not value.is_integer()) or len(dumps(value)) > len("false")


def _parts(name: str, result: Json, depth: int = 3) -> Iterator[tuple[str, Json]]:
    yield name, result
    for key, part in result.items() if isinstance(result, dict) and depth else ():
        if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII):
            yield from _parts(f"{name}.{key}", part, depth - 1)


def _source(known: dict[str, Json], name: str, value: Json) -> str | None:
    """The expression for the latest part of an earlier result that this argument was probably copied from."""
    equal = (source for source, part in reversed(known.items()) if part == value)
    return next((source for source in equal if _is_distinctive(value) or source.rpartition(".")[2] == name), None)


def _input(name: str, title: str, value: Json, schema: Json) -> Typed:
    type = "double" if schema.get("type") == "number" and abs(value) < 2**53 else _TYPES[value.__class__]
    choices = schema.get("enum", []) if type == "string" else []
    default = value if len(dumps(value)) <= _LONGEST_DEFAULT else None
    choices = [each for each in choices if isinstance(each, str)]
    return Typed(name=name, title=title[:200], type=type, choices=choices, default=default)


async def steps_from_turn(
    conversation: Conversation, run: str, bot: Bot, schemas: dict[str, dict[str, Json]]
) -> tuple[list[Typed], list[Step]]:
    """The inputs and steps of a chain that repeats a turn's calls.

    An argument that the model copied from an earlier result refers to that result, and one that it gave to several
    tools is one input, so that later steps follow an edit. Every other becomes an input of its own.
    `schemas` has, by alias, the parameters that the model fills in. The bot's bindings still fill in the rest.
    """
    if run not in conversation.state.endings:
        raise Conflict(phrase("flows.macro_needs_finished_turn"))
    inputs: list[Typed] = []
    steps: list[Step] = []
    known: dict[str, Json] = {}
    echoes: dict[str, str] = {}  # For a known value that only repeats a step's argument: that step's tool.
    taken = set(RESERVED)
    for alias, asked, call in _successful_calls(conversation, run):
        if alias not in schemas:
            raise Conflict(phrase("flows.macro_tool_gone", tool=call.title))
        taken.add(step := unique_name(call.name, taken, "step"))
        binding = next((each for each in bot.bindings if each.tool == call.tool and each.alias == alias), None)
        binding = binding or next((each for each in bot.bindings if each.tool == call.tool and not each.alias), None)
        given, _ = await handles.resolve(conversation, call.arguments)
        if has_files(given):
            raise Invalid(phrase("flows.macro_has_file"))
        arguments = {}
        for name, value in given.items():
            if value is None or (binding and name in binding.parameters):
                continue
            schema = schemas[alias].get(name, {})
            left_out = asked.get(name) is None and value not in asked.values()  # The model may know it by an alias.
            if left_out and "default" in schema and not call.edited:
                continue  # The tool fills it in each time, perhaps with a new id.
            # Two calls of one tool with the same value are two choices. Another tool was given it to match.
            source = _source({key: part for key, part in known.items() if echoes.get(key) != call.tool}, name, value)
            if source is None:
                taken.add(source := unique_name(name, taken, "value"))
                inputs.append(_input(source, f"{call.title}: {title_of(name, schema.get('title'))}", value, schema))
                known, echoes[source] = {source: value} | known, call.tool
            arguments[name] = f"{{{{ {source} }}}}"
        own = (
            {"bot": bot.name, "alias": binding.alias} if binding else {"origins": [call.app.origin] if call.app else []}
        )
        steps.append(Step(name=step, tool=call.tool, arguments=arguments, **own))
        result = await handles.read(conversation, call.result_handle) if call.result_handle else call.result
        parts = dict(_parts(step, result))
        known |= parts
        echoes |= {source: call.tool for source, part in parts.items() if part in given.values()}
    if not steps:
        raise Invalid(phrase("flows.macro_empty"))
    return inputs, steps


_MOST_EACH = 50
_SAVED_PER_MINUTE = 60


class _Quota(NamedTuple):
    """A quota shared by one kind of user. Visitors have a separate one, since anyone can become a new visitor."""

    who: str
    macros: int
    bytes: int


_VISITORS = _Quota("Visitors", 1_000, 16 * MIB)
_USERS = _Quota("Signed-in users", 5_000, 256 * MIB)
_MOST_BYTES_EACH = 4 * MIB


def _quota_of(user: str) -> _Quota | None:
    return None if user == OWNER else _VISITORS if user.startswith(VISITOR) else _USERS


class Macros(PersonalTools):
    def __init__(
        self, library: Library, toolsets: Toolsets, bots: Bots, offering: Offering, admission: Admission
    ) -> None:
        self._library = library
        self._toolsets = toolsets
        self._bots = bots
        self._offering = offering
        self._admission = admission
        self._saving = asyncio.Lock()
        self._sizes: dict[str, tuple[Chain, int]] = {}

    def of(self, person: Person) -> list[Chain]:
        return [each for each in self._library.all_published(Chain) if each.macro and each.macro.user == person.user]

    async def save(self, person: Person, conversation: Conversation, run: str, title: str) -> Chain:
        title = " ".join(title.split())[:200]
        if not any(each.isprintable() and not each.isspace() for each in title):
            raise Invalid(phrase("flows.macro_needs_name"))
        if person.user != OWNER:
            self._admission.attempt(person, "macros saved", _SAVED_PER_MINUTE)
        bot = await self._bots.of(conversation)
        offers = await self._offering.offers(conversation, bot, person)
        schemas = {alias: bound.schema.parameters for alias, bound in offers.tools.items()}
        inputs, steps = await steps_from_turn(conversation, run, bot, schemas)
        async with self._saving:
            turn = digest([conversation.id, run])
            if saved := next((each for each in self.of(person) if each.macro and each.macro.turn == turn), None):
                raise Conflict(phrase("flows.macro_saved_before", title=saved.title))
            taken = {entry.draft.name for entry in self._library.entries("chain")}
            # Other people's macros get a suffix, so that they cannot take a name that the owner's bots or files refer
            # to.
            stem = title if person.user == OWNER else f"{title[:40]} {digest(person.user)[:8]}"
            macro = Macro(user=person.user, tenant=person.tenant, bot=bot.name, turn=turn)
            chain = Chain(name=unique_name(stem, taken, "macro"), title=title, inputs=inputs, steps=steps, macro=macro)
            self._check_quota(person.user, len(chain.model_dump_json()))
            await self._library.put([chain], person.name)
        return chain

    async def delete(self, person: Person, name: str) -> None:
        person.require("chat")
        if all(each.name != name for each in self.of(person)):
            raise NotFound(phrase("macro.not_found", name=name))
        await self._library.delete("chain", name)

    async def offers(self, bot: Bot, person: Person) -> dict[str, Bound]:
        """The calls inside a macro ask for approval as they did in the turn, so the macro itself needs none."""
        offered = {}
        for chain in self.of(person):
            binding = Binding(tool=f"chain:{chain.name}", approval=False)
            if (
                chain.macro
                and chain.macro.bot == bot.name
                and (tool := await self._toolsets.find(binding, bot, person))
            ):
                offered[f"macro:{chain.name}"] = bind(f"macro:{chain.name}", binding, tool)
        return offered

    def any_for(self, user: str, bot: str) -> bool:
        macros = filter(None, (chain.macro for chain in self._library.all_published(Chain)))
        return any((macro.user, macro.bot) == (user, bot) for macro in macros)

    def _check_quota(self, user: str, size: int) -> None:
        own, shared, quota = [size], [size], _quota_of(user)
        for saver, taken in self._saved():
            if saver == user:
                own.append(taken)
            if _quota_of(saver) is quota:
                shared.append(taken)
        if len(own) > _MOST_EACH or (quota and sum(own) > _MOST_BYTES_EACH):
            raise TooLarge(phrase("flows.too_many_macros", most=_MOST_EACH, mib=_MOST_BYTES_EACH // MIB))
        if quota and (len(shared) > quota.macros or sum(shared) > quota.bytes):
            raise TooLarge(phrase("flows.shared_macros_full", who=quota.who, most=quota.macros, mib=quota.bytes // MIB))

    def _saved(self) -> Iterator[tuple[str, int]]:
        """The user and size in bytes of each saved macro. Sizes are cached."""
        known, self._sizes = self._sizes, {}
        for chain in self._library.all_published(Chain):
            if chain.macro:
                measured, size = known.get(chain.name, (None, 0))
                size = size if measured is chain else len(chain.model_dump_json())
                self._sizes[chain.name] = chain, size
                yield chain.macro.user, size
