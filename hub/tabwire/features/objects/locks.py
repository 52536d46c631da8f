"""What a transaction locks before it checks and changes objects."""

from collections.abc import Iterable

from tabwire.store.locks import USING_DEFINITIONS, Lock, lock_on


def locks_on_objects(tenant: str, types: Iterable[str]) -> list[Lock]:
    """A tenant's objects of these types are the transaction's alone, and no type is converted meanwhile."""
    return [USING_DEFINITIONS, *(lock_on("objects", tenant, name) for name in set(types))]
