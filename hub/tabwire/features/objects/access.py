"""Who may use an object type or an action."""

from collections.abc import Sequence

from tabwire.core.definitions.base import Definition
from tabwire.errors import Forbidden
from tabwire.features.objects.spec import Action, ObjectType
from tabwire.messages import phrase
from tabwire.person import EVERYONE, OWNER, Person


def roles_admit(roles: Sequence[str], person: Person) -> bool:
    """Whether these roles let the person in. The owner's tokens have no roles, so they pass only if none is named, or
    if they have the author scope and could change the roles anyway.
    """
    if person.user == OWNER and (not roles or "author" in person.scopes):
        return True
    return any(role == EVERYONE or person.has_role(role) for role in roles)


def may_use(person: Person, definition: ObjectType | Action) -> bool:
    return roles_admit(definition.roles, person)


def require_use(person: Person, definition: ObjectType | Action) -> None:
    if not may_use(person, definition):
        raise lacks_role(definition, definition.roles)


def lacks_role(definition: Definition, roles: Sequence[str]) -> Forbidden:
    who = f"the role {' or '.join(roles)}" if roles else "the owner"
    what = definition.kind.replace("_", " ")
    return Forbidden(phrase("objects.role_needed", what=what, definition=definition.name, who=who))


def require_browse(person: Person, type: ObjectType) -> None:
    """For reading through the REST API. The role `everyone` does not count here: no binding limits what is read."""
    require_use(person, type)
    if "author" not in person.scopes and not roles_admit([role for role in type.roles if role != EVERYONE], person):
        raise Forbidden(phrase("objects.not_open_to_rest", everyone=EVERYONE, type=type.name))
