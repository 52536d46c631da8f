"""Telling the model its surroundings once, and afterwards only what changed.

Each message that tells it something holds, under `told`, a fingerprint of each topic and value that it gave. So what
a model knows follows from the very messages that it is sent, on any branch and after any summary.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypedDict, cast

from tabwire.core.agent.differences import differences
from tabwire.core.agent.surroundings import Topic, ended
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.tools import handles
from tabwire.core.tools.variables import redact
from tabwire.errors import Invalid
from tabwire.models.interface import Message, Model, Told, UserMessage
from tabwire.values import Json, JsonObject, digest, dumps, size_of

_STATE_CHARS = 4_000
"""For each state key or variable. A longer one is given as a sample and a handle."""
_MOST_CHARS = 40_000
_FINGERPRINT_CHARS = 12

Known = dict[str, str]
"""Fingerprints, by a topic's id or by `_id_of` one of its values. That of a large value ends with its handle."""


class Update(TypedDict, total=False):
    """The fields that a message gets. It has none if there is nothing to tell."""

    context: str
    told: Told


def given(message: UserMessage, update: Update) -> UserMessage:
    return cast(UserMessage, {**message, **update})


class _Value(NamedTuple):
    whole: Json
    short: handles.Abridged
    shown: Json


def known_from(messages: Sequence[Message]) -> Known | None:
    """What these messages tell a model. None if they lack the one that the changes in them build on."""
    latest_first = []
    for message in reversed(messages):
        if message["role"] != "assistant" and (told := message.get("told")):
            latest_first.append(told["marks"])
            if told["whole"]:
                marks = {id: mark for each in reversed(latest_first) for id, mark in each.items()}
                return {id: mark for id, mark in marks.items() if mark}
    return None


def has_whole(messages: Sequence[Message]) -> bool:
    return any(each["role"] != "assistant" and "told" in each and each["told"]["whole"] for each in messages)


def state_room(model: Model) -> int:
    """The characters that one app's state may take. A small model's prompt has its own, tighter, bounds."""
    return _MOST_CHARS if model.small else min(_MOST_CHARS, model.context_chars // 3)


async def update(
    conversation: Conversation,
    topics: Mapping[str, Topic],
    secrets: list[Json],
    known: Known | None,
    room: int,
    *,
    whole: bool,
) -> Update:
    """What brings a model from `known` to `topics`. With `whole`, it repeats what is known too."""
    whole, before = whole or known is None, known or {}
    now: Known = {}
    lines = []
    for id, topic in topics.items():
        now[id] = _fingerprint(topic.text)
        values = _abridged(conversation, topic.values or {}, secrets, room)
        now |= {_id_of(id, key): _fingerprint(each.shown) + (each.short.handle or "") for key, each in values.items()}
        if whole or before.get(id) != now[id]:
            lines += [topic.text] if topic.values is None else _in_full(topic.text, values, secrets)
            continue
        changed = {key: each for key, each in values.items() if before.get(_id_of(id, key)) != now[_id_of(id, key)]}
        earlier = {key: before.get(_id_of(id, key), "")[_FINGERPRINT_CHARS:] for key in changed}
        lines += await _changes(conversation, topic.text, changed, earlier, secrets, room)
        prefix = _id_of(id, "")
        if removed := [each.removeprefix(prefix) for each in before if each.startswith(prefix) and each not in now]:
            lines.append(f"{topic.text}, keys removed: {dumps(redact(removed, secrets))}")
    gone = [id for id in before if id not in now]
    lines += [ended(id) for id in gone if "\n" not in id]
    marks: dict[str, str | None] = {id: mark for id, mark in now.items() if whole or before.get(id) != mark}
    if not whole and not marks and not gone:
        return {}
    told = Told(whole=whole, marks=marks if whole else marks | dict.fromkeys(gone))
    return Update(context="\n".join(filter(None, lines)), told=told)


def _id_of(topic: str, key: str) -> str:
    return f"{topic}\n{key}"


def _fingerprint(value: Json) -> str:
    return digest(value)[:_FINGERPRINT_CHARS]


def _abridged(conversation: Conversation, values: JsonObject, secrets: list[Json], room: int) -> dict[str, _Value]:
    chars = max(200, min(_STATE_CHARS, room // max(len(values), 1)))
    short = {key: handles.abridge(conversation, value, chars) for key, value in values.items()}
    return {key: _Value(values[key], each, redact(each.value, secrets)) for key, each in short.items()}


def _in_full(heading: str, values: dict[str, _Value], secrets: list[Json]) -> list[str]:
    named = {redact(key, secrets): each for key, each in values.items()}
    return [
        f"{heading}: {dumps({key: each.shown for key, each in named.items()})}",
        *(
            f"{dumps(key)} above is only a sample. The whole is {handles.explain(each.short.parts)}."
            for key, each in named.items()
            if each.short.handle
        ),
    ]


async def _changes(
    conversation: Conversation,
    heading: str,
    changed: dict[str, _Value],
    earlier: dict[str, str],
    secrets: list[Json],
    room: int,
) -> list[str]:
    """A sample may not show what changed in a large value, so that is compared with what its `earlier` handle holds."""
    replaced, lines = dict(changed), []
    room = min(_STATE_CHARS, room // max(len(changed), 1))
    for key, value in changed.items():
        if not value.short.handle or not earlier[key]:
            continue
        with suppress(Invalid):  # Without the earlier value, the sample must do.
            steps, left = [], room
            for step in differences(await handles.read(conversation, earlier[key]), value.whole, secrets):
                steps.append(step)
                if (left := left - size_of(step)) < 0:
                    break
            start = f"{heading}, {dumps(redact(key, secrets))} changed"
            if steps and left < 0:
                lines.append(f"{start} too much to list, first at {dumps(steps[0]['path'][:200])}.")
            elif steps:
                lines.append(f"{start} inside: {dumps(steps)} The whole is now {handles.explain(value.short.parts)}.")
                del replaced[key]
    return [*lines, *(_in_full(f"{heading}, keys changed", replaced, secrets) if replaced else ())]
