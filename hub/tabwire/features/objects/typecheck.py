"""Checking the references and types in what an author wrote, before anything runs.

A variable or a property has a known type. The type of any other expression is found when it runs.
"""

import re
from collections.abc import Mapping, Sequence

from tabwire.core.definitions.base import Definition, Fault, Lookup, Tolerated
from tabwire.core.definitions.graph import hint
from tabwire.core.definitions.references import FieldPath, Reference, Target, texts_in
from tabwire.core.definitions.template_reads import ITEM, Read, reads_in
from tabwire.errors import Invalid
from tabwire.features.objects.datatypes import ANY, FRACTIONAL, NUMBERS, STRING, WHOLE, Type, Typed, conform
from tabwire.features.objects.expressions import sole_expression, without_braces
from tabwire.features.objects.operands import NUMBER, Operand, operand_pairs
from tabwire.features.objects.spec import ObjectType, Value
from tabwire.templates import variables_in
from tabwire.values import dumps

Scope = Mapping[str, Type]

_REFERENCE = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*|\[-?\d+\])*")
_FUNCTIONS = {"range", "dict", "namespace"}
_WORDS = {"true", "false", "none", "True", "False", "None"}
RESERVED = {"and", "or", "not", "in", "is", "if", "else", "loop", "self", *_WORDS, *_FUNCTIONS}


class Checker:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self.faults: list[Fault] = []
        self.references: list[Reference] = []
        """The parameters and properties that templates and expressions read."""
        self._parameters: dict[str, tuple[Typed, Target]] = {}

    def fault(self, place: FieldPath, message: str) -> None:
        self.faults.append(Fault(path=list(place), message=message))

    def object_type(self, name: str) -> ObjectType | None:
        found = self.lookup("object_type", name)
        return found if isinstance(found, ObjectType) else None

    def scope(self, owner: Definition, fields: Sequence[Typed], place: FieldPath) -> dict[str, Type]:
        """What a definition's parameters put in scope."""
        self._parameters = {f.name: (f, Target(owner.kind, owner.name, "parameter", f.name)) for f in fields}
        for index, field in enumerate(fields):
            self.free(field.name, {}, (*place, index, "name"))
        return {field.name: field for field in fields}

    def free(self, name: str, scope: Scope, place: FieldPath) -> None:
        if name in scope or name in RESERVED:
            self.fault(
                place, f'The name "{name}" is {"taken" if name in scope else "a reserved word"}. Choose another.'
            )

    def members(self, type: Type) -> dict[str, Type] | None:
        """The types of a type's fields or properties, or None if they are not known."""
        kind = self.lookup("object_type", type.of) if type.of else None
        fields: Sequence[Typed] = kind.properties if isinstance(kind, ObjectType) else type.fields
        return {each.name: each for each in fields} or (None if type.type in ("any", "object") else {})

    def find_references(self, text: str, scope: Scope, place: FieldPath, *, expression: bool = False) -> None:
        """Add to `references` each parameter, and each property of an object type, that the text reads."""
        for read in reads_in(text, expression=expression):
            self.follow_read(read, scope, place)

    def follow_read(self, read: Read, scope: Scope, place: FieldPath) -> None:
        root, *steps = read
        type = scope.get(root.name, ANY)
        if (parameter := self._parameters.get(root.name)) and parameter[0] is type:
            self.references.append(Reference(parameter[1], place, root.start, optional=True))
        for name, start in steps:
            if type.of and name != ITEM:
                self.references.append(Reference(Target("object_type", type.of, "property", name), place, start))
            type = self.likely_member(type, name) or ANY

    def likely_member(self, type: Type, name: str) -> Type | None:
        return type.items if name == ITEM else (self.members(type) or {}).get(name)

    def template(self, text: str, scope: Scope, place: FieldPath) -> None:
        self.find_references(text, scope, place)
        self._template(text, scope, place)

    def expression(self, text: str, scope: Scope, place: FieldPath) -> Type:
        self.find_references(text, scope, place, expression=True)
        return self._expression(text, scope, place)

    def value(self, value: Value, scope: Scope, place: FieldPath) -> Type:
        for text, path in texts_in(value, place):
            self.find_references(text, scope, path)
        return self._value(value, scope, place)

    def _template(self, text: str, scope: Scope, place: FieldPath) -> None:
        try:
            references = variables_in(text) if "{" in text else set()
        except Invalid as error:
            self.fault(place, str(error))
            return
        for reference in sorted(references - _FUNCTIONS):
            self._follow(reference, scope, place)
        for one, other in operand_pairs(text) if references else ():
            if self._kind(one, scope) == "string" and (other == NUMBER or self._kind(other, scope) in NUMBERS):
                name = ".".join(one)
                message = f"{name} is text, and is used as a number. Change its type, or write ({name} | float)."
                self.faults.append(Tolerated(path=list(place), message=message))
                return

    def _kind(self, operand: Operand, scope: Scope) -> str:
        type = scope.get(operand[0], ANY)
        for name in operand[1:]:
            type = (self.members(type) or {}).get(name, ANY)
        return type.type

    def _expression(self, text: str, scope: Scope, place: FieldPath) -> Type:
        text = without_braces(text)
        if not text:
            self.fault(place, "This is empty.")
        elif _REFERENCE.fullmatch(text) and text not in _WORDS:
            return self._follow(text, scope, place)
        else:
            self._template(f"{{{{ ({text}) }}}}", scope, place)
        return ANY

    def _value(self, value: Value, scope: Scope, place: FieldPath) -> Type:
        match value:
            case str() if expression := sole_expression(value):
                return self._expression(expression, scope, place)
            case str():
                self._template(value, scope, place)
                return STRING
            case list():
                types = [self._value(each, scope, place) for each in value]
                return Type(type="array", items=types[0] if types and all(t == types[0] for t in types) else None)
            case dict():
                members = {name: self._value(each, scope, place) for name, each in value.items()}
                return record(members)
            case bool() | int() | float():
                return Type(
                    type="boolean" if isinstance(value, bool) else "long" if isinstance(value, int) else "double"
                )
        return ANY

    def expect(self, wanted: Type, value: Value, scope: Scope, place: FieldPath, what: str) -> None:
        given = self.value(value, scope, place)
        if not re.search(r"\{[{%]", dumps(value)):
            try:
                conform(wanted, value, what)
            except Invalid as error:
                self.fault(place, str(error))
        elif not self.fits(given, wanted):
            self.fault(place, f"{what} must be of the type {wanted}, and this is of the type {given}.")

    def arguments(
        self, fields: Sequence[Typed], given: Mapping[str, Value], scope: Scope, place: FieldPath, *, all: bool = True
    ) -> None:
        known = {field.name: field for field in fields}
        for name, value in given.items():
            if name not in known:
                self.fault((*place, name), f'There is no "{name}" to give. {hint(name, list(known))}')
            elif value is not None:
                self.expect(known[name], value, scope, (*place, name), name)
        for field in fields:
            if all and field.required and given.get(field.name) is None:
                self.fault((*place, field.name), f"{field.name} is missing.")

    def fits(self, given: Type, wanted: Type) -> bool:
        """Whether a `given` value may be used as a `wanted` one. False only if that can never work."""
        if "any" in (given.type, wanted.type):
            return True
        if wanted.of:
            return given.of == wanted.of or (not given.of and given.type in ("object", "string", *WHOLE))
        if given.type in NUMBERS and wanted.type in NUMBERS:
            return given.type in WHOLE or wanted.type in FRACTIONAL
        if given.type != wanted.type:
            return {given.type, wanted.type} in ({"string", "date"}, {"string", "timestamp"})
        if given.type == "array":
            return self.fits(given.items or ANY, wanted.items or ANY)
        if wanted.fields and (members := self.members(given)):
            return all(self.fits(members[f.name], f) if f.name in members else not f.required for f in wanted.fields)
        return not (given.choices and wanted.choices) or bool({*given.choices} & {*wanted.choices})

    def _follow(self, reference: str, scope: Scope, place: FieldPath) -> Type:
        name, *steps = re.findall(r"\w+|\[-?\d+\]", reference)
        if name not in scope:
            self.fault(place, f'There is no variable "{name}" here. {hint(name, list(scope))}')
            return ANY
        type = scope[name]
        for step in steps:
            members = self.members(type)
            if step.startswith("["):
                type = type.items or ANY
            elif members is None:
                return ANY
            elif step in members:
                type = members[step]
            else:
                self.fault(place, f'{name} ({type}) has no property "{step}". {hint(step, list(members))}')
                return ANY
            name = f"{name}{'' if step.startswith('[') else '.'}{step}"
        return type


def record(members: Mapping[str, Type]) -> Type:
    """The type of an object with these members."""
    details = Type.model_fields
    fields = [Typed.model_construct(name=name, **{d: getattr(t, d) for d in details}) for name, t in members.items()]
    return Type.model_construct(type="object", fields=fields)
