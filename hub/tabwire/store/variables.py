"""Saving memory by dropping overwritten variable values from a loaded event log. The stored log keeps them."""

from collections.abc import Iterable

from tabwire.values import JsonObject, size_of

_LARGE_BYTES = 4096


class ReplacedValues:
    """Each `variables` event overwrites earlier values, so replaying the log gives the same state without them."""

    def __init__(self, events: Iterable[JsonObject] = ()) -> None:
        self._large: dict[str, JsonObject] = {}
        """The event that holds each variable's present value, if that is large."""
        self.drop(events)

    def drop(self, events: Iterable[JsonObject]) -> None:
        """Process new events, removing from earlier events the large values that these overwrite."""
        for event in events:
            if event["type"] == "variables":
                for name, value in event["values"].items():
                    if earlier := self._large.pop(name, None):
                        earlier["values"] = {key: kept for key, kept in earlier["values"].items() if key != name}
                    if size_of(value) >= _LARGE_BYTES:
                        self._large[name] = event
