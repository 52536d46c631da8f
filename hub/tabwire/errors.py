"""Every error that Tabwire raises on purpose. Each message names the cause, and the fix where there is one.

TabwireError
├── Invalid
│   └── SchemaError
├── Unauthenticated
├── Forbidden
├── NotFound
├── Conflict
├── Elsewhere
├── TooLarge
├── RateLimited
├── StorageError
└── ModelError
    ├── RequestRefused
    └── ContextOverflow
"""

from typing import Any

from tabwire.messages import Phrase, phrase


class TabwireError(Exception):
    """`code` is the kind of error, and `status` its HTTP status. `key` and `values` say which message it is.

    The hub raises each with a `phrase()`. One that an application's own code raises with plain text has no key.
    """

    code = "internal"
    status = 500

    @property
    def key(self) -> str | None:
        message = str(self)
        return message.key if isinstance(message, Phrase) else None

    @property
    def values(self) -> dict[str, Any]:
        message = str(self)
        return message.values if isinstance(message, Phrase) else {}

    def on_wire(self) -> dict[str, Any]:
        """As a socket's reply and an HTTP response carry it."""
        message = str(self)
        return {"code": self.code, "message": message} | (message.on_wire() if isinstance(message, Phrase) else {})

    def __reduce__(self) -> tuple[object, ...]:
        """Errors come back from worker processes by pickle, which would call a subclass's `__init__` wrongly."""
        return type(self).__new__, (type(self), *self.args), vars(self)


class Invalid(TabwireError):
    code = "invalid"
    status = 422


class SchemaError(Invalid):
    """A JSON Schema cannot be used."""


class Unauthenticated(TabwireError):
    code = "unauthenticated"
    status = 401


class Forbidden(TabwireError):
    code = "forbidden"
    status = 403


class NotFound(TabwireError):
    """Also raised for what exists but belongs to someone else, so that its existence stays private."""

    code = "not_found"
    status = 404


class Conflict(TabwireError):
    code = "conflict"
    status = 409


class Elsewhere(TabwireError):
    """Another node holds what was asked for. The request is passed on to it, so clients do not see this."""

    code = "elsewhere"
    status = 421
    header = "tabwire-node"

    def __init__(self, node: str) -> None:
        super().__init__(phrase("hub.elsewhere"))
        self.node = node


class TooLarge(TabwireError):
    code = "too_large"
    status = 413


class RateLimited(TabwireError):
    code = "rate_limited"
    status = 429


class StorageError(TabwireError):
    code = "storage"
    status = 507


class ModelError(TabwireError):
    """A model request failed. `transient` says that the same request may succeed in a moment."""

    code = "model"
    status = 502

    def __init__(self, message: str, *, transient: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.transient = transient
        self.retry_after = retry_after


class RequestRefused(ModelError):
    """The provider works, but will not answer this request."""


class ContextOverflow(ModelError):
    """The request is longer than the model can read."""
