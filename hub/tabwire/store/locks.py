"""The locks that a transaction takes on what it reads and then changes, so that it is right beside other nodes.

A single statement needs none, and nor does a transaction that begins by locking the one row that it is about.
"""

import hashlib
from typing import NamedTuple

from tabwire.values import dumps


class Lock(NamedTuple):
    key: int
    """As PostgreSQL's advisory locks take it. Two resources with the same key only wait for each other."""
    shared: bool = False


def lock_on(*resource: str, shared: bool = False) -> Lock:
    return Lock(int.from_bytes(hashlib.sha256(dumps(resource).encode()).digest()[:7]), shared)


SCHEMA = lock_on("schema")
CHANGING_DEFINITIONS = lock_on("definitions")
"""One lock for all of them, since a change may take in many definitions and the data that is kept under them."""
USING_DEFINITIONS = lock_on("definitions", shared=True)
