"""How much memory and disk this process may still use."""

import shutil
from pathlib import Path

import psutil

from tabwire.errors import ModelError
from tabwire.messages import phrase

# The limit's file, the usage's file, and the line of memory.stat with page cache, which is given back on demand.
_CGROUP_V2 = ("memory.max", "memory.current", "file")
_CGROUP_V1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_cache")


def size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def free_memory(root: Path = Path("/")) -> int:
    """The least of what the machine has free and what each enclosing control group still allows."""
    free = [psutil.virtual_memory().available]
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount = root / "sys/fs/cgroup" / controllers
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            free += _headroom(mount / level, *(_CGROUP_V1 if controllers else _CGROUP_V2))
    return min(free)


def _headroom(group: Path, limit: str, usage: str, cache: str) -> list[int]:
    try:
        stat = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        return [int((group / limit).read_text()) - int((group / usage).read_text()) + int(stat.get(cache, 0))]
    except (OSError, ValueError):  # The group is not visible from here, or its limit is "max".
        return []


def require_memory(needed: float) -> None:
    if (free := free_memory()) < needed:
        raise ModelError(phrase("embedded.needs_memory", needed=size(needed), free=size(free)))


def require_disk(needs: dict[Path, float]) -> None:
    """Folders on one disk share its space. They need not exist yet."""
    totals: dict[int, float] = {}
    for folder, needed in needs.items():
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        disk = existing.stat().st_dev
        totals[disk] = totals.get(disk, 0) + needed
        if (free := shutil.disk_usage(existing).free) < totals[disk]:
            raise ModelError(phrase("embedded.needs_disk", needed=size(totals[disk]), folder=folder, free=size(free)))
