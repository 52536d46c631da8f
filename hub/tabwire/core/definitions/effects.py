"""What publishing or deleting a definition does to the data that is stored under it, such as a type's objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from sqlalchemy import Connection

from tabwire.core.definitions.base import Definition
from tabwire.documented import Documented
from tabwire.errors import Conflict
from tabwire.messages import phrase
from tabwire.values import digest

Confirmation = bool | str
"""True accepts every effect. An `Unconfirmed` error's `confirm` accepts only the effects that the error listed."""


class Effect(Documented):
    kind: str
    name: str
    message: str
    needs_confirmation: bool
    """Whether data is lost, or no longer fits its definition."""
    breaks: bool = False
    """Whether another definition stops working."""


@dataclass(frozen=True)
class Change:
    kind: str
    name: str
    before: Definition | None
    """What is published now."""
    after: Definition | None
    """None if it is being deleted."""


class DataKeeper(Protocol):
    """Keeps the data of one kind of definition in step with it."""

    kind: str

    def effects(self, connection: Connection, change: Change) -> list[Effect]:
        """Only reads. Raises Invalid if the data rules the change out."""

    def apply(self, connection: Connection, change: Change) -> None:
        """Runs in the transaction that stores the change."""


class Unconfirmed(Conflict):
    code = "unconfirmed"

    def __init__(self, effects: Sequence[Effect]) -> None:
        lines = (f'{each.kind.replace("_", " ")} "{each.name}": {each.message}' for each in effects)
        super().__init__(phrase("definition.unconfirmed", effects="\n".join(lines)))
        self.effects = list(effects)

    def on_wire(self) -> dict[str, Any]:
        return super().on_wire() | {
            "effects": [dict(each) for each in self.effects],
            "confirm": confirmation_for(self.effects),
        }


def confirmation_for(effects: Sequence[Effect]) -> str:
    return digest([dict(each) for each in effects if each.needs_confirmation])


def require_confirmed(effects: Sequence[Effect], confirm: Confirmation) -> None:
    """Any other text than the right one is refused even by harmless effects, so that a caller can show those too."""
    if confirm is True or confirm == confirmation_for(effects):
        return
    if any(confirm or each.needs_confirmation for each in effects):
        raise Unconfirmed(effects)


class DataKeepers:
    def __init__(self, keepers: Sequence[DataKeeper]) -> None:
        self._keepers = keepers

    def concerned(self, changes: Sequence[Change]) -> list[tuple[DataKeeper, Change]]:
        return [(keeper, change) for change in changes for keeper in self._keepers if keeper.kind == change.kind]

    def effects(self, connection: Connection, changes: Sequence[Change]) -> list[Effect]:
        return [effect for keeper, change in self.concerned(changes) for effect in keeper.effects(connection, change)]

    def apply(self, connection: Connection, changes: Sequence[Change], confirm: Confirmation) -> None:
        """The effects are worked out again in this transaction: the data may have changed since they were shown."""
        require_confirmed(self.effects(connection, changes), confirm)
        for keeper, change in self.concerned(changes):
            keeper.apply(connection, change)
