"""Answering one socket's requests."""

from collections.abc import Callable
from typing import assert_never

from tabwire.core.hub import Hub
from tabwire.core.pairing.tabs import App, Tab
from tabwire.features.flows.saved_macros import Macros
from tabwire.features.memory.memories import Memories
from tabwire.protocol import requests as r
from tabwire.protocol.frames import Flash
from tabwire.transport.websocket.following import Following
from tabwire.values import Json


class Requests:
    def __init__(self, hub: Hub, tab: Tab, following: Following) -> None:
        self._hub = hub
        self._tab = tab
        self._following = following

    async def open(self, request: r.Open, reply: Callable[[Json], None]) -> None:
        hub, person = self._hub, self._tab.person
        if request.conversation:
            conversation = await hub.chats.get(person, request.conversation)
        else:
            conversation = hub.chats.create(person, request.bot, draft=request.draft)
        self._following.add(conversation)
        reply(await hub.chats.describe(conversation))
        await self._following.catch_up(conversation, request.after)

    async def answer(self, request: r.RequestBody) -> Json:
        hub, tab, person = self._hub, self._tab, self._tab.person
        match request:
            case r.CallCommand():
                await hub.presence.await_return(person, request.app)
                near, apps = self._meant(request.app)
                # A signed-in user's other tab may be on another device, so it is never picked for them.
                ask = person.kind == "user" and not near and all(app.ref.id != request.app for app in apps)
                call = (request.app, request.command, request.arguments, request.bot)
                conversation = await hub.calls.start(person, request.id, near or apps, *call, ask=ask)
                return (await hub.views.conversation(person, conversation)).call(await hub.calls.outcome(conversation))
            case r.Decide():
                await hub.decisions.decide(person, request.conversation, request.decisions)
            case r.ReadHandle():
                return await hub.decisions.read_handle(person, request.conversation, request.handle)
            case r.Leave():
                self._following.leave(request.conversation)
            case r.About():
                return await self._in_chat(request)
            case r.Discover():
                hub.discovery.listen(tab)
                hub.inbox.listen(tab)
            case r.Describe():
                view = hub.views.apps(person)
                return view.detail(view.get(request.app), tab)
            case r.Show():
                app = hub.views.apps(person).get(request.app)
                app.tab.send(Flash(app=app.ref.name))
            case r.Observe():
                hub.discovery.observe(tab, request.app, request.key)
            case r.ListBots():
                return [hub.agent.bots.info(bot) for bot in hub.agent.bots.menu(person)]
            case r.ListConversations():
                return await hub.chats.listed(person, request.bot)
            case r.ListMemories():
                return await hub.feature(Memories).own(person, request.bot)
            case r.Forget():
                await hub.feature(Memories).forget_own(person, request.bot, request.id)
            case r.IssueTicket():
                return hub.links.issue_ticket(tab, request.origin)
            case r.RedeemTicket():
                hub.links.redeem_ticket(tab, request.ticket)
            case r.IssueLinkCode():
                return await hub.links.issue_code(person)
            case r.RedeemLinkCode():
                return await hub.links.redeem_code(person, request.code)
            case r.Open():
                raise AssertionError("`open` goes on after its reply, so it has a method of its own.")
            case _:
                assert_never(request)
        return None

    async def _in_chat(self, request: r.About) -> Json:
        hub, person = self._hub, self._tab.person
        conversation = await hub.chats.get(person, request.conversation)
        match request:
            case r.Send():
                page = hub.presence.tabs.get(request.tab) if request.tab else self._tab
                here = hub.presence.in_page(page) if page else []
                await hub.chats.say(person, conversation, request.id, request.text, here, request.options)
            case r.RunOffer():
                hub.chats.adopt(person, conversation, hub.presence.in_page(self._tab), take_over=True)
                hub.calls.run_offer(person, conversation, request.id, request.alias, request.arguments)
            case r.ListOffers():
                return await hub.calls.offers(person, conversation)
            case r.Stop():
                hub.chats.stop(conversation)
            case r.Retry():
                hub.chats.retry(person, conversation)
            case r.Pair():
                hub.chats.pair(person, conversation, request.app)
                self._following.warm(conversation)
            case r.Unpair():
                hub.groups.remove(conversation, request.app)
            case r.Undo():
                hub.chats.undo(person, conversation, request.run)
            case r.SetVariables():
                await hub.chats.set_variables(conversation, request.values)
            case r.SaveMacro():
                await hub.feature(Macros).save(person, conversation, request.run, request.title)
            case r.DeleteMacro():
                await hub.feature(Macros).delete(person, request.alias.removeprefix("macro:"))
            case r.Delete():
                await hub.conversations.delete(conversation.id)
        await conversation.stored()  # The reply is the acknowledgement.
        return None

    def _meant(self, wanted: str) -> tuple[list[App], list[App]]:
        """The apps of this name that are in the page or paired with its chat, and all of them."""
        apps = self._hub.discovery.candidates(self._tab, wanted)
        paired = {member.id for each in self._following.conversations.values() for member in each.state.members}
        return [app for app in apps if app.ref.id in paired or self._tab.holds(app.tab)], apps
