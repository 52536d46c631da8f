"""Running a function, a chain, a bot or an action by name, in a conversation of its own."""

import asyncio
from contextlib import suppress

from tabwire.core.admission.admission import Admission
from tabwire.core.agent.bots import Bots, retention_of
from tabwire.core.chats.chats import Chats
from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.definitions.base import Definition, body_of
from tabwire.core.definitions.bot import BUILT_IN
from tabwire.core.definitions.library import Library
from tabwire.core.pairing.groups import Groups
from tabwire.core.pairing.presence import Presence
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.core.tools.variables import check_settable
from tabwire.errors import Forbidden, Invalid, NotFound
from tabwire.features.flows.access import is_macro, is_private, require_run
from tabwire.features.flows.call_graph import CallGraph
from tabwire.features.flows.chain_spec import Chain
from tabwire.features.flows.function_spec import ApplyAction, Function, Runnable
from tabwire.features.flows.report import RUN, RunReport, journal_of, report, was_test
from tabwire.features.flows.run_options import RunOptions, launch_input, plan_chain
from tabwire.features.flows.toolset import compiled
from tabwire.features.objects.actions import TRIED_DRAFT
from tabwire.features.objects.datatypes import Typed, conform_all
from tabwire.features.objects.spec import Action
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.events import MessageAdded, VariablesSet
from tabwire.store.logs import Header
from tabwire.values import JsonObject, checked, digest, dumps

_KINDS = ("function", "chain", "bot")


def _applying(action: Action) -> Function:
    """A function that does nothing but apply the action, so that it passes the gate as any other call does."""
    arguments = {each.name: f"{{{{ {each.name} }}}}" for each in action.parameters}
    block = ApplyAction(block="action", name="action", action=action.name, arguments=arguments)
    inputs = [Typed(name=name, type="any", optional=True) for name in arguments]  # The action checks them itself.
    return Function(name=action.name, inputs=inputs, blocks=[block])


class Launcher:
    def __init__(
        self,
        library: Library,
        call_graph: CallGraph,
        bots: Bots,
        conversations: Conversations,
        engine: Engine,
        admission: Admission,
        presence: Presence,
        groups: Groups,
        chats: Chats,
        limits: Limits,
    ) -> None:
        self._library = library
        self._call_graph = call_graph
        self._bots = bots
        self._conversations = conversations
        self._engine = engine
        self._admission = admission
        self._presence = presence
        self._groups = groups
        self._chats = chats
        self._limits = limits

    async def start(self, person: Person, wanted: str, options: RunOptions) -> Conversation:
        """`wanted` is a name, or `<kind>:<name>` where several kinds have it."""
        person.require("call")
        if options.test and "author" not in person.scopes:
            raise Forbidden(phrase("flows.test_needs_author"))
        checked([options.input, options.arguments])
        kind, name = self._resolve(wanted)
        if kind != "chain" and (unfit := options.for_chains()):
            raise Invalid(phrase("flows.option_of_chains", option=unfit[0]))
        id = digest([RUN, person.user, kind, name, options.id])
        if kind == "bot":
            return await self._start_bot(person, id, name, options)
        action = self._choose_action(person, name, options) if kind == "action" else None
        model = Function if kind == "function" else Chain
        definition = _applying(action) if action else self._choose(person, model, name, options)
        function, input = compiled(definition, self._call_graph), options.input
        reused: JsonObject = {}
        if kind == "chain":
            reuse = await self.get(person, options.reuse) if options.reuse else None
            earlier = journal_of(reuse) if reuse else {}
            if options.reuse and earlier.get("asked", {}).get("flow") != f"chain:{name}":
                raise Invalid(phrase("flows.run_of_other_chain", name=name))
            names = {each.name for each in function.inputs}
            input = {k: v for k, v in earlier.get("asked", {}).get("input", {}).items() if k in names} | input
            function, reused = plan_chain(function, options, earlier, of_test=bool(reuse and was_test(reuse)))
        conform_all(function.inputs, input, "The input ")
        about: JsonObject = {"flow": f"{kind}:{name}", "staged": kind == "function", "macro": is_macro(definition)}
        about["version"] = None if options.draft else self._library.entry(kind, name).version
        if action and options.draft:
            about[TRIED_DRAFT] = body_of(action)
        launch = launch_input(function, input, options, reused=reused, private=is_private(definition, person), **about)
        apps = (await self._call_graph.effects_of(function.blocks, BUILT_IN, person)).apps

        def begin(conversation: Conversation) -> None:
            for app in sorted(apps):
                if len(candidates := self._presence.named(person, app)) == 1:
                    self._groups.add(conversation, candidates[0])
            self._engine.start(conversation, RUN, "flow", launch, person)

        header = Header(
            id, "call", person.user, "", None, None, None, self._conversations.clock(), tenant=person.tenant
        )
        return await self._admission.once(person, header, begin, [options.input, options.arguments])

    async def get(self, person: Person, id: str) -> Conversation:
        person.require("call")
        conversation = await self._conversations.get(id)
        header, state = conversation.header, conversation.state
        if header.user != person.user or person.bot not in (None, header.bot) or RUN not in state.runs | state.endings:
            raise gone()
        return conversation

    async def report(self, person: Person, conversation: Conversation, seconds: float | None) -> RunReport:
        """The report once the run has ended, or its progress after `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._conversations.ending(conversation, RUN)
        while True:  # Report an ending only once it has been committed.
            seq = conversation.buffer.next_seq
            await conversation.stored()
            if RUN not in conversation.state.endings or seq == conversation.buffer.next_seq:
                return report(conversation, person)

    async def stop(self, conversation: Conversation) -> None:
        self._chats.stop(conversation)
        await conversation.stored()

    def _resolve(self, wanted: str) -> tuple[str, str]:
        kind, _, name = wanted.rpartition(":")
        named = ["action"] if kind == "action" else [each for each in _KINDS if kind in ("", each)]
        kinds = [each for each in named if self._library.find(each, name)]
        if not kinds:
            raise NotFound(phrase("definition.not_found", kind=kind or "function, chain or bot", name=name))
        if len(kinds) > 1:
            raise Invalid(phrase("flows.ambiguous_name", name=name, choices=" or ".join(f"{k}:{name}" for k in kinds)))
        return kinds[0], name

    def _choose(self, person: Person, model: type[Function | Chain], name: str, options: RunOptions) -> Runnable:
        library = self._library
        if person.bot:
            raise Forbidden(phrase("auth.token_tied_to_bot", bot=person.bot))
        if options.draft:
            person.require("author")
            draft: Runnable = library.draft(model, name)
            self._refuse_faults(draft)
            return draft
        definition: Runnable = library.published(model, name)[0]
        require_run(person, definition)
        # Overriding or skipping steps amounts to editing the chain, so only an author may do it.
        if set(options.for_chains()) - {"all_responses"}:
            person.require("author")
        if options.bot:
            self._bots.choose(person, options.bot)
        return definition

    def _choose_action(self, person: Person, name: str, options: RunOptions) -> Action:
        """Only authors, since anyone else would get round the presets and approvals of the bots that bind it."""
        person.require("author")
        if person.bot:
            raise Forbidden(phrase("auth.token_tied_to_bot", bot=person.bot))
        if not options.draft:
            return self._library.published(Action, name)[0]
        self._refuse_faults(draft := self._library.draft(Action, name))
        return draft

    def _refuse_faults(self, draft: Definition) -> None:
        for fault in self._library.faults(draft):
            raise Invalid(phrase("flows.bad_input", where=".".join(map(str, fault.path)), problem=fault.message))

    async def _start_bot(self, person: Person, id: str, name: str, options: RunOptions) -> Conversation:
        bot, version = self._bots.choose(person, name, draft=options.draft)
        if not bot.usage.function:
            raise Forbidden(phrase("flows.bot_not_a_function", name=name))
        if options.test:
            raise Invalid(phrase("flows.option_test"))
        variables: JsonObject = {v.name: options.input[v.name] for v in bot.variables if v.name in options.input}
        check_settable(bot, variables)
        rest = {key: value for key, value in options.input.items() if key not in variables}
        text = next(iter(rest.values())) if len(rest) == 1 else None
        text = text if isinstance(text, str) else dumps(rest)
        if not rest or not text.strip() or len(text) > self._limits.message_chars:
            raise Invalid(phrase("flows.bad_bot_input", message_chars=self._limits.message_chars))

        def begin(conversation: Conversation) -> None:
            if variables:
                conversation.append(VariablesSet(values=variables))
            conversation.append(MessageAdded(id=RUN, role="user", text=text, run=RUN))
            self._engine.start(conversation, RUN, "turn", {"text": text}, person, exclusive=True)

        header = Header(
            id,
            "run",
            person.user,
            bot.name,
            version,
            retention_of(bot),
            None,
            self._conversations.clock(),
            tenant=person.tenant,
        )
        return await self._admission.once(person, header, begin, options.input, message=True)
