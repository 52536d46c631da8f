"""The FastAPI application behind `/api`."""

import importlib
import pkgutil
from collections.abc import Iterable

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from tabwire.errors import Elsewhere, Invalid, TabwireError
from tabwire.injection import Services
from tabwire.transport.http import routes
from tabwire.values import refuse_inexact_body


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    """Every error is `{"code", "message", "key", "values"}`. A bad field adds `path`, and never its value."""
    extra: dict[str, object] = {}
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        extra["path"] = path = list(first["loc"][1:])
        message = str(first["msg"]).removeprefix("Value error, ")
        error = Invalid(f"{'.'.join(map(str, path))}: {message}" if path else message)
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


def create_api(services: Services, more: Iterable[APIRouter]) -> FastAPI:
    """The core's routes, and `more`."""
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

    for module in pkgutil.iter_modules(routes.__path__):
        api.include_router(importlib.import_module(f"{routes.__name__}.{module.name}").router)
    for router in more:
        api.include_router(router)
    return api
