"""What a reader may see of the calls that a function makes, and of those that staff make in someone else's chat."""

from tabwire.core.conversations.state import State
from tabwire.person import Person
from tabwire.protocol.shapes import Approval, Ask, Call
from tabwire.values import Json, JsonObject, digest


def staff_mark(call: str, person: Person) -> str:
    """For a call's `staff`. The hub can tell from it who ran the call, and a client cannot."""
    return digest([call, person.user])


def visible_call(call: Call, reader: Person) -> Call:
    """The call without what the reader may not see. A card that is theirs to decide on is whole."""
    if not (call.private or call.staff) or "author" in reader.scopes:
        return call
    card, decides = call.interrupt, "approve" in reader.scopes
    if call.staff and call.staff != staff_mark(call.id, reader):
        if decides and isinstance(card, Approval) and card.role and reader.has_role(card.role):
            return call
        card = None
    elif not call.private:
        return call
    elif isinstance(card, Approval):
        if decides and (card.role is None or reader.has_role(card.role)):
            return call
        card = Approval(id=card.id, input={}, role=card.role)
    elif decides and call.app and (call.started_at or isinstance(card, Ask)):
        return call  # Their own page is given the arguments, and gives the result.
    emptied: JsonObject = {"arguments": {}, "handles": {}, "result": None, "result_handle": None, "message": None}
    return call.model_copy(update=emptied | {"applied": None, "rule": None, "interrupt": card, "withheld": True})


def visible_events(events: list[Json], reader: Person) -> list[Json]:
    """For events as they go on the wire."""
    if "author" in reader.scopes or not any(map(_is_private, events)):
        return events
    return [
        event | {"call": visible_call(Call(**event["call"]), reader).on_wire()} if _is_private(event) else event
        for event in events
    ]


def may_read_handle(state: State, handle: str, reader: Person) -> bool:
    """For a handle of the reader's own conversation, or a pointer into one."""

    def has(call: Call) -> bool:
        return any(f"{handle}/".startswith(f"{each}/") for each in call.handles)

    holders = [call for call in state.calls.values() if has(call)]
    return not holders or any(has(visible_call(call, reader)) for call in holders)


def _is_private(event: Json) -> bool:
    return event["type"] == "call" and bool(event["call"].get("private") or event["call"].get("staff"))
