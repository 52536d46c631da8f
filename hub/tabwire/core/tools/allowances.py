"""What a person has allowed to run with no card: one tool on one origin, as the card showed it."""

from typing import TypedDict

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.conversations.state import AllowOffer
from tabwire.core.pairing.tabs import App
from tabwire.core.tools.provenance import source_of
from tabwire.core.tools.tool import Tool
from tabwire.protocol.shapes import Allowance, Call
from tabwire.values import digest


class Allow(TypedDict):
    effect: str
    """It lapses if the tool is published again, or declared as another kind."""
    sources: list[str]
    """The other sources whose text may be in the conversation."""
    title: str
    target: str | None
    given_at: int


_ALLOWED = Fact[Allow | None]("allowed")
"""By `_key`. None once it has been withdrawn."""


def _key(tool: Tool, app: App | None) -> str:
    return f"{app.ref.origin if app else ''} {tool.ref}"


def _effect(tool: Tool) -> str:
    return f"{tool.version or 0} {'read' if tool.read_only else 'undoable' if tool.undoable else 'write'}"


def offer(conversation: Conversation, tool: Tool, app: App | None) -> AllowOffer:
    return AllowOffer(key=_key(tool, app), effect=_effect(tool))


def find(conversation: Conversation, tool: Tool, app: App | None) -> Allow | None:
    allow = _ALLOWED.get(conversation, _key(tool, app))
    return allow if allow and allow["effect"] == _effect(tool) else None


def give(conversation: Conversation, call: Call, offer: AllowOffer, sources: list[str]) -> None:
    earlier = _ALLOWED.get(conversation, offer["key"])
    kept = earlier["sources"] if earlier and earlier["effect"] == offer["effect"] else []
    allow = Allow(
        effect=offer["effect"],
        sources=sorted({*kept, *sources}),
        title=call.title,
        target=source_of(call),
        given_at=conversation.clock(),
    )
    _ALLOWED.set(conversation, allow, offer["key"])


def withdraw(conversation: Conversation, id: str) -> None:
    for key in [key for key in _ALLOWED.all(conversation) if digest(key) == id]:
        _ALLOWED.set(conversation, None, key)


def listed(conversation: Conversation) -> list[Allowance]:
    return [
        Allowance(
            id=digest(key),
            conversation=conversation.id,
            title=allow["title"],
            target=allow["target"],
            sources=allow["sources"],
            given_at=allow["given_at"],
        )
        for key, allow in _ALLOWED.all(conversation).items()
        if allow
    ]
