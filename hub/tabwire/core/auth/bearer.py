"""The person behind an HTTP request's bearer token."""

import time

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import Scope

from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import ARRIVAL
from tabwire.errors import TabwireError, Unauthenticated
from tabwire.locales import accepted_languages, check_time_zone, with_locale
from tabwire.person import Person

REFUSED = "tabwire.refused"
"""In the scope of a request to `/mcp` whose token was not accepted: the error."""
ON_CALLER = "tabwire.on_caller"
"""In the scope of a request that a node answers: a function that is awaited with the person, once they are known."""
_IDENTIFIED = "tabwire.identified"
_FRESH_SECONDS = 0.1


def is_mcp(scope: Scope) -> bool:
    return bool(scope["path"].removeprefix(scope.get("root_path", "")) == "/mcp")


async def caller(scope: Scope, credentials: Credentials) -> Person:
    """Called before a body is read and again afterwards, since the token may be revoked during a slow upload."""
    person: Person | None
    person, until = scope.get(_IDENTIFIED, (None, 0))
    if person is None or time.monotonic() > until:
        headers = Headers(scope=scope)
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        token = secret.strip() if scheme.lower() == "bearer" else None
        person = await credentials.identify(token, scope[ARRIVAL], at_mcp=is_mcp(scope))
        check_time_zone(zone := headers.get("time-zone"))
        person = with_locale(person, zone, accepted_languages(headers.get("accept-language", "")))
        scope[_IDENTIFIED] = person, time.monotonic() + _FRESH_SECONDS
    if ON_CALLER in scope:
        await scope[ON_CALLER](person)
    return person


def refusal(error: TabwireError) -> JSONResponse:
    headers = {"www-authenticate": 'Bearer realm="Tabwire"'} if isinstance(error, Unauthenticated) else None
    return JSONResponse(error.on_wire(), error.status, headers)
