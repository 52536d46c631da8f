"""Whose tabs a node must hear of. With several nodes, `Presence` has only those of the users that it subscribes to."""

from tabwire.person import OWNER, Person

ALL_USERS = "*"
"""In place of a user: every tab of the hub."""


def tab_owner(person: Person) -> str:
    """The user among whose tabs this person's are."""
    return person.host or person.user


def users_seen_by(person: Person) -> list[str]:
    """Those who are linked with them, and their iframes, come with these."""
    return [tab_owner(person), ALL_USERS] if person.user == OWNER and person.local else [tab_owner(person)]


class Subscriptions:
    """This base class serves a hub of one node, which has every tab already."""

    async def subscribe(self, *users: str) -> None:
        """Wait until these users' tabs are in `Presence`, wherever their sockets are.

        That lasts while this node has a socket, a conversation or a request of theirs, and for a while afterwards.
        """
