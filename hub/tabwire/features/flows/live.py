"""A run keeps the blocks that it began with, but not their permissions: the current versions must allow it too."""

from collections.abc import Iterable

from tabwire.core.definitions.base import Definition
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.library import Library
from tabwire.errors import Forbidden
from tabwire.features.flows.access import may_run
from tabwire.features.flows.call_graph import binding_of, with_default_approval
from tabwire.features.flows.chains import as_function
from tabwire.features.flows.context import Flow
from tabwire.features.flows.function_spec import ApplyAction, Execute, Runnable, UseLlm, every_block
from tabwire.features.objects.access import may_use
from tabwire.features.objects.spec import Action
from tabwire.features.objects.typecheck import Checker
from tabwire.messages import phrase
from tabwire.person import Person

_Uses = dict[str, list[tuple[str, Binding]]]
"""By tool: the name and the binding of each block that calls it."""


class LiveDefinitions:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._known: dict[str, tuple[Runnable, _Uses]] = {}

    def require(self, person: Person, flows: Iterable[Flow], staged: Iterable[str]) -> None:
        """Raise unless the person may still run these flows, and the tools whose edits are `staged`."""
        for flow in (*flows, *map(Flow, staged)):
            definition, (kind, _, name) = self._now(flow), flow.ref.partition(":")
            if not isinstance(definition, Runnable | Action):
                raise Forbidden(phrase("flows.deleted_since_start", kind=kind, name=name))
            if isinstance(definition, Action):
                allowed = may_use(person, definition)
            else:
                allowed = not flow.by_name or flow.draft or may_run(person, definition)
            if not allowed:
                raise Forbidden(phrase("flows.roles_changed", kind=kind, name=name))

    def terms(self, flow: Flow, block: str, tool: str) -> list[Binding]:
        """The terms that the flow has now for a block's call. If it has been renamed, any use of its tool may be it."""
        uses = self._uses(flow).get(tool, [])
        return [each for name, each in uses if name == block] or [each for _, each in uses]

    def _now(self, flow: Flow) -> Definition | None:
        kind, _, name = flow.ref.partition(":")
        if self._library.is_deleted(kind, name, flow.version):
            return None
        entry = self._library.entry(kind, name)
        return entry.draft if flow.draft else entry.published

    def _uses(self, flow: Flow) -> _Uses:
        if not isinstance(definition := self._now(flow), Runnable):
            return {}
        if (known := self._known.get(flow.ref)) and known[0] is definition:
            return known[1]
        uses: _Uses = {}
        for block in every_block(as_function(definition, Checker(lambda kind, name: None)).blocks):
            bindings = map(with_default_approval, block.tools) if isinstance(block, UseLlm) else ()
            for binding in [binding_of(block)] if isinstance(block, ApplyAction | Execute) else bindings:
                uses.setdefault(binding.tool, []).append((block.name, binding))
        if not flow.macro:  # Macros are not cached: they are short, and their user may want their arguments deleted.
            self._known[flow.ref] = definition, uses
        return uses
