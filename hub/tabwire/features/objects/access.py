"""Who may use an object type, an action, a function or a chain."""

from collections.abc import Sequence

from tabwire.errors import Forbidden, NotFound
from tabwire.features.flows.chain_spec import Chain
from tabwire.features.flows.function_spec import Runnable
from tabwire.features.objects.spec import Action, ObjectType
from tabwire.person import EVERYONE, OWNER, Person


def _admits(roles: Sequence[str], person: Person) -> bool:
    """The owner's tokens have no roles, so naming a role shuts out all of them but those that can change it anyway."""
    if person.user == OWNER and (not roles or "author" in person.scopes):
        return True
    return any(role == EVERYONE or person.has_role(role) for role in roles)


def may_use(person: Person, definition: ObjectType | Action | Runnable) -> bool:
    if isinstance(definition, Chain) and definition.macro:
        if definition.macro.user == person.user:
            return True
        if not definition.roles:  # It holds the arguments that its owner saved.
            return person.user == OWNER and "author" in person.scopes
    return _admits(definition.roles, person)


def require_use(person: Person, definition: ObjectType | Action | Runnable) -> None:
    if may_use(person, definition):
        return
    if isinstance(definition, Chain) and definition.macro:
        raise NotFound(f'You have no macro named "{definition.name}".')
    who = f"the role {' or '.join(definition.roles)}" if definition.roles else "the owner"
    what = definition.kind.replace("_", " ")
    raise Forbidden(f'The {what} "{definition.name}" is only for {who}. Its roles say who may use it.')


def require_browse(person: Person, type: ObjectType) -> None:
    """For reading a type with no tool between. `everyone` does not count here, since no binding narrows the answer."""
    require_use(person, type)
    if "author" not in person.scopes and not _admits([role for role in type.roles if role != EVERYONE], person):
        raise Forbidden(
            f'The role "{EVERYONE}" opens the object type "{type.name}" to tools, and not to the REST API. '
            "Add a role that this person has to the type's roles, or give them a function that reads it."
        )
