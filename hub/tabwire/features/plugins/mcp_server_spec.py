"""An outside MCP server, reached over streamable HTTP. A definition cannot name a program to start."""

from typing import Literal, Self

from pydantic import Field

from tabwire.core.definitions.base import Definition, Spec
from tabwire.features.plugins.endpoint_spec import Address, Credential
from tabwire.values import JsonObject

MOST_TOOLS = 1_000


class McpTool(Spec):
    name: str = Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")
    title: str = Field("", max_length=500)
    description: str = Field("", max_length=20_000)
    input: JsonObject = {}


class McpServer(Definition):
    renamable = True
    parts = {"tool": "tools"}

    kind: Literal["mcp_server"] = "mcp_server"
    url: Address = ""
    credentials: list[Credential] = Field([], max_length=5)
    timeout: float = Field(60, gt=0, le=600)
    """Seconds for one call."""
    tools: list[McpTool] = Field([], max_length=MOST_TOOLS)
    """As the server listed them at the last refresh. Models are shown these, whatever it lists now."""

    def renamed_parts(self, before: Self) -> dict[tuple[str, str], str]:
        """None. The server names its tools, and must not be able to move a binding's terms to another."""
        return {}

    def parameters_of(self, member: str) -> JsonObject | None:
        properties = next((each.input.get("properties") for each in self.tools if each.name == member), None)
        return properties if isinstance(properties, dict) else None
