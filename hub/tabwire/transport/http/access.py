"""What a route asks for by its parameters' types: the hub, and the person behind the request."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from tabwire.core.auth.bearer import caller
from tabwire.core.hub import Hub
from tabwire.person import Person, Scope


async def _hub(request: Request) -> Hub:
    hub: Hub = request.app.state.hub
    return hub


TheHub = Annotated[Hub, Depends(_hub)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _person(request: Request, hub: TheHub, _: _Bearer) -> Person:
    """The last parameter puts the bearer scheme in the OpenAPI document."""
    return await caller(request.scope, hub.credentials)


Anyone = Annotated[Person, Depends(_person)]


def _with_scope(scope: Scope) -> Callable[[Person], Awaitable[Person]]:
    async def check(person: Anyone) -> Person:
        person.require(scope)
        return person

    return check


Author = Annotated[Person, Depends(_with_scope("author"))]
Admin = Annotated[Person, Depends(_with_scope("admin"))]
