"""Undoing object edits: all those of an action, or of a function, together and at most once."""

from typing import NotRequired, TypedDict

from tabwire.core.agent.bots import Bots
from tabwire.core.apps.undo import withdraw_offers
from tabwire.core.conversations import calls
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.runs.run import Run
from tabwire.core.tools.authority import Authority, available
from tabwire.core.tools.tool import NotRun
from tabwire.errors import Conflict, Forbidden
from tabwire.features.objects.access import may_use, require_browse
from tabwire.features.objects.spec import Action
from tabwire.features.objects.staging import ObjectTransaction
from tabwire.features.objects.store import Edit, Objects, validated
from tabwire.features.objects.versions import TypeChanged, Versions
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Call
from tabwire.protocol.undo import Touched, UndoTerms
from tabwire.values import JsonObject, digest


class _Applied(TypedDict):
    """Edits that were applied together."""

    calls: list[str]
    """The calls that made them, each of which offers the undo."""
    tools: list[str]
    """Those calls' tools, and that of the function around them."""
    edits: list[Edit]
    read: dict[str, str]
    """The digest of each other object that they rested on, by `<type>/<key>`."""
    versions: NotRequired[dict[str, int]]
    """Of the types that they edited."""


_APPLIED = Fact[_Applied]("applied_edits")
"""By the id of the first of its calls."""


def _applied_by(conversation: Conversation, call: Call) -> _Applied | None:
    return next((each for each in _APPLIED.all(conversation).values() if call.id in each["calls"]), None)


def _name(edit: Edit) -> str:
    return f"{edit['type']}/{edit['key']}"


def _of(edits: list[Edit], versions: Versions) -> dict[str, int]:
    return {edit["type"]: versions[edit["type"]] for edit in edits if edit["type"] in versions}


class ObjectUndo:
    def __init__(self, library: Library, objects: Objects, bots: Bots, authority: Authority) -> None:
        self._library = library
        self._objects = objects
        self._bots = bots
        self._authority = authority

    def would_offer(self, run: Run, bot: Bot, outer: Call, tools: list[str]) -> bool:
        """Whether the person could undo the edits of this action or function. `tools` are the actions inside it.

        A step of someone else's chain is not undone by itself: it may be the price of the steps around it.
        """
        in_a_chat = run.conversation.header.kind == "chat" and "approve" in run.person.scopes
        if not in_a_chat or run.person.is_sender or outer.private or outer.staff:
            return False
        return self._refusal(run, bot, [outer.tool, *tools]) is None

    def remember(self, run: Run, call: Call, edits: list[Edit], read: dict[str, str]) -> None:
        """Call this before an action's edits are applied, so that a crash cannot lose them."""
        if changed := [edit for edit in edits if edit["before"] != edit["after"]]:
            applied = _Applied(
                calls=[call.id],
                tools=[call.tool],
                edits=changed,
                read=dict(read),
                versions=_of(changed, self._objects.versions),
            )
            _APPLIED.set(run.conversation, applied, call.id)

    def offer_committed(self, run: Run, bot: Bot, transaction: ObjectTransaction) -> None:
        """Offer to undo a function's edits, if they are all that it did and this person approved every step."""
        conversation, state = run.conversation, run.conversation.state
        outer = state.calls.get(run.id_at((transaction.root or "").rpartition("/")[0]))
        made, tools = transaction.calls, sorted(transaction.tools)
        if not outer or not transaction.edits or not transaction.only_edits:
            return
        cards = filter(None, (state.call_state(call).card for call in [outer, *made]))
        approved = all(not card["approver"] or run.person.has_role(card["approver"]) for card in cards)
        if approved and made[0].id not in _APPLIED.all(conversation) and self.would_offer(run, bot, outer, tools):
            ids, edits = [call.id for call in made], transaction.edits
            applied = _Applied(
                calls=ids,
                tools=[outer.tool, *tools],
                edits=edits,
                read=transaction.rested_on,
                versions=_of(edits, transaction.versions),
            )
            _APPLIED.set(conversation, applied, ids[0])
            for call in made:
                calls.change(conversation, call, undo="offered")

    def covers(self, conversation: Conversation, done: Call) -> bool:
        return _applied_by(conversation, done) is not None

    async def reverse(self, run: Run, done: Call, terms: UndoTerms) -> Touched | None:
        conversation, applied = run.conversation, _applied_by(run.conversation, done)
        assert applied
        once = f"undo {applied['calls'][0]}"
        if not await self._objects.was_applied(once):
            if refusal := self._refusal(run, await self._bots.of(conversation), applied["tools"]):
                raise NotRun(refusal)
            versions = self._objects.versions
            applied = await self._carried(applied)
            now = await self._read(run.person, applied)
            touched = self._touched(run, applied, now, terms)
            if touched and (touched.final or touched.id != terms.overwrite):
                return touched
            edits = self._inverse(applied, now)
            try:
                await self._objects.when_free(
                    lambda: self._objects.apply(run.person.tenant, edits, (once, conversation.id), versions=versions)
                )
            except Conflict:
                raise NotRun(phrase("objects.undo_busy")) from None
            withdraw_offers(conversation, touched.later if touched else [])
        for other in (conversation.state.calls[id] for id in applied["calls"] if id != done.id):
            calls.amend(conversation, other, run.person, undo="done")
        return None

    def _refusal(self, run: Run, bot: Bot, tools: list[str]) -> str | None:
        """Only someone who could make the same edits now, with nobody else's approval, may take them back."""
        conversation = run.conversation
        person = self._authority.require_chat(conversation, run.person)
        for name in (tool.removeprefix("action:") for tool in tools if tool.startswith("action:")):
            entry = self._library.find("action", name)
            action = entry.published if entry else None
            if not isinstance(action, Action) or not action.undoable or not may_use(person, action):
                return phrase("objects.undo_not_allowed")

        def admits(version: Bot, binding: Binding) -> bool:
            approves = not binding.approver or person.has_role(binding.approver)
            return approves and not binding.refusal_for(person, "") and available(conversation, version, binding)

        was_bound = any(binding.tool == tools[0] for binding in bot.bindings)
        for version in self._authority.versions(conversation, bot) if was_bound else ():
            bindings = [binding for binding in version.bindings if binding.tool == tools[0]]
            # An undo would leave the conversation in the state that the call moved it to.
            if any(each.next_state for each in bindings) or not any(admits(version, each) for each in bindings):
                return phrase("objects.undo_not_allowed")
        return None

    async def _carried(self, applied: _Applied) -> _Applied:
        """The record, with its objects as their types have them now."""
        edits = []
        for edit in applied["edits"]:
            try:
                since = await self._objects.conversions_since(
                    edit["type"], applied.get("versions", {}).get(edit["type"])
                )
                if any(each.changes_key for each in since):
                    raise TypeChanged(edit["type"])
            except TypeChanged as error:
                raise NotRun(str(error)) from None
            before, after = edit["before"], edit["after"]
            for conversion in since:
                before, after = before and conversion.carry(before), after and conversion.carry(after)
            edits.append(edit | {"before": before, "after": after})
        return applied | {"edits": edits}

    async def _read(self, person: Person, applied: _Applied) -> dict[str, JsonObject | None]:
        now = {}
        for name in dict.fromkeys([*map(_name, applied["edits"]), *applied["read"]]):
            type, _, key = name.partition("/")
            now[name] = await self._objects.get(person.tenant, self._objects.type(type), key)
        return now

    def _touched(
        self, run: Run, applied: _Applied, now: dict[str, JsonObject | None], terms: UndoTerms
    ) -> Touched | None:
        """Any change to one of the objects counts, since it may rest on these edits: a shipment on a payment, say."""
        left = {_name(edit): edit["after"] for edit in applied["edits"]}
        differing = [name for name, then in left.items() if _differences(then, now[name]) != {}]
        differing += [name for name, seen in applied["read"].items() if name not in left and digest(now[name]) != seen]
        known, records = run.conversation.state.calls, list(_APPLIED.all(run.conversation).values())
        at = next(at for at, each in enumerate(records) if each["calls"] == applied["calls"])
        later = [
            id
            for other in records[at + 1 :]
            if not now.keys().isdisjoint(map(_name, other["edits"]))
            for id in other["calls"]
            if known[id].status == "ok" and known[id].undo != "done" and id not in terms.together
        ]
        if not differing and not later:
            return None
        # Only an author may edit objects freely, so nobody else may overwrite another person's change.
        touched = Touched(id=digest([now, later]), later=later, final="author" not in run.person.scopes or None)
        for name in differing:
            type, _, key = name.partition("/")
            if name not in left or not self._may_read(run.person, type):
                continue
            if differences := _differences(left[name], now[name]):
                touched.state |= {f"{key}: {property}": pair for property, pair in differences.items()}
            else:
                touched.state[key] = [left[name], now[name]]
        return touched

    def _inverse(self, applied: _Applied, now: dict[str, JsonObject | None]) -> list[Edit]:
        """What was only read is written back as it is, so that the store refuses if it changes at the last moment."""
        restored = dict(now)
        for edit in applied["edits"]:
            before, after, current = edit["before"], edit["after"], now[_name(edit)]
            if before and after and current:  # Only the properties that the edit changed.
                before = current | {name: value for name, value in before.items() if value != after.get(name)}
            # What it held before is put back, even if its type has become stricter since.
            restored[_name(edit)] = before and validated(self._objects.type(edit["type"]), before, before)
        return [
            Edit(type=name.partition("/")[0], key=name.partition("/")[2], before=now[name], after=after)
            for name, after in restored.items()
        ]

    def _may_read(self, person: Person, type: str) -> bool:
        try:
            require_browse(person, self._objects.type(type))
        except Forbidden:
            return False
        return True


def _differences(then: JsonObject | None, now: JsonObject | None) -> JsonObject | None:
    """Each changed property's two values. None if the object has been created or deleted."""
    if then is None or now is None:
        return {} if then is now else None
    return {name: [value, now[name]] for name, value in then.items() if name in now and now[name] != value}
