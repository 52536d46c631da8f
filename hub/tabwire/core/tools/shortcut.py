"""Putting a call to the gate with no waiting. A call that cannot start at once takes the dispatcher's whole path."""

from tabwire.core.conversations.state import NEW_CALL
from tabwire.core.pairing.tabs import App
from tabwire.core.tools import gate
from tabwire.core.tools.permission import Permission
from tabwire.core.tools.prepared import PreparedCall, Preparer
from tabwire.core.tools.tool import Bound
from tabwire.protocol.shapes import Call
from tabwire.values import JsonObject

_NOT_STORED = Call.model_construct(id="", run="", batch="", tool="", name="", title="", status="queued")


class Shortcut:
    """It holds a permission, so it may be used only until its holder next awaits."""

    def __init__(self, preparer: Preparer, permission: Permission, bound: Bound, app: App) -> None:
        self._preparer = preparer
        self._permission = permission
        self._bound = bound
        self._app = app

    def pass_gate(self, given: JsonObject) -> tuple[PreparedCall, gate.Start] | None:
        """The call and its verdict, if the gate lets it start now."""
        prepared = self._preparer.prepare_at_once(self._bound, self._app, given, self._permission)
        verdict = prepared and gate.decide(prepared, self._permission, _NOT_STORED, NEW_CALL)
        return (prepared, verdict) if prepared and isinstance(verdict, gate.Start) else None
