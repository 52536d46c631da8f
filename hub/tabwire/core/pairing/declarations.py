"""Turning what an app declares into commands, and setting aside those that cannot be used."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from pydantic import ValidationError

from tabwire.errors import TabwireError, TooLarge
from tabwire.limits import KIB, MIB
from tabwire.messages import phrase
from tabwire.protocol.shapes import Declaration, Problem
from tabwire.schema import Schema, compile_schema
from tabwire.values import Json, checked, dumps


@dataclass(frozen=True, eq=False)
class Command:
    """Interned: tabs that make the same declaration share one object, so commands are compared by identity."""

    raw: Json
    declaration: Declaration
    schema: Schema
    memory_bytes: int
    """An estimate."""


_commands: WeakValueDictionary[str, Command] = WeakValueDictionary()


def memory_in_use() -> int:
    """The estimated bytes of all commands that are still referenced."""
    return sum(command.memory_bytes for held in _commands.valuerefs() if (command := held()))


def command_of(raw: Json, *, keep: bool = True) -> Command:
    """`keep` is as for `compile_schema`."""
    key = dumps(raw)
    if (command := _commands.get(key)) is None:
        declaration = Declaration.model_validate(raw)
        schema = compile_schema(declaration.input, keep=keep)
        command = _commands[key] = Command(raw, declaration, schema, _memory_bytes(key) + schema.pattern_bytes)
    return command


def _memory_bytes(text: str) -> int:
    """A declaration is held as text, as objects in several forms, and compiled."""
    return 4 * KIB + 6 * len(text) + 800 * (text.count("{") + text.count("[")) + 150 * text.count(",")


class Allowance:
    """The memory and the CPU that one person's declarations may take. A command that they hold already is free."""

    def __init__(self, memory_bytes: float, seconds: float = math.inf, held: Iterable[Command] = ()) -> None:
        self._most_bytes = memory_bytes
        self._seconds = seconds
        self._deadline = time.thread_time() + seconds
        self._held = set(held)
        self._bytes = sum(command.memory_bytes for command in self._held)

    def check(self, raw: Json) -> None:
        """Refuse a declaration that will not fit, before any time is spent compiling it."""
        if time.thread_time() > self._deadline:
            raise TooLarge(phrase("app.declarations_too_slow", seconds=self._seconds))
        if _commands.get(text := dumps(raw)) not in self._held:
            self._check_room(_memory_bytes(text))

    def take(self, command: Command) -> None:
        if command not in self._held:
            self._check_room(command.memory_bytes)
            self._held.add(command)
            self._bytes += command.memory_bytes

    def _check_room(self, more: int) -> None:
        if self._bytes + more > self._most_bytes:
            raise TooLarge(phrase("app.declarations_too_large", mib=self._most_bytes / MIB))


def read_declarations(
    declarations: list[Json], most: int, allowance: Allowance | None = None
) -> tuple[dict[str, Command], list[Problem]]:
    allowance = allowance or Allowance(math.inf)
    commands: dict[str, Command] = {}
    problems: list[Problem] = []
    for at, raw in enumerate(declarations):
        try:
            if at == most:
                raise TooLarge(phrase("app.too_many_commands", most=most))
            found = _read(raw, allowance)
        except TooLarge as limit:
            problems.append(_problem(raw, f"{limit} This and {len(declarations) - at - 1:,} more are past that."))
            break
        if isinstance(found, Command):
            commands[found.declaration.name] = found
        else:
            problems.append(_problem(raw, found))
    return commands, problems


def _read(raw: Json, allowance: Allowance) -> Command | str:
    """The command, or why it cannot be used. Raises TooLarge once the allowance is spent."""
    try:
        raw = checked(raw)
    except TabwireError as error:
        return str(error)
    allowance.check(raw)
    try:
        command = command_of(raw, keep=False)
    except ValidationError as error:
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc'])) or 'The command'}: {first['msg']}."
    except TabwireError as error:
        return str(error)
    allowance.take(command)
    return command


def _problem(raw: Json, reason: str) -> Problem:
    return Problem(command=str(raw.get("name", "") if isinstance(raw, dict) else "")[:200], reason=reason)
