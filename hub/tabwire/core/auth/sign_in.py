"""Users of a host product: a JWT that its backend signed, or its own Python callback, says who they are."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from pydantic import ConfigDict, SecretStr, model_validator

from tabwire.clock import Clock
from tabwire.core.auth.origins import Arrival
from tabwire.core.auth.signing_keys import SigningKeys
from tabwire.documented import Documented
from tabwire.errors import Invalid, Unauthenticated
from tabwire.messages import phrase
from tabwire.net import Http
from tabwire.person import IN_A_BROWSER, STUDIO_ROLES, Person, user_id
from tabwire.values import Json, checked

logger = logging.getLogger(__name__)

_SHORTEST_SECRET = 32
_LONGEST_LIFE_SECONDS = 24 * 3600
_CALLBACK_LIFE_SECONDS = 300
_SKEW_SECONDS = 30
_SPACED_CLAIMS = ("scope", "scp")  # OAuth separates these by spaces. In any other claim, a space is part of a name.
_ABOUT_THE_TOKEN = frozenset({"exp", "iat", "nbf", "jti"})


@dataclass(frozen=True)
class User:
    """What a host's `authenticate` callback returns."""

    id: str
    name: str = ""
    tenant: str = ""
    roles: Sequence[str] = ()
    claims: Mapping[str, Json] = field(default_factory=dict)
    """What a binding's parameters may be overridden from, besides `sub` (the id) and `tenant`."""


Authenticate = Callable[[str], Awaitable[User | None] | User | None]


class JwtSettings(Documented):
    model_config = ConfigDict(extra="forbid")

    secret: SecretStr | None = None
    jwks_url: str | None = None
    issuer: str | None = None
    audience: str = "tabwire"
    """Empty for a provider whose tokens have no `aud`. Then `issuer` and `require` must tie them to this hub."""
    require: dict[str, bool | str | list[str]] = {}
    """Claims, by name or dotted path, that every token must have, each with its value or a list of those allowed."""
    name_claim: str = "name"
    tenant_claim: str | None = None
    """A claim's name or dotted path, which every token must then have. Unset, the claim `tenant` is read if present."""
    roles_claim: str = "roles"
    """A claim's name or dotted path. A token without it has no roles."""
    mcp_audience: str | None = None
    """The audience of the tokens that MCP clients get from the issuer. By default, the address of `/mcp`."""
    mcp_require: dict[str, bool | str | list[str]] | None = None
    """In place of `require`, for the tokens of MCP clients, which are not the client that `require` may name."""
    mcp_scopes: str = ""
    """The scopes that MCP clients should ask the issuer for, separated by spaces."""

    @model_validator(mode="after")
    def _one_kind_of_key(self) -> Self:
        if (self.secret is None) == (self.jwks_url is None):
            raise ValueError("give either secret or jwks_url")
        if self.secret and len(self.secret.get_secret_value()) < _SHORTEST_SECRET:
            raise ValueError(f"the secret needs at least {_SHORTEST_SECRET} characters")
        if not (self.audience or (self.issuer and self.require)):
            raise ValueError("with no audience, give issuer and require, so that another service's tokens are refused")
        return self


@dataclass(frozen=True)
class McpResource:
    """`/mcp`, as a resource for which an OAuth issuer makes tokens."""

    url: str
    issuer: str
    audience: str
    scopes: list[str]


def _mcp_resource(jwt: JwtSettings, hub_url: str) -> McpResource | None:
    """With no audience, `require` names the pages' own client, so MCP clients need terms of their own."""
    has_terms = jwt.audience or jwt.mcp_require is not None
    if not (has_terms and jwt.issuer and jwt.issuer.startswith(("https://", "http://"))):
        return None
    url = f"{hub_url}/mcp"
    if (audience := jwt.mcp_audience or url) == jwt.audience:
        raise Invalid(phrase("auth.audiences_alike", audience=audience))
    return McpResource(url, jwt.issuer, audience, jwt.mcp_scopes.split())


class SignIn:
    def __init__(
        self, jwt: JwtSettings | None, callback: Authenticate | None, http: Http, clock: Clock, hub_url: str | None
    ) -> None:
        """`hub_url` is None for a mounted hub that was not told where it is."""
        self.mcp = _mcp_resource(jwt, hub_url) if jwt and hub_url and not callback else None
        self._jwt = jwt
        self._callback = callback
        self._clock = clock
        self._keys = SigningKeys(jwt.jwks_url or "" if jwt else "", http, clock)

    async def identify(self, token: str, arrival: Arrival, *, at_mcp: bool = False) -> Person:
        if self._callback:
            user, until = await self._ask(self._callback, token), self._clock() + _CALLBACK_LIFE_SECONDS * 1000
        else:
            assert self._jwt
            user, until = await self._verify(self._jwt, token, arrival, at_mcp)
        scopes = {*IN_A_BROWSER, *(scope for role in user.roles for scope in STUDIO_ROLES.get(role, ()))}
        try:
            claims = checked([user.name, list(user.roles), {"sub": user.id, "tenant": user.tenant, **user.claims}])[2]
        except Invalid as error:
            raise Unauthenticated(phrase("auth.bad_claims", error=error)) from None
        if "\0" in user.id + user.name + user.tenant or not user.id:
            raise Unauthenticated(phrase("auth.bad_user"))
        return Person(
            "user",
            user_id(user.tenant, user.id),
            user.name or user.id,
            arrival.origin,
            sorted(scopes),
            list(user.roles),
            user.tenant,
            claims,
            anywhere=arrival.kind in ("hub", "program"),
            until=until,
        )

    async def _ask(self, callback: Authenticate, token: str) -> User:
        try:
            # A plain function may block, so it gets a thread. An async one only returns its coroutine there.
            found = await asyncio.to_thread(callback, token)
            user = await found if inspect.isawaitable(found) else found
        except Exception as error:
            logger.error(
                "The authenticate callback raised %s.", type(error).__name__
            )  # The error's text may contain the token.
            user = None
        if user is None:
            raise Unauthenticated(phrase("auth.host_refused_token"))
        return user

    async def _verify(self, settings: JwtSettings, token: str, arrival: Arrival, at_mcp: bool) -> tuple[User, int]:
        import jwt

        for_mcp = [self.mcp.audience] if self.mcp else []
        try:
            key = settings.secret.get_secret_value() if settings.secret else await self._keys.key_of(token)
            claims = jwt.decode(
                token,
                key,
                algorithms=["HS256", "HS384", "HS512"] if isinstance(key, str) else [key.algorithm_name],
                issuer=settings.issuer,
                audience=[settings.audience, *for_mcp],
                leeway=_SKEW_SECONDS,
                options={"require": ["exp", "sub"], "verify_exp": False, "verify_aud": bool(settings.audience)},
            )
            until = round(float(claims["exp"]) * 1000)
        except (jwt.PyJWTError, TypeError, ValueError, OverflowError) as error:
            raise Unauthenticated(phrase("auth.token_invalid", error=error)) from None
        of_mcp_client = any(each in for_mcp for each in _as_list(claims.get("aud"), spaced=False))
        if of_mcp_client and not at_mcp:  # Anywhere else, it could use its token to approve its own calls.
            raise Unauthenticated(phrase("auth.token_only_for_mcp"))
        if until <= self._clock():
            raise Unauthenticated(phrase("auth.token_expired"))
        if until > self._clock() + (_LONGEST_LIFE_SECONDS + _SKEW_SECONDS) * 1000:
            raise Unauthenticated(phrase("auth.token_lasts_too_long"))
        if "origin" in claims and arrival.origin not in _as_list(claims["origin"], spaced=True):
            raise Unauthenticated(phrase("auth.token_for_other_origin", origin=arrival.origin))
        required = settings.mcp_require if of_mcp_client and settings.mcp_require is not None else settings.require
        for path, allowed in required.items():
            if not _has(claims, path, allowed):
                raise Unauthenticated(phrase("auth.required_claim", claim=path))
        tenant = _claim_at(claims, settings.tenant_claim or "tenant")
        if settings.tenant_claim and tenant in (None, "", [], {}):
            raise Unauthenticated(phrase("auth.no_tenant_claim", tenant_claim=settings.tenant_claim))
        roles = _as_list(_claim_at(claims, settings.roles_claim), spaced=settings.roles_claim in _SPACED_CLAIMS)
        own = {name: value for name, value in claims.items() if name not in _ABOUT_THE_TOKEN}
        name = str(_claim_at(claims, settings.name_claim) or "")
        return User(claims["sub"], name, "" if tenant is None else str(tenant), roles, own), until


def _has(claims: Json, path: str, allowed: bool | str | list[str]) -> bool:
    found = _claim_at(claims, path)
    if isinstance(allowed, bool):
        return found is allowed
    return not set(_as_list(found, spaced=path in _SPACED_CLAIMS)).isdisjoint(_as_list(allowed, spaced=False))


def _claim_at(claims: Json, path: str) -> Json:
    """The value at a dotted path, or None. A name may itself hold dots, as a URL does, so longer names go first."""
    if not isinstance(claims, dict):
        return None
    if path in claims:
        return claims[path]
    for name in sorted((name for name in claims if path.startswith(f"{name}.")), key=len, reverse=True):
        if (found := _claim_at(claims[name], path[len(name) + 1 :])) is not None:
            return found
    return None


def _as_list(claim: Json, *, spaced: bool) -> list[str]:
    if isinstance(claim, str):
        return claim.split() if spaced else [claim]
    return list(map(str, claim)) if isinstance(claim, list) else []
