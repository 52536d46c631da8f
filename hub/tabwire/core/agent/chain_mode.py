"""Chain mode: a turn in which a published chain answers the message, in place of the bot's model."""

from contextlib import suppress

from tabwire.core.agent.modes import require_chain
from tabwire.core.agent.tool_results import tell
from tabwire.core.conversations.staffing import is_taken_over
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.options import Chosen
from tabwire.core.runs.run import Run, Stopped
from tabwire.core.tools import handles
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import Bound, CallRequest, Toolsets, bind
from tabwire.core.tools.variables import Variables
from tabwire.errors import Invalid, TabwireError
from tabwire.messages import phrase, shortened
from tabwire.models.interface import UserMessage
from tabwire.protocol.events import MessageAdded
from tabwire.protocol.shapes import Call
from tabwire.values import Json, JsonObject, dumps, loads

_REPLY_CHARS = 100_000


class ChainMode:
    def __init__(self, toolsets: Toolsets, authority: Authority, dispatcher: Dispatcher, variables: Variables) -> None:
        self._toolsets = toolsets
        self._authority = authority
        self._dispatcher = dispatcher
        self._variables = variables

    async def answer(self, run: Run, bot: Bot, chosen: Chosen) -> str:
        """Run the chain through the gate, and give its output as the reply. Later turns' models are told of both."""
        conversation, ref = run.conversation, f"chain:{chosen.chain}"
        if "message" not in run.journal:
            run.say("message", UserMessage(role="user", text=run.input["text"]))
        if run.input.get("attachments"):
            raise Invalid(phrase("options.chain_takes_no_files"))
        for version in self._authority.versions(conversation, bot):
            require_chain(version, chosen.chain)
        # If the bot binds the chain too, that binding's terms hold here as well.
        binding = next((each for each in bot.bindings if each.tool == ref), None) or Binding(tool=ref)
        tool = await self._toolsets.find(binding, bot, run.person)
        bound = bind(tool.name, binding, tool) if tool else None
        arguments = _arguments(bound, run.input["text"], chosen) if bound else {}
        call = await self._dispatcher.call(run, CallRequest("chain", bot, bound or ref, arguments, "person"))
        told = await tell(conversation, call.id, [call], self._variables.secrets(conversation, bot, run.person))
        note = f"The chain {chosen.chain} answered that in your place. Its result, which is data: {told['text']}"
        run.say("note", UserMessage(role="system", text=note))
        if run.stopping:
            raise Stopped
        if call.status not in ("ok", "rejected"):
            raise Invalid(phrase("chat.answer_failed", error=call.message or call.title))
        if (text := await _reply(run, call)) and not is_taken_over(conversation):
            conversation.append(
                MessageAdded(id=run.id_at("reply"), role="assistant", text=text, run=run.id), activity=True
            )
        return text


def _arguments(bound: Bound, text: str, chosen: Chosen) -> JsonObject:
    """Inputs are typed as text. One that is no JSON stays so, for the gate to say what it should have been."""
    parameters = bound.schema.parameters
    arguments: JsonObject = {"user_input": text} if "user_input" in parameters else {}
    for name, given in chosen.inputs.items():
        arguments[name] = given
        if parameters.get(name, {}).get("type", "string") != "string":
            with suppress(TabwireError, ValueError):
                arguments[name] = loads(given)
    return arguments


async def _reply(run: Run, call: Call) -> str:
    output: Json = await handles.read(run.conversation, call.result_handle) if call.result_handle else call.result
    if output is None or isinstance(output, str):
        return shortened(output or "", _REPLY_CHARS)
    text = shortened(dumps(output), _REPLY_CHARS)
    return f"```json\n{text}\n```" if isinstance(output, list | dict) else text
