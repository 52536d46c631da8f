"""Making a tool of a definition."""

from functools import lru_cache

from tabwire.core.tools.tool import Tool
from tabwire.schema import Schema


@lru_cache(maxsize=4096)
def same_tool(
    ref: str,
    name: str,
    title: str,
    description: str,
    schema: Schema,
    source: str,
    *,
    read_only: bool,
    approval: bool,
    timeout: float | None = None,
    version: int | None = None,
) -> Tool:
    """The same object for as long as nothing about it changes, as a toolset must give."""
    return Tool(
        ref,
        name,
        title,
        description,
        schema,
        source,
        read_only=read_only,
        approval=approval,
        timeout=timeout,
        version=version,
    )
