"""What the toolsets of objects and flows share: cached tools, and failure reasons that are safe to show."""

from functools import lru_cache

from tabwire.core.runs.run import Run
from tabwire.core.tools.tool import Tool
from tabwire.schema import Schema


@lru_cache(maxsize=4096)
def cached_tool(
    ref: str,
    name: str,
    title: str,
    description: str,
    schema: Schema,
    source: str,
    *,
    read_only: bool,
    approval: bool,
    undoable: bool = False,
    timeout: float | None = None,
    version: int | None = None,
) -> Tool:
    """The same `Tool` object for the same fields. Callers cache by a tool's identity, so a toolset must reuse them."""
    return Tool(
        ref,
        name,
        title,
        description,
        schema,
        source,
        read_only=read_only,
        approval=approval,
        undoable=undoable,
        timeout=timeout,
        version=version,
    )


def record_public_reason(run: Run, path: str, reason: str) -> None:
    run.record(f"reason:{path}", reason)


def public_reason(run: Run, path: str) -> str | None:
    reason: str | None = run.journal.get(f"reason:{path}")
    return reason
