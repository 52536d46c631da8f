"""The hub as a library, mounted in a Starlette or FastAPI application."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar, overload

from starlette.types import ASGIApp, Receive, Scope, Send

from tabwire.app.lifespan import started
from tabwire.app.settings import Settings
from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.sign_in import Authenticate
from tabwire.core.instance import Instance
from tabwire.features.flows.python import PythonFunctions
from tabwire.injection import Services

F = TypeVar("F", bound=Callable[..., Any])


class Tabwire:
    """An ASGI application. Mount it under any prefix, and enter its `lifespan` in the host's."""

    def __init__(
        self, *, authenticate: Authenticate | None = None, load: Sequence[str | Path] = (), **settings: Any
    ) -> None:
        """`settings` are those of docs/settings.md. What is not given comes from the variables and `tabwire.toml`."""
        self._settings = Settings.of(**settings)
        self._authenticate = authenticate
        self._load = list(map(Path, load))
        self._tools: list[tuple[Callable[..., Any], dict[str, Any]]] = []
        self._running: tuple[Services, ASGIApp] | None = None

    @overload
    def tool(self, function: F, /) -> F: ...

    @overload
    def tool(self, /, *, name: str | None = None, read_only: bool = False) -> Callable[[F], F]: ...

    def tool(
        self, function: F | None = None, /, *, name: str | None = None, read_only: bool = False
    ) -> F | Callable[[F], F]:
        """Register a function as the tool `python:<name>`. Its annotations and docstring describe it to the model."""

        def register(function: F) -> F:
            if self._running:
                raise RuntimeError("Register tools before the hub starts.")
            self._tools.append((function, {"name": name, "read_only": read_only}))
            return function

        return register(function) if function else register

    @asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        options = {"prepare": self._prepare, "files": self._load, "authenticate": self._authenticate}
        async with started(self._settings, mounted=True, **options) as self._running:  # type: ignore[arg-type]
            try:
                yield
            finally:
                self._running = None

    async def launch_link(self) -> str:
        """A one-use link that signs a browser in to the Studio as the owner."""
        services, _ = self._started()
        return f"{services.get(Instance).url}/#code={await services.get(Credentials).launch_code()}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._started()[1](scope, receive, send)

    def _started(self) -> tuple[Services, ASGIApp]:
        if self._running is None:
            raise RuntimeError("The hub has not started. Give the host application lifespan=hub.lifespan.")
        return self._running

    async def _prepare(self, functions: PythonFunctions) -> None:
        for function, options in self._tools:
            functions.register(function, **options)
