"""The base of the HTTP endpoint and of the stdio bridge: an MCP server for both generations of the protocol."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from tabwire.features.mcp.fixed import INSTRUCTIONS
from tabwire.values import JsonObject

Context = ServerRequestContext[Any, Any]
Notify = Callable[[], Awaitable[None]]


class TabwireServer(Server[Any], ABC):
    def __init__(self) -> None:
        super().__init__(
            "tabwire",
            title="Tabwire",
            version=version("tabwire"),
            instructions=INSTRUCTIONS,
            get_tool_input_schema=lambda name: None,  # No tool mirrors its arguments in headers.
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=self._listen,
        )

    @abstractmethod
    async def tools(self, context: Context) -> list[JsonObject]: ...

    @abstractmethod
    async def answer(self, context: Context, name: str, arguments: JsonObject) -> JsonObject: ...

    @abstractmethod
    async def follow(self, context: Context, notify: Notify) -> None:
        """Call `notify` whenever the tools change, until cancelled."""

    def create_initialization_options(self, *arguments: Any, **options: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    async def _list_tools(self, context: Context, _: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": await self.tools(context)})

    async def _call_tool(self, context: Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        return types.CallToolResult.model_validate(await self.answer(context, call.name, call.arguments or {}))

    async def _listen(
        self, context: Context, wish: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        bus = InMemorySubscriptionBus()  # One for each stream, since each credential has its own tools.
        async with anyio.create_task_group() as group:
            group.start_soon(self.follow, context, lambda: bus.publish(ToolsListChanged()))
            ending = await ListenHandler(bus)(context, wish)
            group.cancel_scope.cancel()
        return ending
