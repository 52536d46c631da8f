"""Who is acting. The hub works this out from a credential, never from what a client says of itself."""

from dataclasses import dataclass, field
from typing import Literal

from tabwire.errors import Forbidden
from tabwire.values import JsonObject

OWNER = "owner"
EVERYONE = "everyone"
"""In a list of roles: anyone at all."""
VISITOR = "visitor:"
"""How the `user` of a visitor begins."""
PROGRAM = "program"
"""The origin of a client that is no web page."""
CHANNEL = "channel:"
"""How the origin of a channel's sender begins."""

Scope = Literal["call", "chat", "approve", "author", "admin"]
EVERY_SCOPE: tuple[Scope, ...] = ("call", "chat", "approve", "author", "admin")
IN_A_BROWSER: tuple[Scope, ...] = ("call", "chat", "approve")
STUDIO_ROLES: dict[str, tuple[Scope, ...]] = {"tabwire:author": ("author",), "tabwire:admin": ("author", "admin")}
"""The scopes that a signed-in user's roles add. The prefix keeps a host's own "admin" role from opening the Studio."""


@dataclass(frozen=True, slots=True)
class Person:
    """Stored with each run that the person starts, so every field is JSON."""

    kind: Literal["owner", "visitor", "user", "token", "extension"]
    user: str
    """Whose conversations these are."""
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
    """A user on the hub's own page or in a program, who reaches all their apps whatever those `allow`."""
    until: int | None = None
    """When the token expires."""
    host: str | None = None
    """For a tab that an extension speaks for: the user whose browser it is in."""

    @property
    def is_sender(self) -> bool:
        """They write through a channel, and so have no browser."""
        return self.origin.startswith(CHANNEL)

    def has_role(self, role: str) -> bool:
        return self.kind == "owner" or role in self.roles

    def require(self, scope: Scope) -> None:
        if scope in self.scopes:
            return
        problem = f'This credential lacks the "{scope}" scope.'
        for role, scopes in STUDIO_ROLES.items():
            if scope in scopes and (plain := role.removeprefix("tabwire:")) in self.roles:
                raise Forbidden(
                    f'{problem} Since 0.2.0 the role "{plain}" does not open the Studio: '
                    f'put "{role}" in the tokens of your own staff (see CHANGELOG.md).'
                )
        raise Forbidden(problem)
