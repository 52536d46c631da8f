"""What an MCP client needs in order to reach this hub."""

import sys

from fastapi import APIRouter
from pydantic import BaseModel, Field

from tabwire.core.instance import Instance
from tabwire.transport.http.access import Admin, Use

router = APIRouter(tags=["MCP"])


class McpSetup(BaseModel):
    url: str
    command: list[str] | None = Field(description="Starts the stdio server. Given only on the hub's own machine.")


@router.get("/mcp")
async def get_mcp_setup(person: Admin, instance: Use[Instance]) -> McpSetup:
    # Absolute paths, since a desktop app does not have the shell's PATH.
    command = [sys.executable, "-m", "tabwire", "mcp", "--data", str(instance.data)]
    return McpSetup(url=f"{instance.url}/mcp", command=command if person.local else None)
