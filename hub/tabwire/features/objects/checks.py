"""What stops an object type or an action from being published."""

from tabwire.core.definitions.base import Definition, Fault, Lookup
from tabwire.core.definitions.references import FieldPath, Reference
from tabwire.features.objects.datatypes import ANY, STRING, Type
from tabwire.features.objects.references import in_bot
from tabwire.features.objects.spec import Action, ObjectType, Rule
from tabwire.features.objects.typecheck import Checker, Scope, record


def object_faults(definition: Definition, lookup: Lookup) -> list[Fault | Reference]:
    checker = Checker(lookup)
    if isinstance(definition, Action):
        check_action(checker, definition)
    return [*checker.faults, *checker.references, *in_bot(definition, lookup)]


def check_action(checker: Checker, action: Action) -> Scope:
    scope = {
        "now": Type(type="timestamp"),
        "today": Type(type="date"),
        "user": record({"id": STRING, "name": STRING, "claims": ANY, "time_zone": STRING, "language": STRING}),
        **checker.scope(action, action.parameters, ("parameters",)),
    }
    for index, requirement in enumerate(action.requires):
        checker.expression(requirement.when, scope, ("requires", index, "when"))
    if not action.edits:
        checker.fault(("edits",), "An action needs at least one edit.")
    for index, rule in enumerate(action.edits):
        if type := checker.object_type(rule.type):
            _check_rule(checker, rule, type, scope, ("edits", index))
    return scope


def _check_rule(checker: Checker, rule: Rule, type: ObjectType, scope: Scope, place: FieldPath) -> None:
    if rule.do == "create":
        made_up = [
            p.model_copy(update={"optional": True}) if p.name == type.key and p.type == "string" else p
            for p in type.properties
        ]
        checker.arguments(made_up, rule.values, scope, (*place, "values"))
        return
    if rule.object is None:
        checker.fault((*place, "object"), f"Say which {type.name} to {rule.do}.")
    else:
        checker.expect(Type(type="object", of=type.name), rule.object, scope, (*place, "object"), "The object")
    if type.key in rule.values:
        checker.fault((*place, "values", type.key), "An object's key cannot change.")
    checker.arguments(type.properties, rule.values, scope, (*place, "values"), all=False)
