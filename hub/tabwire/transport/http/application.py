"""The FastAPI application behind `/api`."""

from collections.abc import Iterable

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from tabwire.core.definitions.base import Kinds
from tabwire.errors import Elsewhere, Invalid, TabwireError
from tabwire.injection import Services
from tabwire.messages import phrase
from tabwire.transport.http.routes import (
    activity,
    attachments,
    branches,
    conversations,
    definitions,
    extension,
    files,
    inspection,
    prompts,
    references,
    session,
    settings,
    sites,
    takeovers,
    tools,
)
from tabwire.values import refuse_inexact_body


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    """Every error is `{"code", "message", "key", "values"}`. A bad field adds `path`, and never its value."""
    extra: dict[str, object] = {}
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        extra["path"] = path = list(first["loc"][1:])
        message = str(first["msg"]).removeprefix("Value error, ")
        error = Invalid(
            phrase("input.invalid_field", path=".".join(map(str, path)), problem=message)
            if path
            else phrase("input.invalid", problem=message)
        )
    assert isinstance(error, TabwireError)
    headers = {Elsewhere.header: error.node} if isinstance(error, Elsewhere) else None
    return JSONResponse(error.on_wire() | extra, error.status, headers)


async def _exact_numbers(request: Request) -> None:
    """FastAPI rounds the numbers of a JSON body as it parses them."""
    if (
        request.scope["route"].body_field
        and "json" in request.headers.get("content-type", "json").partition(";")[0].lower()
    ):
        await refuse_inexact_body(await request.body())


def create_api(services: Services, kinds: Kinds, feature_routers: Iterable[APIRouter]) -> FastAPI:
    """The core's routes, followed by the features'."""
    api = FastAPI(
        title="Tabwire",
        version="1",
        dependencies=[Depends(_exact_numbers)],
        openapi_url=None,  # FastAPI's own pages load their scripts from another site.
        exception_handlers={TabwireError: _refuse, RequestValidationError: _refuse},
        generate_unique_id_function=lambda route: route.name,
    )
    api.state.services = services

    @api.get("/openapi.json", include_in_schema=False)
    def document(request: Request) -> JSONResponse:
        """Not async, so that the second which it first takes is spent on a thread."""
        return JSONResponse(api.openapi() | {"servers": [{"url": request.scope["root_path"]}]})

    for router in (
        activity.router,
        attachments.router,
        conversations.router,
        branches.router,
        definitions.create_router(kinds),
        extension.router,
        files.router,
        inspection.router,
        prompts.router,
        references.router,
        session.router,
        settings.router,
        sites.router,
        takeovers.router,
        tools.router,
        *feature_routers,
    ):
        api.include_router(router)
    return api
