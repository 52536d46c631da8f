"""Dependency injection by parameter type. Only the wiring uses it: a service never looks up another."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast, get_type_hints

T = TypeVar("T")


class Services:
    """A hub's services: one of each type."""

    def __init__(self) -> None:
        self._by_type: dict[object, object] = {}

    def __iter__(self) -> Iterator[object]:
        return iter(self._by_type.values())

    def add(self, *services: object) -> None:
        self._by_type |= {type(service): service for service in services}

    def add_as(self, kind: object, service: object) -> None:
        """For a service that is asked for by another type than its own class, such as `Clock`."""
        self._by_type[kind] = service

    def get(self, kind: type[T]) -> T:
        if kind not in self._by_type:
            raise LookupError(f"No {kind} has been built yet. Name the feature that builds it in `needs`.")
        return cast(T, self._by_type[kind])

    def call(self, function: Callable[..., T], **given: Any) -> T:
        """Call a function, or construct a class, with a service for each parameter that is not `given`."""
        hints = get_type_hints(function.__init__ if isinstance(function, type) else function)  # type: ignore[misc]
        wanted = {name: kind for name, kind in hints.items() if name != "return" and name not in given}
        return function(**{name: self.get(kind) for name, kind in wanted.items()}, **given)
