"""What a route asks for by its parameters' types: the services that it uses, and the person behind the request."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from tabwire.core.auth.bearer import caller
from tabwire.core.auth.credentials import Credentials
from tabwire.person import Person, Scope

T = TypeVar("T")

if TYPE_CHECKING:
    Use = Annotated[T, "the hub's service of this type"]
else:

    class Use:
        """`chats: Use[Chats]` gives a route the hub's service of that type."""

        def __class_getitem__(cls, kind):
            async def service(request: Request):
                return request.app.state.services.get(kind)

            return Annotated[kind, Depends(service)]


_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _person(request: Request, credentials: Use[Credentials], _: _Bearer) -> Person:
    """The last parameter puts the bearer scheme in the OpenAPI document."""
    return await caller(request.scope, credentials)


Anyone = Annotated[Person, Depends(_person)]


def _with_scope(scope: Scope) -> Callable[[Person], Awaitable[Person]]:
    async def check(person: Anyone) -> Person:
        person.require(scope)
        return person

    return check


Author = Annotated[Person, Depends(_with_scope("author"))]
Admin = Annotated[Person, Depends(_with_scope("admin"))]
