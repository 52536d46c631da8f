"""Running a function, a chain or a bot by name, in a conversation of its own."""

import asyncio
from contextlib import suppress

from tabwire.core.agent.bots import retention_of
from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.definitions.bot import BUILT_IN
from tabwire.core.hub import Hub
from tabwire.core.tools.variables import check_settable
from tabwire.errors import Forbidden, Invalid, NotFound
from tabwire.features.flows.chain_spec import Chain
from tabwire.features.flows.function_spec import Function, Runnable
from tabwire.features.flows.launch import RunOptions, launch_input, plan_chain
from tabwire.features.flows.reach import Reach
from tabwire.features.flows.report import RUN, RunReport, journal_of, report
from tabwire.features.flows.toolset import compiled, is_macro, is_private
from tabwire.features.objects.access import require_use
from tabwire.features.objects.datatypes import conform_all
from tabwire.person import Person
from tabwire.protocol.events import MessageAdded, VariablesSet
from tabwire.store.logs import Header
from tabwire.values import JsonObject, checked, digest, dumps

_KINDS = ("function", "chain", "bot")


class Launches:
    def __init__(self, hub: Hub, reach: Reach) -> None:
        self._hub = hub
        self._reach = reach

    async def start(self, person: Person, wanted: str, options: RunOptions) -> Conversation:
        """`wanted` is a name, or `<kind>:<name>` where several kinds have it."""
        hub = self._hub
        person.require("call")
        if options.test and "author" not in person.scopes:
            raise Forbidden('A test run needs the "author" scope. Use an author\'s token, or leave out "test".')
        checked([options.input, options.arguments])
        kind, name = self._meant(wanted)
        if kind != "chain" and (unfit := options.for_chains()):
            raise Invalid(f"Only a chain has the option {unfit[0]}.")
        id = digest([RUN, person.user, kind, name, options.id])
        if kind == "bot":
            return await self._start_bot(person, id, name, options)
        definition = self._choose(person, Function if kind == "function" else Chain, name, options)
        function, input = compiled(definition, self._reach), options.input
        reused: JsonObject = {}
        if kind == "chain":
            earlier = journal_of(await self.get(person, options.reuse)) if options.reuse else {}
            if options.reuse and earlier.get("asked", {}).get("flow") != f"chain:{name}":
                raise Invalid(f'The run to reuse is not one of the chain "{name}".')
            names = {each.name for each in function.inputs}
            input = {k: v for k, v in earlier.get("asked", {}).get("input", {}).items() if k in names} | input
            function, reused = plan_chain(function, options, earlier)
        conform_all(function.inputs, input, "The input ")
        about: JsonObject = {"flow": f"{kind}:{name}", "staged": kind == "function", "macro": is_macro(definition)}
        about["version"] = None if options.draft else hub.library.entry(kind, name).version
        launch = launch_input(function, input, options, reused=reused, private=is_private(definition, person), **about)
        apps = (await self._reach.of(function.blocks, BUILT_IN, person)).apps

        def begin(conversation: Conversation) -> None:
            for app in sorted(apps):
                if len(candidates := hub.presence.named(person, app)) == 1:
                    hub.groups.add(conversation, candidates[0])
            hub.engine.start(conversation, RUN, "flow", launch, person)

        header = Header(id, "call", person.user, "", None, None, None, hub.clock())
        return await hub.admission.once(person, header, begin, [options.input, options.arguments])

    async def get(self, person: Person, id: str) -> Conversation:
        person.require("call")
        conversation = await self._hub.conversations.get(id)
        header, state = conversation.header, conversation.state
        if header.user != person.user or person.bot not in (None, header.bot) or RUN not in state.runs | state.endings:
            raise gone()
        return conversation

    async def report(self, person: Person, conversation: Conversation, seconds: float | None) -> RunReport:
        """When the run has ended, or as it stands after `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._hub.conversations.ending(conversation, RUN)
        while True:  # What is reported must be what is stored.
            seq = conversation.buffer.next_seq
            await conversation.stored()
            if RUN not in conversation.state.endings or seq == conversation.buffer.next_seq:
                return report(conversation, person)

    async def stop(self, conversation: Conversation) -> None:
        self._hub.chats.stop(conversation)
        await conversation.stored()

    def _meant(self, wanted: str) -> tuple[str, str]:
        kind, _, name = wanted.rpartition(":")
        kinds = [each for each in _KINDS if kind in ("", each) and self._hub.library.find(each, name)]
        if not kinds:
            raise NotFound(f'There is no {kind or "function, chain or bot"} named "{name}".')
        if len(kinds) > 1:
            raise Invalid(f'Several things are named "{name}". Write {" or ".join(f"{k}:{name}" for k in kinds)}.')
        return kinds[0], name

    def _choose(self, person: Person, model: type[Function | Chain], name: str, options: RunOptions) -> Runnable:
        library = self._hub.library
        if person.bot:
            raise Forbidden(f'This token is tied to the bot "{person.bot}".')
        if options.draft:
            person.require("author")
            draft: Runnable = library.draft(model, name)
            for fault in library.faults(draft):
                raise Invalid(f"{'.'.join(map(str, fault.path))}: {fault.message}")
            return draft
        definition: Runnable = library.published(model, name)[0]
        require_use(person, definition)
        # Changing what a step is given, or leaving out one that guards the next, is changing the chain.
        if set(options.for_chains()) - {"all_responses"}:
            person.require("author")
        if options.bot:
            self._hub.agent.bots.choose(person, options.bot)
        return definition

    async def _start_bot(self, person: Person, id: str, name: str, options: RunOptions) -> Conversation:
        hub = self._hub
        bot, version = hub.agent.bots.choose(person, name, draft=options.draft)
        if not bot.usage.function:
            raise Forbidden(f'The bot "{name}" is not published as a function. Switch that on under its Usage.')
        if options.test:
            raise Invalid("Only a function or a chain has the option test.")
        variables: JsonObject = {v.name: options.input[v.name] for v in bot.variables if v.name in options.input}
        check_settable(bot, variables)
        rest = {key: value for key, value in options.input.items() if key not in variables}
        text = next(iter(rest.values())) if len(rest) == 1 else None
        text = text if isinstance(text, str) else dumps(rest)
        if not rest or not text.strip() or len(text) > hub.limits.message_chars:
            raise Invalid(f'Give the bot 1 to {hub.limits.message_chars:,} characters: {{"user_input": "..."}}.')

        def begin(conversation: Conversation) -> None:
            if variables:
                conversation.append(VariablesSet(values=variables))
            conversation.append(MessageAdded(id=RUN, role="user", text=text, run=RUN))
            hub.engine.start(conversation, RUN, "turn", {"text": text}, person, exclusive=True)

        header = Header(id, "run", person.user, bot.name, version, retention_of(bot), None, hub.clock())
        return await hub.admission.once(person, header, begin, options.input, message=True)
