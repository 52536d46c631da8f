"""What staff are shown: the chats that they may take over, and what was said and done in one."""

from typing import Literal

from sqlalchemy import ColumnElement, case, select

from tabwire.core.chats.takeovers import holder_of
from tabwire.core.chats.views import Views
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.staffing import THREAD_OF, person_in, staffing_of
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.runs.engine import Engine
from tabwire.core.tools.authority import Authority, is_staff
from tabwire.documented import Documented
from tabwire.person import OWNER, Person
from tabwire.protocol.attachments import Attachment
from tabwire.store.logs import Logs
from tabwire.store.tables.conversations import conversations, takeovers

_LISTED = 200
_LINES = 500


class StaffedChat(Documented):
    conversation: str
    bot: str
    channel: str | None
    name: str
    """Of the person in it."""
    title: str | None
    status: Literal["bot", "requested", "staff"]
    reason: str | None
    """Why staff were asked for."""
    staff: str | None
    """Who has taken over."""
    waiting_since: int | None
    """Since when the person has had no answer from staff."""
    due_at: int | None
    """When the bot gets it back, unless staff answer first."""
    active_at: int


class ChatLine(Documented):
    id: str
    at: int
    role: Literal["user", "assistant", "system", "staff", "call"]
    name: str | None = None
    """The member of staff who wrote it."""
    text: str
    """For a call, its title."""
    status: str | None = None
    """Of a call."""
    attachments: list[Attachment] | None = None


class StaffView(StaffedChat):
    allowed: bool
    """Whether it can be taken over."""
    yours: bool
    busy: bool
    expires_at: int
    lines: list[ChatLine]
    """The last 500."""


def lines_of(conversation: Conversation, after: int = 0) -> list[ChatLine]:
    """The messages and calls that were stored after a sequence number, each as it stands now.

    Those of a turn that the person has edited away or regenerated are left out, bar calls, which may have had effects.
    """
    lines: dict[str, ChatLine] = {}
    hidden = conversation.state.tree.hidden
    for commit in conversation.commits_after(after):
        for event in commit.events:
            match event:
                case {"type": "message", "id": id, "role": role, "text": text} if event.get("run") not in hidden:
                    name, files = event.get("name"), event.get("attachments")
                    line = ChatLine(id=id, at=commit.at, role=role, name=name, text=text, attachments=files)
                case {"type": "call", "call": {"id": id, "title": title, "status": status}}:
                    line = ChatLine(id=id, at=commit.at, role="call", text=title, status=status)
                case _:
                    continue
            lines[id] = line
    return list(lines.values())


class StaffViews:
    def __init__(self, logs: Logs, library: Library, authority: Authority, views: Views, engine: Engine) -> None:
        self._logs = logs
        self._library = library
        self._authority = authority
        self._views = views
        self._engine = engine

    async def listed(self, person: Person, now: int, *, every: bool) -> list[StaffedChat]:
        """Those who have waited longest come first. `every` adds the chats that the bot has to itself."""
        about = (conversations.c.bot, conversations.c.title, conversations.c.active_at)
        query = select(takeovers, *about).join(conversations).where(*self._reach(person), ~self._logs.expired(now))
        if not every:
            query = query.where(takeovers.c.status.in_(("requested", "staff")))
        since = takeovers.c.waiting_since
        query = query.order_by(case((since.is_(None), 1), else_=0), since, conversations.c.active_at.desc())
        return [StaffedChat.model_validate(dict(row)) for row in await self._logs.database.rows(query.limit(_LISTED))]

    async def view(self, person: Person, conversation: Conversation) -> StaffView:
        shown = await self._views.conversation(person, conversation)
        await conversation.stored()
        header, known = conversation.header, staffing_of(conversation)
        lines = lines_of(conversation)[-_LINES:]
        return StaffView(
            conversation=header.id,
            bot=header.bot,
            channel=THREAD_OF.get(conversation),
            name=known.get("name") or getattr(person_in(conversation), "name", ""),
            title=shown.value(header.title),
            status=known.get("status", "bot"),
            reason=shown.value(known.get("reason")),
            staff=known.get("staff"),
            waiting_since=known.get("waiting_since"),
            due_at=known.get("due_at"),
            active_at=header.active_at,
            allowed=self._authority.takeover(conversation) is not None,
            yours=known.get("holder") == holder_of(person),
            busy=bool(self._engine.active(conversation)),
            expires_at=self._logs.expires_at(header),
            lines=[line.model_copy(update={"text": shown.value(line.text)}) for line in lines],
        )

    def _reach(self, person: Person) -> list[ColumnElement[bool]]:
        """`Authority.require_staff`, as the conditions of a query."""
        bots = [bot for bot in self._library.all_published(Bot) if is_staff(person, bot.takeover)]
        bots = [bot for bot in bots if person.bot in (None, bot.name)]
        web = conversations.c.bot.in_([bot.name for bot in bots if bot.takeover.web])
        channel = conversations.c.bot.in_([bot.name for bot in bots]) & takeovers.c.channel.is_not(None)
        reach: list[ColumnElement[bool]] = [web | channel]
        if "author" not in person.scopes:
            reach.append(conversations.c.version.is_not(None))
        if person.user != OWNER:
            reach += [takeovers.c.tenant == person.tenant, conversations.c.user != OWNER]
        return reach
