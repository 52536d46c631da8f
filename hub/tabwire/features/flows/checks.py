"""Checking a function or a chain. Each fault has the path of its block."""

from collections.abc import Iterable, Iterator

from tabwire.core.definitions.base import Definition, Fault, Lookup
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.references import FieldPath, Reference, Target
from tabwire.core.definitions.rules import RULE_NAMES
from tabwire.core.definitions.template_reads import Read, members_of, reads_in
from tabwire.features.flows.call_graph import FLOWS, bots_binding
from tabwire.features.flows.chain_spec import Chain
from tabwire.features.flows.chains import as_function
from tabwire.features.flows.function_spec import (
    ApplyAction,
    Block,
    Conditional,
    CreateVariable,
    Execute,
    Loop,
    Path,
    Runnable,
    UseLlm,
)
from tabwire.features.flows.prompting import INJECTED
from tabwire.features.flows.signatures import Edits, Signatures, edits_of
from tabwire.features.objects.datatypes import ANY, NUMBERS, Type
from tabwire.features.objects.references import in_argument, in_presets
from tabwire.features.objects.typecheck import Checker, Scope


def flow_faults(signatures: Signatures, definition: Definition, lookup: Lookup) -> list[Fault | Reference]:
    checker = FlowChecker(signatures, lookup)
    faults = checker.check(definition) if isinstance(definition, Runnable) else []
    for at, binding in enumerate(definition.bindings if isinstance(definition, Bot) else ()):
        checker.references += _passed(binding, "parameters", ("bindings", at))
        for text, path in binding.templates(("bindings", at)):
            result = signatures.of(binding.tool, binding.declared, checker, path).output
            checker.find_references(text, {"result": result}, path)
            checker.references += _arguments_read(binding.tool, reads_in(text), path)
        checker.find_in_rules(binding, {}, ("bindings", at))
    return [*faults, *checker.references]


class FlowChecker(Checker):
    def __init__(self, signatures: Signatures, lookup: Lookup) -> None:
        super().__init__(lookup)
        self._signatures = signatures
        self.scopes: dict[FieldPath, Scope] = {}
        """The variables that each block, and each path's `result`, may use."""

    def check(self, definition: Runnable) -> list[Fault]:
        function = as_function(definition, self)
        given = self._path(function, self.scope(definition, function.inputs, ("inputs",)), ())
        wanted = function.output
        if given is None:
            self.fault(("blocks",), f"Add a {'step' if isinstance(definition, Chain) else 'block'}.")
        elif not self.fits(given, wanted):
            self.fault(("output",), f"The output is of the type {wanted}, and the function gives {_named(given)}.")
        if isinstance(definition, Chain):
            self.references = [
                each._replace(path=tuple(path))
                for each in self.references
                # A prompt's own text may serve other chains, in which the same name stands for something else.
                if _is_written_in(definition, path := _in_chain(definition, list(each.path)))
            ]
            return [Fault(path=_in_chain(definition, fault.path), message=fault.message) for fault in self.faults]
        return self.faults

    def likely_member(self, type: Type, name: str) -> Type | None:
        if isinstance(type, Edits) and type.edited and name == "object":
            return Type(type="object", of=type.edited)
        return super().likely_member(type, name)

    def find_in_rules(self, call: Binding | ApplyAction | Execute, scope: Scope, place: FieldPath) -> None:
        for field, rule in (("ask_when", call.ask_when), ("refuse_when", call.refuse_when)):
            reads = reads_in(rule, expression=True) if rule else ()
            self.references += _arguments_read(call.tool, reads, (*place, field))
            for read in reads:
                if read[0].name == "variables" and read[1:]:
                    self.follow_read(read[1:], scope, (*place, field))
                elif read[0].name not in RULE_NAMES:
                    self.follow_read(read, scope, (*place, field))

    def _path(self, path: Path, scope: Scope, place: FieldPath) -> Type | None:
        """Check a list of blocks and return its output type, or None if it is empty."""
        output = None
        for index, block in enumerate(path.blocks):
            at = (*place, "blocks", index)
            self.scopes[at] = scope
            self.free(block.name, scope, (*at, "name"))
            output = self._block(block, scope, at)
            scope = {**scope, block.name: output}
        self.scopes[*place, "result"] = scope
        return output if path.result is None else self.value(path.result, scope, (*place, "result"))

    def _block(self, block: Block, scope: Scope, place: FieldPath) -> Type:
        match block:
            case UseLlm():
                return self._use_llm(block, scope, place)
            case CreateVariable():
                self.expect(block.output, block.value, scope, (*place, "value"), "The value")
                return block.output
            case Conditional():
                return self._conditional(block, scope, place)
            case Loop():
                return self._loop(block, scope, place)
        return self._call(block, scope, place)

    def _use_llm(self, block: UseLlm, scope: Scope, place: FieldPath) -> Type:
        known = self.scopes[place] = {**scope, **{name: type for name, type in INJECTED.items() if name not in scope}}
        own = {name: self.value(value, known, (*place, "variables", name)) for name, value in block.variables.items()}
        if not block.prompt.strip():
            self.fault((*place, "prompt"), "Write a prompt.")
        self.template(block.prompt, {**known, **own}, (*place, "prompt"))
        if block.bot and "variables" not in {**scope, **own}:
            for name, start in members_of("variables", reads_in(block.prompt)):
                self.references.append(Reference(Target("bot", block.bot, "variable", name), (*place, "prompt"), start))
        for index, binding in enumerate(block.tools):
            at = (*place, "tools", index)
            self.faults += binding.rule_faults(*at)
            parameters = self._signatures.of(binding.tool, binding.declared, self, at).parameters
            presets = {name: each.preset for name, each in binding.parameters.items()}
            self.references += [*in_presets(binding, at, self.lookup), *_passed(binding, "parameters", at)]
            self.find_in_rules(binding, {**known, **own}, at)
            if parameters is not None:
                found = len(self.references)
                self.arguments(parameters, presets, scope, at, all=False)
                del self.references[found:]  # A preset is passed as it is, and is no template.
            for name, override in binding.parameters.items():
                if override.variable:
                    self.expression(override.variable, {**known, **own}, (*at, "parameters", name, "variable"))
            if binding.states or binding.next_state:
                self.fault(at, "Only a bot's tools have states.")
        return block.output

    def _call(self, block: ApplyAction | Execute, scope: Scope, place: FieldPath) -> Type:
        self.faults += block.rule_faults(*place)
        self.references += _passed(block, "arguments", place)
        self.find_in_rules(block, scope, place)
        if isinstance(block, ApplyAction):
            signature, binding = self._signatures.of(block.tool, None, self, (*place, "action")), None
        else:
            signature = self._signatures.of(block.tool, block.declared, self, (*place, "tool"))
            bot = self.lookup("bot", block.bot) if block.bot else None
            binding = bots_binding(bot, block) if isinstance(bot, Bot) else None
            for name, value in block.arguments.items():
                self.references += in_argument(block.tool, name, value, (*place, "arguments", name), self.lookup)
        if signature.parameters is None:
            for name, value in block.arguments.items():
                self.value(value, scope, (*place, "arguments", name))
        else:
            free = [each for each in signature.parameters if not binding or each.name not in binding.parameters]
            self.arguments(free, block.arguments, scope, (*place, "arguments"))
        if isinstance(block, Execute) and block.output:
            return block.output
        return signature.output

    def _conditional(self, block: Conditional, scope: Scope, place: FieldPath) -> Type:
        if not block.branches:
            self.fault((*place, "branches"), "Add a branch.")
        places: list[FieldPath] = [(*place, "branches", index) for index in range(len(block.branches))]
        for branch, at in zip(block.branches, places, strict=True):
            self.expression(branch.when, scope, (*at, "when"))
        places.append((*place, "otherwise"))
        types = [self._path(path, scope, at) for path, at in zip(block.paths, places, strict=True)]
        known = [type for type in types if type and type.type != "any"]
        if not known:
            return ANY
        first = max(known, key=lambda type: NUMBERS.index(type.type)) if _all_numbers(known) else known[0]
        for type, at in zip(types, places, strict=True):
            if type is None and not isinstance(first, Edits):
                self.fault(at, f"Every branch must give {first}. Only beside edits may one take no action.")
            elif type and (isinstance(type, Edits) != isinstance(first, Edits) or not self.fits(type, first)):
                self.fault(
                    at, f"Every branch must give the same type: this gives {_named(type)}, another {_named(first)}."
                )
        if isinstance(first, Edits) and any(type != first for type in known):
            return edits_of(None)
        return first.model_copy(update={"choices": []}) if first.choices else first

    def _loop(self, block: Loop, scope: Scope, place: FieldPath) -> Type:
        over = self.expression(block.over, scope, (*place, "over"))
        if over.type not in ("array", "any"):
            self.fault((*place, "over"), f"A loop needs a list, and this is of the type {over}.")
        # A loop inside a loop may keep the usual names: the inner ones hide the outer.
        self.free(block.element, {}, (*place, "element"))
        self.free(block.index, {block.element: ANY}, (*place, "index"))
        inner = {**scope, block.element: over.items or ANY, block.index: Type(type="integer")}
        given = self._path(block, inner, place)
        if given is None:
            self.fault((*place, "blocks"), "Add a block to the loop.")
        if isinstance(given, Edits) and block.result is None:
            return edits_of(None)
        return Type.model_construct(type="array", items=given)


def _parameter(tool: str, name: str, path: FieldPath, start: int = 0) -> Iterator[Reference]:
    """It is optional, since the check of a call's arguments says more about one that the tool lacks."""
    kind, _, callee = tool.partition(":")
    if kind in ("action", *FLOWS):
        yield Reference(Target(kind, callee, "parameter", name), path, start, optional=True)


def _passed(call: Binding | ApplyAction | Execute, field: str, place: FieldPath) -> Iterator[Reference]:
    for name in getattr(call, field):
        yield from (each._replace(in_key=True) for each in _parameter(call.tool, name, (*place, field, name)))


def _arguments_read(tool: str, reads: Iterable[Read], path: FieldPath) -> Iterator[Reference]:
    for name, start in members_of("arguments", reads):
        yield from _parameter(tool, name, path, start)


def _all_numbers(types: list[Type]) -> bool:
    return all(type.type in NUMBERS for type in types)


def _named(type: Type) -> str:
    return "edits" if isinstance(type, Edits) else str(type)


def _is_written_in(chain: Chain, path: list[str | int]) -> bool:
    match path:
        case ["steps", int(index), "arguments", name, *_]:
            return name in chain.steps[index].arguments
    return path[2:] != ["prompt"]


def _in_chain(chain: Chain, path: list[str | int]) -> list[str | int]:
    """Translate a fault's path in the compiled function to the chain's own fields."""
    match path:
        case ["blocks", int(index), "prompt"] if chain.steps[index].text is not None:
            return ["steps", index, "text"]
        case ["blocks", index, "variables", *rest]:
            return ["steps", index, "arguments", *rest]
        case ["blocks", *rest]:
            return ["steps", *rest]
    return path
