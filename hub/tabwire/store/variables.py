"""Keeping replaced variable values out of the copy of a log that is in memory. The stored log keeps them."""

from collections.abc import Iterable

from tabwire.values import JsonObject, size_of

_LARGE_BYTES = 4096


class ReplacedValues:
    """A client reduces `variables` events by overwriting, so the log means the same without a replaced value."""

    def __init__(self, events: Iterable[JsonObject] = ()) -> None:
        self._large: dict[str, JsonObject] = {}
        """The event that holds each variable's present value, if that is large."""
        self.drop(events)

    def drop(self, events: Iterable[JsonObject]) -> None:
        """Read the log's next events, and take the large values that they replace out of the earlier ones."""
        for event in events:
            if event["type"] == "variables":
                for name, value in event["values"].items():
                    if earlier := self._large.pop(name, None):
                        earlier["values"] = {key: kept for key, kept in earlier["values"].items() if key != name}
                    if size_of(value) >= _LARGE_BYTES:
                        self._large[name] = event
