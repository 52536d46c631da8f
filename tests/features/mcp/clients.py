"""The official MCP client, for tests that are not async."""

import sys
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.hubs import PATIENCE

GENERATIONS = ["auto", "legacy"]


@asynccontextmanager
async def _http(url, token, headers):
    headers = {"authorization": f"Bearer {token}", **headers}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=PATIENCE, verify=False) as http,
        streamable_http_client(f"{url}/mcp", http_client=http) as streams,
    ):
        yield streams


class Agent:
    def __init__(self, portal, client, notices):
        self._portal, self.client, self.notices = portal, client, notices
        self.begun = []

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def begin(self, tool, /, **arguments):
        """A future of the result. Cancelling it cancels the request."""
        self.begun.append(self._portal.start_task_soon(self.client.call_tool, tool, arguments))
        return self.begun[-1]

    def raw(self, tool, /, **arguments):
        return self.begin(tool, **arguments).result(PATIENCE)

    def call(self, tool, /, **arguments):
        """The structured result or, if there is none, the text."""
        result = self.raw(tool, **arguments)
        return result.structured_content or result.content[0].text

    def follow(self):
        """Have changes of the tools arrive in `notices`, as they do unasked in the older protocol."""

        async def listen(task_status):
            async with self.client.listen(tools_list_changed=True) as changes:
                task_status.started()
                async for change in changes:
                    self.notices.append(change)

        if self.client.protocol_version > "2026":
            self.begun.append(self._portal.start_task(listen)[0])


@contextmanager
def connected(server, mode):
    notices = []

    async def hear(message):
        notices.append(message)

    client = partial(Client, server, mode=mode, message_handler=hear)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client()) as connected:
        agent = Agent(portal, connected, notices)
        try:
            yield agent
        finally:
            for task in agent.begun:  # Or a test that fails would wait for them.
                task.cancel()


def over_http(hub, token, mode="auto", **headers):
    return connected(_http(hub.url, token, headers), mode)


def over_stdio(args, command=sys.executable, mode="auto", env=None):
    return connected(StdioServerParameters(command=command, args=list(map(str, args)), env=env), mode)
