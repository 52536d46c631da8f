"""Tokens and one-use codes, and the person that a credential stands for."""

import hashlib
import re
import secrets
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from sqlalchemy import Connection, delete, insert, select

from tabwire.clock import Clock
from tabwire.core.auth.origins import Arrival
from tabwire.core.auth.sign_in import SignIn
from tabwire.documented import Documented
from tabwire.errors import NotFound, Unauthenticated
from tabwire.messages import phrase
from tabwire.person import EVERY_SCOPE, IN_A_BROWSER, OWNER, Person, Scope
from tabwire.signals import Signal
from tabwire.store.database import Database
from tabwire.store.tables.access import codes, tokens
from tabwire.values import Json, digest

TokenKind = Literal["owner", "token", "extension"]

DEFAULT_SCOPES: tuple[Scope, ...] = ("call", "chat")
_VISITOR = re.compile(r"twv_[\w-]{43}")
_OURS = re.compile(r"tw[otev]_")
_PRESENTED_FROM = {
    "owner": ("hub", "host", "program"),
    "extension": ("extension",),
    "token": ("program", "hub", "host", "site"),
}
_USERS_KEPT = 50_000
_LAUNCH_SECONDS = 24 * 3600
_READABLE = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"


class TokenInfo(Documented):
    id: str
    kind: TokenKind
    name: str
    scopes: list[Scope]
    bot: str | None
    created_at: int


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _normalized_code(code: str) -> str:
    return re.sub(r"[\s-]", "", code).upper()


def new_visitor() -> str:
    return f"twv_{secrets.token_urlsafe(32)}"


class Credentials:
    def __init__(self, database: Database, clock: Clock, sign_in: SignIn | None) -> None:
        self.sign_in = sign_in
        self._database = database
        self._clock = clock
        self.revoked: Signal[[str]] = Signal()
        """The token with this id was revoked."""
        self._live_tokens: set[str] = set()
        self._revoked: set[str] = set()
        """Remembered so that a database read which began before a revocation cannot make the token valid again."""
        self._signed_in: OrderedDict[tuple[str, str], Person] = OrderedDict()
        """The roles and claims of each signed-in user's latest token, by user and origin."""

    def present(self, person: Person) -> Person:
        """Refresh a person who was identified earlier from their current credential. Roles can be lost, not gained."""
        if person.credential and person.credential not in self._live_tokens:
            raise Unauthenticated(phrase("auth.token_revoked"))
        latest = self._signed_in.get((person.user, person.origin), person) if person.kind == "user" else person
        if latest is person:
            return person
        roles = [role for role in person.roles if role in latest.roles]
        return replace(latest, roles=roles, scopes=[scope for scope in person.scopes if scope in latest.scopes])

    def presented(self, person: Person) -> Person:
        """Record a credential that has just been verified, here or by another node."""
        if person.credential and person.credential not in self._revoked:
            self._live_tokens.add(person.credential)
        elif person.kind == "user":
            self._signed_in[person.user, person.origin] = person
            self._signed_in.move_to_end((person.user, person.origin))
            if len(self._signed_in) > _USERS_KEPT:
                self._signed_in.popitem(last=False)
        return person

    async def reload(self) -> None:
        """Notice the tokens that another process, such as `tabwire token revoke`, has made or revoked."""
        known = set(self._live_tokens)
        stored = {row["id"] for row in await self._database.rows(select(tokens.c.id))}
        self._live_tokens |= stored - known - self._revoked
        for id in known - stored:
            self._mark_revoked(id)

    async def identify(self, secret: str | None, arrival: Arrival, *, at_mcp: bool = False) -> Person:
        return self.presented(await self._identify(secret, arrival, at_mcp))

    async def _identify(self, secret: str | None, arrival: Arrival, at_mcp: bool) -> Person:
        if not secret:
            how = "Pass the signed-in user's" if arrival.kind == "site" else "Make one with `tabwire token create`"
            raise Unauthenticated(phrase("auth.token_needed", how=how))
        if arrival.visitors and _VISITOR.fullmatch(secret):
            # The origin is part of the identity, so that one site's secret is worth nothing on another.
            user = f"visitor:{digest([arrival.origin, secret])}"
            return Person("visitor", user, f"Visitor {user[-4:]}", arrival.origin, local=arrival.local)
        if self.sign_in and not _OURS.match(secret):
            return await self.sign_in.identify(secret, arrival, at_mcp=at_mcp)
        rows = await self._database.rows(select(tokens).where(tokens.c.hash == _hash(secret)))
        if not rows or arrival.kind not in _PRESENTED_FROM[rows[0]["kind"]]:
            raise Unauthenticated(phrase("auth.token_not_accepted"))
        token = TokenInfo(**dict(rows[0]))
        name = "Owner" if token.kind == "owner" else token.name
        person = Person(token.kind, OWNER, name, arrival.origin, token.scopes, local=arrival.local)
        return replace(person, credential=token.id, bot=token.bot)

    async def create(
        self, kind: TokenKind, name: str, scopes: Sequence[Scope] | None = None, bot: str | None = None
    ) -> tuple[TokenInfo, str]:
        """The token's record, and the secret, which is not kept."""
        scopes = scopes or {"owner": EVERY_SCOPE, "extension": IN_A_BROWSER, "token": DEFAULT_SCOPES}[kind]
        id, secret = secrets.token_hex(4), f"tw{kind[0]}_{secrets.token_urlsafe(32)}"
        token = TokenInfo(id=id, kind=kind, name=name, scopes=list(scopes), bot=bot, created_at=self._clock())
        await self._database.execute(insert(tokens).values(**token.model_dump(), hash=_hash(secret)))
        return token, secret

    async def all(self) -> list[TokenInfo]:
        rows = await self._database.rows(select(tokens).order_by(tokens.c.created_at))
        return [TokenInfo(**dict(row)) for row in rows]

    async def revoke(self, id: str) -> None:
        if not await self._database.execute(delete(tokens).where(tokens.c.id == id)):
            raise NotFound(phrase("auth.no_such_token", id=id))
        self._mark_revoked(id)

    async def revoke_tied_to(self, bot: str) -> None:
        revoke = delete(tokens).where(tokens.c.bot == bot).returning(tokens.c.id)
        for id in await self._database.transact(lambda connection: connection.scalars(revoke).all()):
            self._mark_revoked(id)

    async def issue_code(self, purpose: str, seconds: float, value: Json = None, length: int = 8) -> str:
        code, now = "".join(secrets.choice(_READABLE) for _ in range(length)), self._clock()

        def store(connection: Connection) -> None:
            connection.execute(delete(codes).where(codes.c.expires_at <= now))
            row = {"hash": _hash(code), "purpose": purpose, "value": [value], "expires_at": now + round(seconds * 1000)}
            connection.execute(insert(codes).values(row))

        await self._database.transact(store)
        return f"{code[:4]}-{code[4:]}" if length == 8 else code

    async def redeem_code(self, purpose: str, code: str) -> Json:
        """The value that the code was issued with."""
        live = (codes.c.purpose == purpose) & (codes.c.expires_at > self._clock())
        spend = delete(codes).where(live, codes.c.hash == _hash(_normalized_code(code))).returning(codes.c.value)
        found = await self._database.transact(lambda connection: connection.scalar(spend))
        if found is None:
            raise NotFound(phrase("auth.bad_code"))
        return found[0]

    async def launch_code(self) -> str:
        return await self.issue_code("launch", _LAUNCH_SECONDS, length=26)

    async def sign_in_owner(self, code: str) -> str:
        try:
            await self.redeem_code("launch", code)
        except NotFound:
            raise Unauthenticated(phrase("auth.bad_launch_link")) from None
        return (await self.create("owner", "A browser signed in by a launch link"))[1]

    def _mark_revoked(self, id: str) -> None:
        self._live_tokens.discard(id)
        self._revoked.add(id)
        self.revoked.emit(id)
