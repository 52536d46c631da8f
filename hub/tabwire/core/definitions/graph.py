"""The graph of references: what each definition refers to, what uses a thing, what is missing, and what follows a
rename. A kind of definition only declares its references. All the rest is worked out here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Protocol

from tabwire.core.definitions.base import Advice, Definition, Fault, Kinds, Lookup, Tolerated, body_of, noun
from tabwire.core.definitions.entry import Entry
from tabwire.core.definitions.references import FieldPath, Reference, Renames, Target, marked_references, rewrite

DefinitionCheck = Callable[[Definition, Lookup], Iterable[Fault | Reference]]
"""Finds what is wrong with a definition, given the others, and any references that only their types reveal."""

_NAMES_LISTED = 12


class Inventory(Protocol):
    """What a hub has besides definitions: secrets, model providers, allowed origins and tools."""

    async def refresh(self) -> None: ...

    def tool_references(self, ref: str, path: FieldPath) -> Iterable[Reference]: ...

    def fault(self, reference: Reference) -> Fault | None:
        """Why the hub cannot supply the target, if it cannot."""


@dataclass(frozen=True, slots=True)
class _Analysis:
    definition: Definition
    looked_up: dict[tuple[str, str], Definition | None]
    """It holds for as long as these stay as they are."""
    references: list[Reference]
    faults: list[Fault]


class Graph:
    def __init__(
        self,
        kinds: Kinds,
        checks: Sequence[DefinitionCheck],
        inventory: Inventory,
        find: Callable[[str, str], Entry | None],
    ) -> None:
        self._kinds = kinds
        self._checks = checks
        self.inventory = inventory
        self._find = find
        self._analyses: dict[tuple[str, str, bool], _Analysis] = {}

    def published(self, kind: str, name: str) -> Definition | None:
        entry = self._find(kind, name)
        return entry.published if entry else None

    def beside(self, definitions: Iterable[Definition]) -> Lookup:
        """The published definitions as they would be with these among them."""
        new = {(each.kind, each.name): each for each in definitions}
        return lambda kind, name: new.get((kind, name)) or self.published(kind, name)

    def references(self, definition: Definition) -> list[Reference]:
        return self._stored_analysis(definition).references

    def declared_references(self, definition: Definition) -> list[Reference]:
        """Those that need no check to find, so a check may ask for them."""
        return [*marked_references(definition, self.inventory.tool_references), *definition.references()]

    def uses(self, definition: Definition, target: Target) -> list[Reference]:
        """Its references to the target, or to a part of it. Those to itself do not count."""
        if (definition.kind, definition.name) == target[:2]:
            return []
        return [each for each in self.references(definition) if target.covers(each.target)]

    def depends_on(self, definition: Definition, others: set[tuple[str, str]]) -> bool:
        analysis = self._stored_analysis(definition)
        return not others.isdisjoint([*analysis.looked_up, *(each.target[:2] for each in analysis.references)])

    def faults(self, definition: Definition, lookup: Lookup | None = None) -> list[Fault]:
        """Of every level, worked out afresh. By default, among the definitions that are published now."""
        return [fault for fault, _ in self.faults_with_targets(definition, lookup)]

    def faults_with_targets(
        self, definition: Definition, lookup: Lookup | None = None
    ) -> list[tuple[Fault, Target | None]]:
        """A fault that is about something missing comes with that."""
        lookup = _with(definition, lookup or self.published)
        return self._judge(self._analyse(definition, lookup), lookup)

    def live_faults(self, entry: Entry) -> list[Fault]:
        """What has broken in the published version."""
        if entry.published is None:
            return []
        found = self._judge(self._stored_analysis(entry.published), self.published)
        return [fault for fault, _ in found if not isinstance(fault, Advice)]

    def renamed(self, definition: Definition, renames: Renames) -> Definition:
        """The definition with the new names in it. It is the same object if it has none of the old ones."""
        references = [each for each in self.references(definition) if each.target in renames]
        name = renames.get(Target(definition.kind, definition.name))
        if not references and not name:
            return definition
        rewrite(body := body_of(definition), references, renames)
        return type(definition).model_validate(body | {"name": name or definition.name})

    def forget(self, kind: str, name: str) -> None:
        for live in (True, False):
            self._analyses.pop((kind, name, live), None)

    def _stored_analysis(self, definition: Definition) -> _Analysis:
        live = definition is self.published(definition.kind, definition.name)
        lookup = self.published if live else _with(definition, self.published)
        known = self._analyses.get(key := (definition.kind, definition.name, live))
        if known and known.definition is definition and all(lookup(*k) is d for k, d in known.looked_up.items()):
            return known
        self._analyses[key] = self._analyse(definition, lookup)
        return self._analyses[key]

    def _analyse(self, definition: Definition, lookup: Lookup) -> _Analysis:
        looked_up: dict[tuple[str, str], Definition | None] = {}

        def recording(kind: str, name: str) -> Definition | None:
            return looked_up.setdefault((kind, name), lookup(kind, name))

        found = [each for check in self._checks for each in check(definition, recording)]
        references = self.declared_references(definition)
        references += [each for each in found if isinstance(each, Reference)]
        return _Analysis(definition, looked_up, references, [each for each in found if isinstance(each, Fault)])

    def _judge(self, analysis: _Analysis, lookup: Lookup) -> list[tuple[Fault, Target | None]]:
        missing: dict[tuple[FieldPath, Target], Fault] = {}
        for reference in (
            each for each in analysis.references if not each.optional and analysis.definition.needs(each.path)
        ):
            if fault := self._missing(analysis.definition, reference, lookup):
                missing[reference.path, reference.target] = fault
        # A check's fault in the same place only follows from what is missing, but it says how grave that is.
        grave = {tuple(fault.path) for fault in analysis.faults if type(fault) is Fault}
        found: list[tuple[Fault, Target | None]] = [
            (_strict(fault) if path in grave and isinstance(fault, Tolerated) else fault, target)
            for (path, target), fault in missing.items()
        ]
        explained = {path for (path, _), fault in missing.items() if not isinstance(fault, Advice)}
        found += [(fault, None) for fault in analysis.faults if tuple(fault.path) not in explained]
        return sorted(found, key=lambda each: _field_number(analysis.definition, each[0]))

    def _missing(self, definition: Definition, reference: Reference, lookup: Lookup) -> Fault | None:
        kind, name, part, member = reference.target
        if kind not in self._kinds:
            fault = self.inventory.fault(reference)
        elif (found := lookup(kind, name)) is None:
            has_draft = self._find(kind, name) is not None
            if part or (has_draft and reference.draft_will_do):
                return None
            fix = "Publish it first." if has_draft else "Add it, or choose another."
            message = f'There is no published {noun(kind)} "{name}". {fix}'
            fault = Tolerated(path=list(reference.path), message=message)
        elif part and member not in (names := found.names_of(part)):
            owner = "There is" if found is definition else f'The {noun(kind)} "{name}" has'
            fault = Tolerated(path=list(reference.path), message=f'{owner} no {part} "{member}". {hint(member, names)}')
        else:
            return None
        return _strict(fault) if fault and f"{kind} {part}".strip() in definition.cannot_load_without else fault


def hint(name: str, names: Sequence[str]) -> str:
    """What to write in place of a name that does not exist."""
    if close := get_close_matches(name, names, 1):
        return f'Did you mean "{close[0]}"?'
    return f"There are: {', '.join(names[:_NAMES_LISTED])}." if names else "Add it first."


def _strict(fault: Fault) -> Fault:
    return Fault(path=fault.path, message=fault.message)


def _field_number(definition: Definition, fault: Fault) -> int:
    fields = list(type(definition).model_fields)
    return fields.index(field) if (field := str(fault.path[0]) if fault.path else "") in fields else 0


def _with(definition: Definition, lookup: Lookup) -> Lookup:
    return lambda kind, name: definition if (kind, name) == (definition.kind, definition.name) else lookup(kind, name)
