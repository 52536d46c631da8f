"""A bot's state and data: keeping the state on an object, and what follows from a call that succeeds."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection, delete, insert, select

from tabwire.core.conversations import calls
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.bot import Bot
from tabwire.core.hub import Hub
from tabwire.core.runs.run import Run
from tabwire.core.tools.authority import current_state
from tabwire.core.tools.hooks import CallHook, state_key
from tabwire.core.tools.tool import Bound, CallRequest, Invocation, NotRun, Outcome, Tool
from tabwire.core.tools.variables import HIDDEN, check_type, redact
from tabwire.errors import Conflict, Invalid, TabwireError
from tabwire.features.channels.tables import state_holds as holds
from tabwire.features.objects.expressions import fill
from tabwire.features.objects.staging import Desk
from tabwire.features.objects.store import ChangedMeanwhile, Edit, Objects, whole
from tabwire.features.states.chat_log import ChatLog
from tabwire.person import Person
from tabwire.protocol.events import StateEntered
from tabwire.store.tables.conversations import audit
from tabwire.templates import render
from tabwire.values import Json, JsonObject, digest

logger = logging.getLogger(__name__)

_AGAIN_SECONDS = 0.1
_MOST_WRITES = 5


def _as_variable(value: Json) -> Json:
    """A variable is text or a list, and an object's key is often a number."""
    return render("{{ value }}", {"value": value}) if isinstance(value, int | float | dict) else value


class States(CallHook):
    def __init__(self, hub: Hub, objects: Objects, log: ChatLog) -> None:
        self._hub = hub
        self._objects = objects
        self._log = log

    async def refresh(self, conversation: Conversation, bot: Bot, person: Person) -> None:
        """Follow the object, which anything may have changed."""
        while bot.state_on and bot.states and (key := state_key(bot, conversation.state.variables)):
            before = conversation.state.bot_state
            found = await self._objects.get(person.tenant, self._objects.type(bot.state_on.type), key)
            if (before, key) != (conversation.state.bot_state, state_key(bot, conversation.state.variables)):
                continue  # A call ended meanwhile, so what was read may be older than what is known.
            state = str((found or {}).get(bot.state_on.property) or bot.states[0])
            if state != current_state(conversation, bot):
                conversation.append(StateEntered(state=state))
            return

    async def change(
        self, conversation: Conversation, bot: Bot, person: Person, values: JsonObject, state: str | None
    ) -> None:
        """For those who may set anything."""
        if state is not None and state not in bot.states:
            raise Invalid(f'The bot has no state "{state}". It has: {", ".join(bot.states) or "none"}.')
        self._hub.chats.put_variables(conversation, bot, values)
        if state is not None:
            await self._write(bot, person, state_key(bot, conversation.state.variables), state)
            conversation.append(StateEntered(state=state))

    async def check(self, run: Run, request: CallRequest, bound: Bound) -> None:
        conversation, on = run.conversation, request.bot.state_on
        if on is None or not (bound.binding.states or bound.binding.next_state):
            return
        await self.refresh(conversation, request.bot, run.person)
        call, key = (
            conversation.state.calls[run.id_at(request.path)],
            state_key(request.bot, conversation.state.variables),
        )
        # Otherwise a call that was approved for one object would be let through by the state of another.
        if (checked := conversation.state.call_state(call).state_object) is None:
            calls.remember(conversation, call, state_object=[key])
        elif checked != [key]:
            raise NotRun(f"The conversation has moved on to another {on.type} since this was asked for.")

    async def hold(self, run: Run, request: CallRequest, bound: Bound, tool: Tool) -> bool:
        binding, conversation, on = bound.binding, run.conversation, request.bot.state_on
        if not binding.next_state and (not binding.states or tool.read_only):
            return False
        key = state_key(request.bot, conversation.state.variables)
        subject = digest([run.person.tenant, on.type, key] if on and key else conversation.id)
        call, same = run.id_at(request.path), holds.c.subject == subject

        def take(connection: Connection) -> bool:
            ended = select(audit.c.call).where(audit.c.call == holds.c.call).exists()
            connection.execute(delete(holds).where((holds.c.call == call) | (same & ended)))
            others = (holds.c.conversation != conversation.id) | (holds.c.run != run.id)
            if connection.scalar(select(holds.c.call).where(same & others).limit(1)):
                return False
            connection.execute(
                insert(holds).values(call=call, conversation=conversation.id, run=run.id, subject=subject)
            )
            return True

        await conversation.stored()
        deadline = time.monotonic() + self._hub.limits.reach_seconds
        while not await self._hub.database.transact(take):  # The holder may be on another node, so this polls.
            if time.monotonic() > deadline:
                what = on.type if on and key else "conversation"
                raise NotRun(f"Something else is changing this {what}. Try again later.")
            await asyncio.sleep(_AGAIN_SECONDS)
        return True

    async def succeeded(self, invocation: Invocation, outcome: Outcome) -> Outcome:
        binding = invocation.binding
        try:
            if binding.sets or binding.tell_model or binding.next_state:
                await self._follow(invocation, outcome.value)
        except TabwireError as error:
            logger.error("The bot %s could not follow up %s.", invocation.request.bot.name, binding.tool)
            return replace(outcome, message=f"It ran, but what should follow from it failed. {error}")
        return outcome

    async def _follow(self, invocation: Invocation, result: Json) -> None:
        run, bot, binding = invocation.run, invocation.request.bot, invocation.binding
        conversation = run.conversation
        known = self._hub.variables.current(conversation, bot, run.person)
        about = {"result": result, "arguments": invocation.arguments}
        about["state"] = binding.next_state or current_state(conversation, bot)
        values: JsonObject = {}
        try:
            filled = {name: _as_variable(value) for name, value in fill(binding.sets, known | about).items()}
            for variable in bot.variables:
                check_type(variable, filled.get(variable.name))
            values = filled
        finally:  # The call has happened, so a fault in a template must not leave it on offer again.
            if binding.next_state:
                key = state_key(bot, conversation.state.variables | values)
                desk = Desk(self._objects, run, invocation.request.path)
                await self._write(bot, run.person, key, binding.next_state, desk if desk.root else None)
        self._hub.chats.put_variables(conversation, bot, values)
        hidden = {variable.name: HIDDEN for variable in bot.variables if variable.hidden}
        if not (message := render(binding.tell_model, known | values | hidden | about).strip()):
            return
        message = message[: self._hub.limits.result_chars]
        if invocation.request.caller == "model":  # It is about to be told its result.
            calls.remember(conversation, invocation.call, message_for_model=message)
        elif conversation.header.kind == "chat":
            message = redact(message, self._hub.variables.secrets(conversation, bot, run.person))
            self._log.hand(run.person, conversation, invocation.call.id, "system", message, reply=True)

    async def _write(self, bot: Bot, person: Person, key: str | None, state: str, desk: Desk | None = None) -> None:
        """Inside a function the edit goes to its `desk`, to be applied with the rest or not at all."""
        if bot.state_on is None or key is None:
            return None
        type, property = self._objects.type(bot.state_on.type), bot.state_on.property
        for _ in range(_MOST_WRITES):
            found = await (desk.get(type, key) if desk else self._objects.get(person.tenant, type, key))
            if found is None or found.get(property) == state:
                return None
            edit = Edit(type=type.name, key=key, before=found, after=whole(type, found | {property: state}))
            if desk:
                return desk.stage_follow_up(edit)
            with suppress(ChangedMeanwhile):
                await self._objects.when_free(partial(self._objects.apply, person.tenant, [edit]))
                return None
        raise Conflict(f'The {type.name} "{key}" keeps changing, so its {property} could not be set.')
