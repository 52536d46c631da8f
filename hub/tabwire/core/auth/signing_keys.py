"""The public keys that a host signs its tokens with, from its JWKS URL."""

import asyncio
import logging
from contextlib import suppress
from typing import TYPE_CHECKING

from tabwire.clock import Clock
from tabwire.errors import Invalid, TabwireError, Unauthenticated
from tabwire.messages import phrase
from tabwire.net import Http
from tabwire.values import JsonObject

if TYPE_CHECKING:
    from jwt import PyJWK

logger = logging.getLogger(__name__)

_FRESH = 300_000
_PAUSE = 5_000
"""The least time between fetches, so that made-up key ids cannot make the hub flood the host's server."""
_RSA = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512")


class Unverifiable(TabwireError):
    """The keys could not be fetched, so the token may still be valid. A page retries after this error."""

    code = "unavailable"
    status = 503


class SigningKeys:
    def __init__(self, url: str, http: Http, clock: Clock) -> None:
        self._url = url
        self._http = http
        self._clock = clock
        self._keys: list[PyJWK] = []
        self._asked_at = 0
        self._current = False
        self._fetching = asyncio.Lock()

    async def key_of(self, token: str) -> "PyJWK":
        import jwt

        header = jwt.get_unverified_header(token)

        def find() -> "PyJWK | None":
            fitting = (key for key in self._keys if key.algorithm_name == header.get("alg"))
            return next((key for key in fitting if header.get("kid") in (None, key.key_id)), None)

        if not (find() and self._fetching.locked()):  # A token with a known key does not wait for a slow fetch.
            async with self._fetching:
                if self._clock() - self._asked_at > (_FRESH if find() else _PAUSE):
                    await self._fetch()
        if key := find():
            return key
        if not self._current:
            raise Unverifiable(phrase("auth.jwks_unreadable"))
        raise Unauthenticated(phrase("auth.jwks_unknown_key"))

    async def _fetch(self) -> None:
        try:
            reply = await self._http.request("GET", self._url, public_only=False, seconds=5)
            if not reply.ok:
                raise Invalid(phrase("auth.jwks_status", status=reply.status))
            self._keys, self._current = [key for listed in reply.json()["keys"] for key in _usable(listed)], True
        except (TabwireError, LookupError, TypeError, AttributeError) as error:
            self._current = False
            logger.error("The keys at the JWKS URL could not be read: %s", error)
        finally:
            self._asked_at = self._clock()


def _usable(listed: JsonObject) -> list["PyJWK"]:
    """The key, once for each algorithm that it may sign with. `alg` is optional, and an RSA key serves several."""
    import jwt

    if listed.get("use", "sig") == "sig" and listed.get("kty") != "oct":
        algorithms = _RSA if listed.get("kty") == "RSA" and "alg" not in listed else [None]
        with suppress(jwt.PyJWTError, ValueError):
            return [jwt.PyJWK(listed, algorithm) for algorithm in algorithms]
    return []
