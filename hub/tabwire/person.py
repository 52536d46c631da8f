"""The authenticated caller. The hub derives this from a credential, never from what a client claims to be."""

from dataclasses import dataclass, field
from typing import Literal

from tabwire.errors import Forbidden
from tabwire.messages import phrase
from tabwire.values import JsonObject, digest

OWNER = "owner"
EVERYONE = "everyone"
"""In a list of roles: anyone at all."""
VISITOR = "visitor:"
"""The prefix of a visitor's `user`."""
PROGRAM = "program"
"""The origin of a client that is not a web page."""
CHANNEL = "channel:"
"""The prefix of the origin of someone who writes through a channel."""

Scope = Literal["call", "chat", "approve", "author", "admin"]
EVERY_SCOPE: tuple[Scope, ...] = ("call", "chat", "approve", "author", "admin")
IN_A_BROWSER: tuple[Scope, ...] = ("call", "chat", "approve")
STUDIO_ROLES: dict[str, tuple[Scope, ...]] = {"tabwire:author": ("author",), "tabwire:admin": ("author", "admin")}
"""The scopes that a signed-in user's roles add. The prefix keeps a host's own "admin" role from opening the Studio."""


def user_id(tenant: str, sub: str) -> str:
    """The hub's id for a signed-in user."""
    return f"user:{digest([tenant, sub])}"


def sender_id(channel: str, sender: str, *, trial: bool = False) -> str:
    """The hub's id for someone who writes through a channel."""
    return f"{VISITOR}{digest([channel, trial, sender])}"


@dataclass(frozen=True, slots=True)
class Person:
    """Stored with each run that the person starts, so every field is JSON."""

    kind: Literal["owner", "visitor", "user", "token", "extension"]
    user: str
    """The id of the user, which owns their conversations."""
    name: str
    origin: str = PROGRAM
    scopes: tuple[Scope, ...] | list[Scope] = IN_A_BROWSER
    roles: tuple[str, ...] | list[str] = ()
    tenant: str = ""
    claims: JsonObject = field(default_factory=dict)
    local: bool = False
    """Connected from this machine to a local hub, with no proxy between."""
    credential: str | None = None
    """The id of the token, by which it can be revoked."""
    bot: str | None = None
    """The bot that the token is tied to."""
    anywhere: bool = False
    """True for a user on the hub's own page or in a program. They reach all their apps, regardless of `allow`."""
    until: int | None = None
    """When the token expires."""
    host: str | None = None
    """For a tab that connects through the extension: the user whose browser it is in."""
    time_zone: str | None = None
    """An IANA name. This and `languages` are the client's own word, so no permission may rest on them."""
    languages: tuple[str, ...] | list[str] = ()
    """The most wanted first."""

    @property
    def is_sender(self) -> bool:
        """Whether they write through a channel such as WhatsApp, and so have no browser."""
        return self.origin.startswith(CHANNEL)

    def has_role(self, role: str) -> bool:
        return self.kind == "owner" or role in self.roles

    def require(self, scope: Scope) -> None:
        if scope in self.scopes:
            return
        problem = phrase("auth.scope_missing", scope=scope)
        for role, scopes in STUDIO_ROLES.items():
            if scope in scopes and (plain := role.removeprefix("tabwire:")) in self.roles:
                raise Forbidden(phrase("auth.studio_role_renamed", problem=problem, plain=plain, role=role))
        raise Forbidden(problem)
