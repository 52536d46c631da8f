"""Typed values that a conversation keeps beyond the run that set them. Each module declares the facts that it owns."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.records import FactSet
from tabwire.errors import Conflict
from tabwire.messages import phrase
from tabwire.values import Json, digest

T = TypeVar("T")

_TRANSIENT: set[str] = set()


class Fact(Generic[T]):
    """One JSON value of a conversation, or one for each `key`. The name is stored, so it must never change."""

    def __init__(self, name: str, *, transient: bool = False) -> None:
        """A `transient` fact is about single calls. A caller's conversation, which may never end, drops those."""
        self._name = name
        if transient:
            _TRANSIENT.add(name)

    def get(self, conversation: Conversation, key: str = "") -> T | None:
        return self.all(conversation).get(key)

    def all(self, conversation: Conversation) -> Mapping[str, T]:
        return conversation.state.facts.get(self._name, {})

    def set(self, conversation: Conversation, value: T, key: str = "") -> None:
        if self.get(conversation, key) != value:
            conversation.record(FactSet(f"{self._name}:{key}" if key else self._name, value))


def drop_transient(conversation: Conversation) -> None:
    for name in _TRANSIENT:
        conversation.state.facts.pop(name, None)


INCARNATION = Fact[str]("life")
"""Tells apart conversations that have had one id in turn, as a channel's sender's do after each expiry."""

_REQUESTS = Fact[str]("request")


def key_reused() -> Conflict:
    return Conflict(phrase("call.id_reused"))


def use_idempotency_key(conversation: Conversation, key: str, request: Json) -> None:
    """Tie the key to this request, or refuse the request if the key was first used for another."""
    fingerprint = digest(request)
    if _REQUESTS.get(conversation, key) not in (None, fingerprint):
        raise key_reused()
    _REQUESTS.set(conversation, fingerprint, key)
