"""Who may run a function, a chain or a macro, and who may see the calls that it makes."""

from tabwire.errors import NotFound
from tabwire.features.flows.chain_spec import Chain, Macro
from tabwire.features.flows.function_spec import Runnable
from tabwire.features.objects.access import lacks_role, roles_admit
from tabwire.messages import phrase
from tabwire.person import OWNER, Person


def _macro_of(definition: Runnable) -> Macro | None:
    return definition.macro if isinstance(definition, Chain) else None


def is_macro(definition: Runnable) -> bool:
    return _macro_of(definition) is not None


def may_run(person: Person, definition: Runnable) -> bool:
    if macro := _macro_of(definition):
        if macro.user == person.user:
            return True
        if not definition.roles:  # A macro contains the arguments that its user saved, which may be personal.
            return person.user == OWNER and "author" in person.scopes
    return roles_admit(definition.roles, person)


def require_run(person: Person, definition: Runnable) -> None:
    if may_run(person, definition):
        return
    if is_macro(definition):
        raise NotFound(phrase("macro.not_found", name=definition.name))
    raise lacks_role(definition, definition.roles)


def is_private(definition: Runnable, person: Person) -> bool:
    """Whether its calls are hidden from this person. Their own macro only repeats calls that they have seen."""
    macro = _macro_of(definition)
    return macro is None or macro.user != person.user
