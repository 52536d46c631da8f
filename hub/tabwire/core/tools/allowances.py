"""What a person has allowed to run with no card: one tool on one origin, as the card showed it.

In a chat it lasts as long as the chat. A caller's conversation may never end, and may reach several people's tabs, so
there it holds for one person's tabs, and lapses one retention period after it was given.
"""

from typing import NotRequired, TypedDict

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.conversations.state import AllowOffer
from tabwire.core.pairing.tabs import App
from tabwire.core.tools.provenance import source_of
from tabwire.core.tools.tool import Tool
from tabwire.person import PROGRAM, Person
from tabwire.protocol.shapes import Allowance, Call
from tabwire.store.rows import Insert
from tabwire.store.tables.conversations import caller_allowances
from tabwire.values import digest, dumps


class Allow(TypedDict):
    effect: str
    """It lapses if the tool is published again, or declared as another kind."""
    sources: list[str]
    """The other sources whose text may be in the conversation."""
    title: str
    target: str | None
    given_at: int
    expires_at: NotRequired[int]


_ALLOWED = Fact[Allow | None]("allowed")
"""By `_key`. None once it has been withdrawn."""
_LISTED = Insert(caller_allowances, update=("expires_at", "shown"))


def _host(conversation: Conversation, app: App | None) -> str | None:
    """For a caller: the user in whose browser the call runs."""
    return app.tab.person.host or app.tab.person.user if app and conversation.header.kind == "caller" else None


def _key(conversation: Conversation, tool: Tool, app: App | None) -> str:
    key, host = f"{app.ref.origin if app else ''} {tool.ref}", _host(conversation, app)
    return f"{key}\n{host}" if host else key


def _effect(tool: Tool) -> str:
    return f"{tool.version or 0} {'read' if tool.read_only else 'undoable' if tool.undoable else 'write'}"


def offer(conversation: Conversation, tool: Tool, app: App | None) -> AllowOffer:
    return AllowOffer(key=_key(conversation, tool, app), effect=_effect(tool), host=_host(conversation, app))


def caller_name(asker: Person, offer: AllowOffer) -> str | None:
    """What the person reads for the caller that an Allow is given to. None in a chat."""
    if not offer["host"]:
        return None
    own_page = asker.user == offer["host"] and asker.origin != PROGRAM
    return asker.origin if own_page else asker.name


def find(conversation: Conversation, tool: Tool, app: App | None) -> Allow | None:
    allow = _ALLOWED.get(conversation, _key(conversation, tool, app))
    if allow is None or ("expires_at" in allow and allow["expires_at"] <= conversation.clock()):
        return None
    return allow if allow["effect"] == _effect(tool) else None


def give(conversation: Conversation, call: Call, offer: AllowOffer, sources: list[str]) -> None:
    key, now = offer["key"], conversation.clock()
    earlier = _ALLOWED.get(conversation, key)
    kept = earlier["sources"] if earlier and earlier["effect"] == offer["effect"] else []
    sources = sorted({*kept, *sources})
    allow = Allow(effect=offer["effect"], sources=sources, title=call.title, target=source_of(call), given_at=now)
    if host := offer["host"]:
        allow["expires_at"] = now + conversation.logs.retention(conversation.header)
        shown = _shown(conversation, key, allow, caller_name(conversation.state.runs[call.run].person, offer))
        conversation.attach((_LISTED, (conversation.id, shown.id, host, shown.expires_at, dumps(shown.on_wire()))))
    _ALLOWED.set(conversation, allow, key)


def withdraw(conversation: Conversation, id: str) -> None:
    for key in [key for key in _ALLOWED.all(conversation) if digest(key) == id]:
        _ALLOWED.set(conversation, None, key)
        if conversation.header.kind == "caller":
            conversation.attach((_LISTED, (conversation.id, id, "", 0, "{}")))  # The row is there, and now expired.


def listed(conversation: Conversation) -> list[Allowance]:
    return [_shown(conversation, key, allow) for key, allow in _ALLOWED.all(conversation).items() if allow]


def _shown(conversation: Conversation, key: str, allow: Allow, caller: str | None = None) -> Allowance:
    tool = key.partition("\n")[0].partition(" ")[2]
    about = {"id": digest(key), "conversation": conversation.id, "tool": tool, "caller": caller}
    return Allowance.model_validate({**allow, **about})
