"""Answering the requests that arrive on sockets, by calling the core or the feature that handles each."""

from collections.abc import Awaitable, Callable
from typing import Any, assert_never

from tabwire.core.agent.bots import Bots
from tabwire.core.apps.links import Links
from tabwire.core.apps.previews import Previews
from tabwire.core.callers.direct_calls import DirectCalls
from tabwire.core.callers.tickets import Candidates, DirectCall, FindApps, Listener
from tabwire.core.callers.undo import ReceiptUndo
from tabwire.core.chats.allowed_tools import AllowedTools
from tabwire.core.chats.attachments import Attachments
from tabwire.core.chats.branching import Branching
from tabwire.core.chats.chat_calls import ChatCalls
from tabwire.core.chats.chats import Chats
from tabwire.core.chats.decisions import Decisions
from tabwire.core.chats.discovery import Discovery
from tabwire.core.chats.inbox import Inbox
from tabwire.core.chats.undo_requests import UndoRequests
from tabwire.core.chats.views import Views
from tabwire.core.pairing.groups import Groups
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App, Tab
from tabwire.core.runs.conversations import Conversations
from tabwire.errors import NotFound
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol import requests as r
from tabwire.protocol.frames import Flash
from tabwire.transport.websocket.following import Following
from tabwire.values import Json

SocketHandler = Callable[[Person, Any], Awaitable[Json]]
"""A feature's answer to one type of request from `tabwire.protocol.requests`."""


class Requests:
    def __init__(
        self,
        chats: Chats,
        branching: Branching,
        attachments: Attachments,
        calls: ChatCalls,
        direct: DirectCalls,
        decisions: Decisions,
        allowed: AllowedTools,
        conversations: Conversations,
        bots: Bots,
        views: Views,
        discovery: Discovery,
        inbox: Inbox,
        presence: Presence,
        groups: Groups,
        links: Links,
        previews: Previews,
        undo: UndoRequests,
        receipt_undo: ReceiptUndo,
        handlers: dict[type, SocketHandler],
    ) -> None:
        self._chats = chats
        self._branching = branching
        self._attachments = attachments
        self._calls = calls
        self._direct = direct
        self._decisions = decisions
        self._allowed = allowed
        self._conversations = conversations
        self._bots = bots
        self._views = views
        self._discovery = discovery
        self._inbox = inbox
        self._presence = presence
        self._groups = groups
        self._links = links
        self._previews = previews
        self._undo = undo
        self._receipt_undo = receipt_undo
        self._handlers = handlers

    async def open(self, tab: Tab, following: Following, request: r.Open, reply: Callable[[Json], None]) -> None:
        person = tab.person
        if request.conversation:
            conversation = await self._chats.get(person, request.conversation)
        else:
            conversation = self._chats.create(person, request.bot, draft=request.draft)
        following.add(conversation)
        reply(await self._chats.describe(conversation))
        await following.catch_up(conversation, request.after)

    async def answer(self, tab: Tab, following: Following, request: r.RequestBody) -> Json:
        person = tab.person
        match request:
            case r.CallCommand():
                conversation, id = await self._direct.start(
                    person, _direct_call(request), lambda _, call: self.candidates(tab, following, call.app)
                )
                outcome = await self._direct.outcome(conversation, id)
                return (await self._views.conversation(person, conversation)).call(outcome)
            case r.Decide():
                await self._decisions.decide(person, request.conversation, request.decisions)
            case r.UndoReceipt():
                return await self._receipt_undo.undo(tab, request)
            case r.PreviewEdit():
                edit = (request.conversation, request.interrupt, request.arguments)
                return await self._previews.follow_edit(*await self._decisions.check_edit(person, *edit))
            case r.ListAllowed():
                return await self._allowed.listed(person, request.conversation)
            case r.Withdraw():
                await self._allowed.withdraw(person, request.conversation, request.id)
            case r.ReadHandle():
                return await self._decisions.read_handle(person, request.conversation, request.handle)
            case r.ReadAttachment():
                return await self._attachments.read_part(person, request)
            case r.ReadFile():
                return await self._attachments.read_argument(person, request)
            case r.Leave():
                following.leave(request.conversation)
            case r.About():
                return await self._in_chat(tab, following, request)
            case r.Discover():
                self._discovery.listen(tab)
                self._inbox.listen(tab)
            case r.Describe():
                view = self._views.apps(person)
                return view.detail(view.get(request.app), tab)
            case r.Show():
                app = self._views.apps(person).get(request.app)
                app.tab.send(Flash(app=app.ref.name))
            case r.Observe():
                self._discovery.observe(tab, request.app, request.key)
            case r.ListBots():
                return [self._bots.info(bot) for bot in self._bots.menu(person)]
            case r.ListConversations():
                return await self._chats.listed(person, request.bot)
            case r.ListMemories() | r.Forget():
                return await self._ask_feature("memory", person, request)
            case r.IssueTicket():
                return self._links.issue_ticket(tab, request.origin)
            case r.RedeemTicket():
                self._links.redeem_ticket(tab, request.ticket)
            case r.IssueLinkCode():
                return await self._links.issue_code(person)
            case r.RedeemLinkCode():
                return await self._links.redeem_code(person, request.code)
            case r.Open():
                raise AssertionError("`open` goes on after its reply, so it has a method of its own.")
            case _:
                assert_never(request)
        return None

    async def _in_chat(self, tab: Tab, following: Following, request: r.About) -> Json:
        person = tab.person
        conversation = await self._chats.get(person, request.conversation)
        match request:
            case r.Send():
                here = self._apps_here(tab, request.tab)
                await self._chats.say(
                    person, conversation, request.id, request.text, here, request.options, request.attachments or ()
                )
            case r.Upload():
                return await self._attachments.upload_part(person, conversation, request)
            case r.RemoveAttachment():
                await self._attachments.remove(conversation, request.id)
            case r.EditMessage() | r.Regenerate():
                here = self._apps_here(tab, request.tab)
                if question := await self._branching.replace(person, conversation, request, here):
                    return question
            case r.ShowVersion():
                self._branching.show_version(person, conversation, request.run)
            case r.RunOffer():
                self._chats.adopt(person, conversation, self._presence.in_page(tab), take_over=True)
                self._calls.run_offer(person, conversation, request.id, request.alias, request.arguments)
            case r.ListOffers():
                return await self._calls.offers(person, conversation)
            case r.Stop():
                self._chats.stop(conversation)
            case r.Retry():
                self._chats.retry(person, conversation)
            case r.Pair():
                self._chats.pair(person, conversation, request.app)
                following.warm(conversation)
            case r.Unpair():
                self._groups.remove(conversation, request.app)
            case r.Undo():
                return await self._undo.turn(person, conversation, request)
            case r.SetVariables():
                await self._chats.set_variables(conversation, request.values)
            case r.SaveMacro() | r.DeleteMacro():
                await self._ask_feature("flows", person, request)
            case r.Rate():
                await self._ask_feature("feedback", person, request)
            case r.Delete():
                await self._conversations.delete(conversation.id)
        await conversation.stored()  # The reply is the acknowledgement.
        return None

    def _apps_here(self, tab: Tab, other: str | None) -> list[App]:
        """Those that a message pairs with: in the chat's own page, or in the tab that it speaks for."""
        page = self._presence.tabs.get(other) if other else tab
        return self._presence.in_page(page) if page else []

    async def _ask_feature(self, feature: str, person: Person, request: object) -> Json:
        if handler := self._handlers.get(type(request)):
            return await handler(person, request)
        raise NotFound(phrase("request.feature_missing", feature=feature))

    def submit(self, tab: Tab, request: r.CallCommand, find: FindApps, listener: Listener) -> None:
        self._direct.submit(tab.person, _direct_call(request), find, listener)

    def candidates(self, tab: Tab, following: Following, wanted: str) -> Candidates:
        """The apps of this name that are in the page or paired with its chat or, with none of those, all of them."""
        apps = self._discovery.candidates(tab, wanted)
        paired = {member.id for each in following.conversations.values() for member in each.state.members}
        if near := [app for app in apps if app.ref.id in paired or tab.holds(app.tab)]:
            return Candidates(near)
        # A signed-in user's other tab may be on another device, so it is never picked for them.
        return Candidates(apps, ask=tab.person.kind == "user" and all(app.ref.id != wanted for app in apps))


def _direct_call(request: r.CallCommand) -> DirectCall:
    return DirectCall(request.id, request.app, request.command, request.arguments, request.bot)
