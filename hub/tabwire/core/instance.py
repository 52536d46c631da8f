"""Where this hub runs."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Instance:
    data: Path
    url: str
    """Where people reach it, with no slash at the end."""
    port: int
    demo_url: str | None
    node: str
    """This process's id among the hub's nodes."""
    clustered: bool
    """Whether there may be other nodes."""
