"""Turning a conversation's events into the messages that its sender receives."""

from tabwire.core.conversations import staffing
from tabwire.features.channels.adapter import Outgoing, ReplyButton
from tabwire.features.channels.receiver import NOTICE
from tabwire.features.channels.spec import Texts
from tabwire.features.channels.translations import Translations
from tabwire.invisible import reveal
from tabwire.protocol.shapes import Approval, Call, Change, Question, Translatable
from tabwire.schema import title_of
from tabwire.values import Json, JsonObject, dumps


def outgoing_for(event: JsonObject, texts: Texts, translations: Translations) -> tuple[str, Outgoing] | None:
    """The id of the message, run or card, and what to send. An id may recur, with the same text or a longer one."""
    match event:
        case {"type": "message", "role": role, "id": id} if role == "assistant" or id.startswith(NOTICE):
            return id, Outgoing(event["text"])
        case {"type": "message", "role": "staff", "id": id}:
            return id, Outgoing(f"{event['name']}: {event['text']}")
        case {"type": "message", "role": "system", "id": id} if id.startswith(staffing.NOTICE):
            return id, Outgoing(translations.message(event["text"], Translatable(**event["text_phrase"])))
        case {"type": "run_ended", "status": "failed", "run": run} if run.startswith("turn:"):
            return run, Outgoing(texts.failed)  # Only the operator is shown the cause.
        case {"type": "call", "call": {"interrupt": {"id": id}}} if "staff" not in event["call"]:
            card = _card(_translated(Call.model_validate(event["call"]), translations), texts)
            return (id, card) if card else None
    return None


def _translated(call: Call, translations: Translations) -> Call:
    """The call with the hub's words on its card in the bot's language."""
    say, card = translations.message, call.interrupt
    if isinstance(card, Approval):
        changes = [
            Change(
                of=each.of,
                key=say(each.key, each.key_phrase),
                before=say(each.before, each.before_phrase),
                after=say(each.after, each.after_phrase),
            )
            for each in card.changes
        ]
        card = card.model_copy(update={"changes": changes})
    handles = {name: say(text, (call.handles_phrase or {}).get(name)) for name, text in call.handles.items()}
    return call.model_copy(update={"title": say(call.title, call.title_phrase), "handles": handles, "interrupt": card})


def _card(call: Call, texts: Texts) -> Outgoing | None:
    card, title = call.interrupt, _line(call.title)
    if isinstance(card, Question):
        choices = [(at, choice.strip()) for at, choice in enumerate(card.choices) if choice.strip()]
        buttons = [ReplyButton(id=f"{card.id}:{at}", title=reveal(choice)) for at, choice in choices]
        return Outgoing(reveal(card.text.strip()) or title, buttons)
    if not isinstance(card, Approval):
        return None
    if card.role:
        return Outgoing(f"{title}: {texts.with_staff}")
    lines = [f"{title}?"]
    if call.destination:
        lines.append(f"→ {_line(call.destination)}")
    lines += [*_lines(call, call.arguments), *(f"+ {line}" for line in _lines(call, call.applied or {}))]
    lines += [f"⚠ {_line(each.key)}: {_line(each.before)} → {_line(each.after)}" for each in card.changes]
    lines += [f"⚠ {_line(card.rule.text)}"] if card.rule else []
    lines += [f"⚠ {_shown(call, each.text)} ← {_line(each.source)}" for each in card.copied or ()]
    buttons = [ReplyButton(id=f"{card.id}:{action}", title=getattr(texts, action)) for action in ("approve", "reject")]
    return Outgoing("\n".join(lines), buttons)


def _lines(call: Call, values: JsonObject) -> list[str]:
    labels = [title_of(name) for name in values]
    if len(set(labels)) < len(labels):  # Two equal labels could get the wrong value approved.
        labels = list(values)
    return [f"{_line(label)}: {_shown(call, value)}" for label, value in zip(labels, values.values(), strict=True)]


def _shown(call: Call, value: Json) -> str:
    return _line(call.handles.get(value, value)) if isinstance(value, str) else _json(value)


def _line(text: str) -> str:
    """Text with a line break is quoted, so that it cannot pose as another argument."""
    text = reveal(text)
    return dumps(text) if not text or "\n" in text or "\t" in text else text


def _json(value: Json) -> str:
    """Each string is revealed by itself, since JSON would write its blank lines as escapes."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json, value)) + "]"
    return dumps(reveal(value) if isinstance(value, str) else value)
