"""A conversation's group: the apps that it is paired with, and which of them a call goes to."""

from collections.abc import Sequence
from itertools import count

from tabwire.core.conversations.calls import Interrupted
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.pairing.presence import Presence, tab_of
from tabwire.core.pairing.tabs import App
from tabwire.errors import Invalid
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.events import GroupChanged
from tabwire.protocol.shapes import AppRef, Member, Pairing
from tabwire.values import new_id

ASK_WHICH = "?"
"""In place of a wish for one app: the person must choose, whatever is paired."""

_UNPAIRED = Fact[bool]("removed")
"""The apps that the person has taken out of the group, which therefore do not pair by themselves again."""
_SEVERAL = Fact[bool]("several")
"""The names of apps of which the group has had more than one tab."""


def matches_app(app: AppRef, name: str, origins: Sequence[str]) -> bool:
    return app.name == name and (not origins or app.origin in origins)


def members(conversation: Conversation, name: str, origins: Sequence[str]) -> list[Member]:
    return [member for member in conversation.state.members if matches_app(member, name, origins)]


def names_with_several(conversation: Conversation) -> frozenset[str]:
    return frozenset(name for name, several in _SEVERAL.all(conversation).items() if several)


class Groups:
    def __init__(self, presence: Presence, limits: Limits) -> None:
        self._presence = presence
        self._limits = limits

    def online(self, conversation: Conversation, person: Person) -> list[tuple[Member, App]]:
        found = ((member, self._presence.find(person, member.id)) for member in conversation.state.members)
        return [(member, app) for member, app in found if app]

    def add(self, conversation: Conversation, app: App) -> None:
        """A person chose this app. It takes the place of any closed tab of the same app."""
        if _UNPAIRED.get(conversation, app.ref.id):
            _UNPAIRED.set(conversation, False, app.ref.id)
        kept = [m for m in conversation.state.members if m.name != app.ref.name or m.id in self._presence.apps]
        self._set(conversation, self._with(kept, app, automatic=False))

    def remove(self, conversation: Conversation, id: str) -> None:
        if any(member.id == id for member in conversation.state.members):
            _UNPAIRED.set(conversation, True, id)
            self._set(conversation, [member for member in conversation.state.members if member.id != id])

    def adopt(self, conversation: Conversation, apps: list[App], *, take_over: bool) -> list[App]:
        """Pair with a chat's own page, and return those of its apps that are now in the group.

        Only looking at a conversation from another tab moves nothing. Speaking there does: with `take_over`, this
        page's apps replace their namesakes that nobody chose on purpose.
        """
        group, own = conversation.state.members, {app.ref.id for app in apps}
        for app in apps:
            if _UNPAIRED.get(conversation, app.ref.id):
                continue
            rivals = [m for m in group if matches_app(m, app.ref.name, [app.ref.origin]) and m.id not in own]
            if take_over:
                group = [m for m in group if m not in rivals or (not m.automatic and m.id in self._presence.apps)]
            if (take_over or not rivals) and all(member.id != app.ref.id for member in group):
                group = self._with(group, app, automatic=True)
        self._set(conversation, group)
        return [app for app in apps if any(member.id == app.ref.id for member in group)]

    async def reach(self, person: Person, id: str) -> App | None:
        """The app. If it has only just disconnected, this waits for its page to reload."""
        grace = self._limits.reload_seconds - self._presence.away_for(person, id)
        return await self._presence.until(tab_of(id), lambda: self._presence.find(person, id), grace)

    async def choose(
        self, conversation: Conversation, person: Person, name: str, origins: Sequence[str], wish: str | None
    ) -> App:
        """The only paired app of this name, or the one that was asked for. If ambiguous, the person is asked."""
        paired = members(conversation, name, origins)
        if wish == ASK_WHICH:
            raise Interrupted(Pairing(id=new_id(), app=name, origins=list(origins), reason="unpaired"))
        if wish and paired:
            labels = ", ".join(f'"{member.label}"' for member in paired)
            paired = [member for member in paired if wish.lower() in (member.id.lower(), member.label.lower())]
            if not paired:
                raise Invalid(phrase("pairing.unknown_label", label=wish, labels=labels))
        if len(paired) == 1 and (app := await self.reach(person, paired[0].id)):
            return app
        raise Interrupted(
            Pairing(
                id=new_id(),
                app=name,
                origins=list(origins),
                reason="unpaired" if not paired else "closed" if len(paired) == 1 else "ambiguous",
            )
        )

    def _with(self, group: list[Member], app: App, *, automatic: bool) -> list[Member]:
        if any(member.id == app.ref.id for member in group):
            return [m.model_copy(update={"automatic": automatic}) if m.id == app.ref.id else m for m in group]
        taken = {member.label for member in group}
        labels = (app.ref.name if number == 1 else f"{app.ref.name} {number}" for number in count(1))
        label = next(label for label in labels if label not in taken)
        return [*group, Member(**vars(app.ref), label=label, automatic=automatic)]

    def _set(self, conversation: Conversation, group: list[Member]) -> None:
        if group == conversation.state.members:
            return
        conversation.append(GroupChanged(members=group))
        for name in {member.name for member in group}:
            if len(members(conversation, name, ())) > 1:
                _SEVERAL.set(conversation, True, name)
