"""A bot's state and variables: keeping the state on an object, and updating both after a call succeeds."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tabwire.core.chats.chats import Chats
from tabwire.core.conversations import calls
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import Run
from tabwire.core.tools.hooks import CallHook, state_key
from tabwire.core.tools.tool import Bound, CallRequest, Invocation, NotRun, Outcome, Tool
from tabwire.core.tools.variables import HIDDEN, Variables, check_type, current_state, redact
from tabwire.errors import Conflict, Invalid, TabwireError
from tabwire.features.objects.expressions import fill
from tabwire.features.objects.staging import ObjectTransaction
from tabwire.features.objects.store import ChangedMeanwhile, Edit, Objects, validated
from tabwire.features.states.chat_log import ChatLog
from tabwire.features.states.holds import take_hold
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.events import StateEntered
from tabwire.store.database import Database
from tabwire.store.locks import lock_on
from tabwire.templates import render
from tabwire.values import Json, JsonObject, digest

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_MOST_WRITES = 5


def _as_variable(bot: Bot, name: str, value: Json) -> Json:
    """A text variable takes a number as text, since an object's key is often one."""
    as_text = not any(each.name == name and each.type in ("number", "boolean") for each in bot.variables)
    return render("{{ value }}", {"value": value}) if as_text and isinstance(value, int | float | dict) else value


class States(CallHook):
    def __init__(
        self, database: Database, objects: Objects, chats: Chats, variables: Variables, log: ChatLog, limits: Limits
    ) -> None:
        self._database = database
        self._objects = objects
        self._chats = chats
        self._variables = variables
        self._log = log
        self._limits = limits

    def concerns(self, binding: Binding) -> bool:
        return bool(binding.states or binding.next_state or binding.sets or binding.tell_model)

    async def refresh(self, conversation: Conversation, bot: Bot, person: Person) -> None:
        """Read the state again from its object, which may have been changed from outside the conversation."""
        while bot.state_on and bot.states and (key := state_key(bot, conversation.state.variables)):
            before = conversation.state.bot_state
            type = self._objects.type(bot.state_on.type)
            found = await self._objects.get(person.tenant, type, key)
            if (before, key) != (conversation.state.bot_state, state_key(bot, conversation.state.variables)):
                continue  # A call ended meanwhile, so what was read may be older than what is known.
            state = str((found or {}).get(type.current_name(bot.state_on.property)) or bot.states[0])
            if state != current_state(conversation, bot):
                conversation.append(StateEntered(state=state))
            return

    async def change(
        self, conversation: Conversation, bot: Bot, person: Person, values: JsonObject, state: str | None
    ) -> None:
        """Set variables, including locked ones, and the state. The caller must have checked that the person may."""
        if state is not None and state not in bot.states:
            raise Invalid(phrase("states.unknown", state=state, states=", ".join(bot.states) or "none"))
        self._chats.put_variables(conversation, bot, values)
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
        # Tie the call to its object, or a call that was approved for one object could run on another's state.
        if (checked := conversation.state.call_state(call).state_object) is None:
            calls.remember(conversation, call, state_object=[key])
        elif checked != [key]:
            raise NotRun(phrase("states.object_changed", type=on.type))

    async def hold(self, run: Run, request: CallRequest, bound: Bound, tool: Tool) -> bool:
        binding, conversation, on = bound.binding, run.conversation, request.bot.state_on
        if not binding.next_state and (not binding.states or tool.read_only):
            return False
        key = state_key(request.bot, conversation.state.variables)
        subject = digest([run.person.tenant, on.type, key] if on and key else conversation.id)
        take = partial(take_hold, subject, conversation.id, run.id, run.id_at(request.path))
        await conversation.stored()
        deadline = time.monotonic() + self._limits.reach_seconds
        # The holder may be on another node, so this polls.
        while not await self._database.transact(take, lock_on("state", subject)):
            if time.monotonic() > deadline:
                what = on.type if on and key else "conversation"
                raise NotRun(phrase("states.object_busy", what=what))
            await asyncio.sleep(_POLL_SECONDS)
        return True

    async def succeeded(self, invocation: Invocation, outcome: Outcome) -> Outcome:
        binding = invocation.binding
        try:
            if binding.sets or binding.tell_model or binding.next_state:
                await self._follow_up(invocation, outcome.value)
        except TabwireError as error:
            logger.error("The bot %s could not follow up %s.", invocation.request.bot.name, binding.tool)
            return replace(outcome, message=phrase("states.follow_up_failed", error=error))
        return outcome

    async def _follow_up(self, invocation: Invocation, result: Json) -> None:
        run, bot, binding = invocation.run, invocation.request.bot, invocation.binding
        conversation = run.conversation
        known = self._variables.current(conversation, bot, run.person)
        about = {"result": result, "arguments": invocation.arguments}
        about["state"] = binding.next_state or current_state(conversation, bot)
        values: JsonObject = {}
        try:
            filled = {name: _as_variable(bot, name, value) for name, value in fill(binding.sets, known | about).items()}
            for variable in bot.variables:
                check_type(variable, filled.get(variable.name))
            values = filled
        finally:  # The call has run, so the state must advance even if a template fails.
            if binding.next_state:
                key = state_key(bot, conversation.state.variables | values)
                transaction = ObjectTransaction(self._objects, run, invocation.request.path)
                await self._write(bot, run.person, key, binding.next_state, transaction if transaction.root else None)
        if conversation.keeps_state:
            self._chats.put_variables(conversation, bot, values)
        hidden = {variable.name: HIDDEN for variable in bot.variables if variable.hidden}
        if not (message := render(binding.tell_model, known | values | hidden | about).strip()):
            return
        message = message[: self._limits.result_chars]
        if invocation.request.caller == "model":  # The model gets this along with the call's result.
            calls.remember(conversation, invocation.call, message_for_model=message)
        elif conversation.header.kind == "chat":
            message = redact(message, self._variables.secrets(conversation, bot, run.person))
            self._log.enqueue(run.person, conversation, invocation.call.id, "system", message, reply=True)

    async def _write(
        self, bot: Bot, person: Person, key: str | None, state: str, transaction: ObjectTransaction | None = None
    ) -> None:
        """Store the state on its object. Inside a function the edit joins that function's transaction."""
        if bot.state_on is None or key is None:
            return None
        type = self._objects.type(bot.state_on.type)
        property = type.current_name(bot.state_on.property)
        for _ in range(_MOST_WRITES):
            found = await (transaction.get(type, key) if transaction else self._objects.get(person.tenant, type, key))
            if found is None or found.get(property) == state:
                return None
            edit = Edit(type=type.name, key=key, before=found, after=validated(type, found | {property: state}, found))
            if transaction:
                return transaction.stage_follow_up(edit)
            with suppress(ChangedMeanwhile):
                await self._objects.when_free(partial(self._objects.apply, person.tenant, [edit]))
                return None
        raise Conflict(phrase("states.object_keeps_changing", type=type.name, key=key, property=property))
