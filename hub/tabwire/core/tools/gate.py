"""The one gate: a state machine with no I/O. Given a prepared call and what is stored, it refuses, waits or starts.

Every call is put to it just before it would start, whether it comes from a chat, a button, a function or MCP. A call
that has been approved is prepared and put to it again, and starts only if it is still what the card showed.
"""

from dataclasses import dataclass

from tabwire.core.conversations.state import CallState, CardBasis
from tabwire.core.tools import allowances
from tabwire.core.tools.handles import short_text
from tabwire.core.tools.permission import Permission, Ruling, target_of
from tabwire.core.tools.prepared import PreparedCall
from tabwire.core.tools.repeats import is_repeat
from tabwire.core.tools.tool import Tool
from tabwire.messages import phrase
from tabwire.protocol.shapes import Approval, Ask, Call, Change, Copied
from tabwire.values import JsonObject, digest, new_id


@dataclass(frozen=True, slots=True)
class Refuse:
    reason: str
    rule: str | None = None


@dataclass(frozen=True, slots=True)
class Wait:
    card: Approval
    basis: CardBasis


@dataclass(frozen=True, slots=True)
class AwaitAnswer:
    """The call may go ahead, and it is the person who answers it."""

    card: Ask


@dataclass(frozen=True, slots=True)
class Start:
    rule: str | None = None
    """For the call's `rule`."""


Verdict = Refuse | Wait | AwaitAnswer | Start
START = Start()


def decide(prepared: PreparedCall, permission: Permission, stored: Call, state: CallState) -> Verdict:
    """`permission` must be as of this moment. `stored` and `state` are the call as its last card showed it."""
    if reason := permission.refusal_on(prepared.app):
        return Refuse(reason)
    arguments = prepared.applied | prepared.arguments if prepared.applied else prepared.arguments
    # A page's question needs no approval, but its arguments reach that page like any others.
    carries_text = prepared.tool.asks and bool(_other_sources(prepared, permission, stored))
    ruling = permission.ruling(prepared.tool, prepared.app, arguments, asks_by_default=carries_text)
    if ruling.refusal:
        return Refuse(ruling.refusal, ruling.rule)
    if is_repeat(permission.conversation, stored, prepared.tool):
        # No Allow covers it. A function's private step gets no card that it would not have had: the function does.
        ruling = ruling._replace(asks=ruling.asks or not stored.private, may_allow=False, repeats=True)
    if state.card is None:
        if not ruling.asks:
            return _go_ahead(prepared, state, ruling.rule)
        if permission.is_allowed(ruling, prepared.tool, prepared.app, _other_sources(prepared, permission, stored)):
            return _go_ahead(prepared, state, "allow")
        return _ask(prepared, permission, ruling, stored, None, [])
    if not ruling.asks:  # A card that has been shown stays with whoever it was for.
        ruling = ruling._replace(approver=state.card["approver"])
    changes = _changes(prepared, ruling, stored, state.card)
    if state.approved and not changes:
        return _go_ahead(prepared, state, None)
    return _ask(prepared, permission, ruling, stored, state.card, changes)


def _go_ahead(prepared: PreparedCall, state: CallState, rule: str | None) -> Verdict:
    if prepared.tool.asks and state.response is None:
        return AwaitAnswer(Ask(id=new_id()))
    return Start(rule) if rule else START


def _other_sources(prepared: PreparedCall, permission: Permission, call: Call) -> list[str]:
    written = permission.written(prepared.shown, prepared.given)
    return permission.other_sources(prepared.tool, prepared.app, call, written)


def _copied(prepared: PreparedCall, permission: Permission, call: Call, earlier: CardBasis | None) -> list[Copied]:
    written, target = permission.written(prepared.shown, prepared.given), target_of(prepared.tool, prepared.app)
    found = permission.provenance.copied(permission.conversation, call, target, written, prepared.arguments)
    if earlier and call.edited:  # What an edit has brought in, the person typed.
        return [each for each in found if each.on_wire() in earlier.get("copied", ())]
    return found


def _ask(
    prepared: PreparedCall,
    permission: Permission,
    ruling: Ruling,
    call: Call,
    earlier: CardBasis | None,
    changes: list[Change],
) -> Wait:
    tool, app, sources = prepared.tool, prepared.app, _other_sources(prepared, permission, call)
    offer = allowances.offer(permission.conversation, tool, app) if ruling.may_allow else None
    card = Approval(
        id=new_id(),
        input=tool.schema.raw,
        locked=list(prepared.locked),
        changes=changes,
        role=ruling.approver,
        rule=ruling.asking_rule,
        repeats=ruling.repeats or None,
        may_allow=ruling.may_allow or None,
        allow_for=allowances.caller_name(permission.person, offer) if offer else None,
        sources=sources or None,
        allowed=bool(sources and ruling.may_allow and permission.allow(tool, app)) or None,
        copied=(_copied(prepared, permission, call, earlier) or None) if sources else None,
    )
    basis = CardBasis(tool=tool.digest, version=tool.version, approver=ruling.approver, reads=prepared.state_reads())
    if offer:
        basis["allow"] = offer
    if rules := permission.argument_refusals():
        basis["refuse_when"] = rules
    if card.copied:
        basis["copied"] = [each.on_wire() for each in card.copied]
    return Wait(card, basis)


def _changes(prepared: PreparedCall, ruling: Ruling, shown: Call, card: CardBasis) -> list[Change]:
    """How the call differs from its card."""
    before = {(read["app"], read["key"]): read for read in card["reads"]}
    changes = [
        Change(key=now["key"], before=then["text"], after=now["text"])
        for now in prepared.state_reads()
        if (then := before.get((now["app"], now["key"]))) and then["digest"] != now["digest"]
    ]
    if not changes:  # An argument that follows a state key would only say the same again.
        changes += _changed_arguments(prepared, shown)
    changes += _changed_applied(prepared, shown)
    if change := _changed_tool(prepared.tool, shown, card):
        changes.append(change)
    if ruling.approver != card["approver"]:
        was, now = (role or phrase("change.requester") for role in (card["approver"], ruling.approver))
        changes.append(Change(of="tool", key=phrase("change.approver"), before=was, after=now))
    return changes


def _changed_arguments(prepared: PreparedCall, shown: Call) -> list[Change]:
    old, new = shown.arguments, prepared.shown
    return [
        Change(
            of="argument",
            key=name,
            before=shown.handles.get(str(old.get(name))) or short_text(old.get(name)),
            after=short_text(prepared.arguments.get(name)),
        )
        for name in old | new
        if (name in old, digest(old.get(name))) != (name in new, digest(new.get(name)))
    ]


def _changed_applied(prepared: PreparedCall, shown: Call) -> list[Change]:
    """A value that the person has replaced with an argument of their own is no change to ask about."""
    old, new = shown.applied or {}, prepared.applied or {}

    def text(values: JsonObject, name: str, described: dict[str, str]) -> str:
        return (
            (described.get(str(values[name])) or short_text(values[name]))
            if name in values
            else phrase("change.not_set")
        )

    return [
        Change(of="argument", key=name, before=text(old, name, shown.handles), after=text(new, name, prepared.handles))
        for name in old | new
        if (name in new or not (shown.edited and name in shown.arguments))
        and (name in old, digest(old.get(name))) != (name in new, digest(new.get(name)))
    ]


def _changed_tool(tool: Tool, shown: Call, card: CardBasis) -> Change | None:
    before = _effect(shown.read_only, shown.undoable, card["version"])
    after = _effect(tool.read_only, tool.undoable, tool.version)
    if before != after:
        return Change(of="tool", key=tool.title, before=before, after=after)
    if card["tool"] not in (None, tool.digest):
        return Change(of="tool", key=tool.title, before=phrase("change.as_declared"), after=phrase("change.redeclared"))
    return None


def _effect(read_only: bool, undoable: bool, version: int | None) -> str:
    effect = phrase("change.reads") if read_only else phrase("change.undoable") if undoable else phrase("change.writes")
    return effect if version is None else phrase("change.version", version=version, effect=effect)
