"""A person's macros: saving one from a chat, and offering them under `/`."""

import asyncio
from collections.abc import Iterator
from typing import NamedTuple

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.hub import Hub
from tabwire.core.tools.tool import Bound, bind
from tabwire.errors import NotFound, TooLarge
from tabwire.features.flows.chain_spec import Chain, Macro
from tabwire.features.flows.macros import lift
from tabwire.features.objects.names import name_for
from tabwire.limits import MIB
from tabwire.person import OWNER, VISITOR, Person
from tabwire.values import digest

_MOST_EACH = 50
_SAVED_PER_MINUTE = 60


class _Room(NamedTuple):
    """What everyone of one kind shares. Visitors have their own, since anyone can become a new visitor."""

    who: str
    macros: int
    bytes: int


_VISITORS = _Room("Visitors", 1_000, 16 * MIB)
_USERS = _Room("Signed-in users", 5_000, 256 * MIB)
_MOST_BYTES_EACH = 4 * MIB


def _room_of(user: str) -> _Room | None:
    return None if user == OWNER else _VISITORS if user.startswith(VISITOR) else _USERS


class Macros:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._saving = asyncio.Lock()
        self._sizes: dict[str, tuple[Chain, int]] = {}

    def of(self, person: Person) -> list[Chain]:
        return [
            each for each in self._hub.library.all_published(Chain) if each.macro and each.macro.user == person.user
        ]

    async def save(self, person: Person, conversation: Conversation, run: str, title: str) -> Chain:
        hub, title = self._hub, " ".join(title.split())[:200]
        if person.user != OWNER:
            hub.admission.attempt(person, "macros saved", _SAVED_PER_MINUTE)
        bot = await hub.agent.bots.of(conversation)
        offers = await hub.agent.offering.offers(conversation, bot, person)
        schemas = {alias: bound.schema.parameters for alias, bound in offers.tools.items()}
        inputs, steps = await lift(conversation, run, bot, schemas)
        async with self._saving:
            taken = {entry.draft.name for entry in hub.library.entries("chain")}
            # Only the owner chooses names that bots and files use. Anyone else's cannot take one of those.
            stem = title if person.user == OWNER else f"{title[:40]} {digest(person.user)[:8]}"
            macro = Macro(user=person.user, bot=bot.name)
            chain = Chain(name=name_for(stem, taken, "macro"), title=title, inputs=inputs, steps=steps, macro=macro)
            self._check_room(person.user, len(chain.model_dump_json()))
            await hub.library.put([chain], person.name)
        return chain

    async def delete(self, person: Person, name: str) -> None:
        person.require("chat")
        if all(each.name != name for each in self.of(person)):
            raise NotFound(f'You have no macro named "{name}".')
        await self._hub.library.delete("chain", name)

    async def offers(self, bot: Bot, person: Person) -> dict[str, Bound]:
        """By alias. The calls inside ask for approval as they did in the turn, so the macro itself does not."""
        offered = {}
        for chain in self.of(person):
            binding = Binding(tool=f"chain:{chain.name}", approval=False)
            if (
                chain.macro
                and chain.macro.bot == bot.name
                and (tool := await self._hub.toolsets.find(binding, bot, person))
            ):
                offered[f"macro:{chain.name}"] = bind(f"macro:{chain.name}", binding, tool)
        return offered

    def _check_room(self, user: str, size: int) -> None:
        own, shared, room = [size], [size], _room_of(user)
        for saver, taken in self._saved():
            if saver == user:
                own.append(taken)
            if _room_of(saver) is room:
                shared.append(taken)
        if len(own) > _MOST_EACH or (room and sum(own) > _MOST_BYTES_EACH):
            raise TooLarge(
                f"A person may keep {_MOST_EACH} macros, of {_MOST_BYTES_EACH // MIB} MiB in all. Delete one first."
            )
        if room and (len(shared) > room.macros or sum(shared) > room.bytes):
            raise TooLarge(
                f"{room.who} together may keep {room.macros:,} macros, of {room.bytes // MIB} MiB in all. "
                "Delete one of yours, or ask the hub's owner to delete some in the Studio."
            )

    def _saved(self) -> Iterator[tuple[str, int]]:
        """Each macro's user and bytes. A macro is measured only once."""
        known, self._sizes = self._sizes, {}
        for chain in self._hub.library.all_published(Chain):
            if chain.macro:
                measured, size = known.get(chain.name, (None, 0))
                size = size if measured is chain else len(chain.model_dump_json())
                self._sizes[chain.name] = chain, size
                yield chain.macro.user, size
