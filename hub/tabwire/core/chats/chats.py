"""What a person does in a chat."""

from collections.abc import Sequence

from tabwire.core.admission.admission import Admission
from tabwire.core.agent.bots import Bots, retention_of
from tabwire.core.agent.modes import Modes
from tabwire.core.chats.decisions import Decisions
from tabwire.core.chats.takeovers import Takeovers
from tabwire.core.conversations.attachments import attachments_named
from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.conversations.staffing import is_taken_over
from tabwire.core.conversations.tree import SUGGESTIONS
from tabwire.core.definitions.bot import Bot
from tabwire.core.pairing.groups import Groups
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.hooks import PersonalTools
from tabwire.core.tools.variables import check_settable, check_type
from tabwire.errors import Conflict, Invalid, TooLarge
from tabwire.limits import MIB, Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.attachments import Attachment
from tabwire.protocol.events import MessageAdded, VariablesSet
from tabwire.protocol.options import Options
from tabwire.protocol.requests import Opened
from tabwire.protocol.shapes import ConversationInfo, Question
from tabwire.store.logs import Header
from tabwire.values import JsonObject, new_id, size_of

_TITLE_CHARS = 80


def _turn_input(text: str | None, options: Options | None, files: list[Attachment] | None) -> JsonObject:
    input: JsonObject = {} if text is None else {"text": text}
    if files:
        input["attachments"] = [file.id for file in files]
    return input | {"options": options.model_dump(exclude_none=True)} if options else input


def give_title(conversation: Conversation, text: str, files: list[Attachment] | None = None) -> None:
    """A chat takes its title from the first thing that is asked in it."""
    if conversation.header.title is None and conversation.header.kind == "chat":
        text = files[0].name if files and not text.strip() else text
        conversation.header.title = " ".join(text.replace("\0", " ").split())[:_TITLE_CHARS]


class Chats:
    def __init__(
        self,
        conversations: Conversations,
        engine: Engine,
        bots: Bots,
        modes: Modes,
        authority: Authority,
        presence: Presence,
        groups: Groups,
        decisions: Decisions,
        takeovers: Takeovers,
        admission: Admission,
        limits: Limits,
        personal_tools: Sequence[PersonalTools],
    ) -> None:
        self._conversations = conversations
        self._engine = engine
        self._bots = bots
        self._modes = modes
        self._authority = authority
        self._presence = presence
        self._groups = groups
        self._decisions = decisions
        self._takeovers = takeovers
        self._admission = admission
        self._limits = limits
        self._personal_tools = personal_tools

    def create(self, person: Person, bot_name: str, *, draft: bool = False) -> Conversation:
        person.require("chat")
        bot, version = self._bots.choose(person, bot_name, draft=draft)
        self._admission.conversation(person)
        now = self._conversations.clock()
        header = Header(
            new_id(), "chat", person.user, bot.name, version, retention_of(bot), None, now, tenant=person.tenant
        )
        return self._conversations.create(header)

    async def get(self, person: Person, id: str) -> Conversation:
        person.require("chat")
        conversation = await self._conversations.get(id)
        if conversation.header.user != person.user or person.bot not in (None, conversation.header.bot):
            raise gone()
        self._bots.update_unused(conversation)
        return conversation

    async def listed(self, person: Person, bot: str | None) -> list[ConversationInfo]:
        person.require("chat")
        headers = await self._conversations.logs.listed(person.user, person.bot or bot, self._conversations.clock())
        return [self._info(header) for header in headers]

    async def describe(self, conversation: Conversation) -> Opened:
        bots, header = self._bots, conversation.header
        bot = await bots.of(conversation)
        await conversation.stored()
        seq = next((commit.seq for commit in reversed(conversation.commits) if commit.events), 0)
        return Opened(
            conversation=self._info(header),
            bot=bots.info(bot),
            seq=seq,
            choices=self._modes.choices(conversation, bot),
            has_macros=any(each.any_for(header.user, header.bot) for each in self._personal_tools),
        )

    def adopt(self, person: Person, conversation: Conversation, apps: list[App], *, take_over: bool) -> None:
        """Pair with the apps in the chat's own page."""
        if apps := [app for app in apps if self._presence.may_pair(person, app)]:
            for app in self._groups.adopt(conversation, apps, take_over=take_over):
                self._decisions.paired(conversation, app, chosen=False)

    async def say(
        self,
        person: Person,
        conversation: Conversation,
        id: str,
        text: str,
        here: list[App],
        options: Options | None,
        attachments: Sequence[str] = (),
    ) -> str:
        """`send`, with options that the person has chosen."""
        if options and id not in conversation.state.messages:
            self._modes.admit(person, conversation, await self._bots.of(conversation), options)
        return self.send(person, conversation, id, text, here, admitted=options, attachments=attachments)

    def send(
        self,
        person: Person,
        conversation: Conversation,
        id: str,
        text: str,
        here: list[App],
        *,
        queue: bool = False,
        admitted: Options | None = None,
        attachments: Sequence[str] = (),
    ) -> str:
        """Add a message, and return the id of the run that answers it. With `queue`, it waits for the turn before."""
        run = f"turn:{id}"
        if known := conversation.state.messages.get(id):
            return known.run or run
        files = attachments_named(conversation, attachments) if attachments else None
        if not text.strip() and not files:
            raise Invalid(phrase("chat.message_empty"))
        self._authority.require_chat(conversation, person)
        self._admission.message(person, conversation, text, len(attachments))
        give_title(conversation, text, files)
        if self._takeovers.is_for_staff(person, conversation):
            conversation.append(MessageAdded(id=id, role="user", text=text, attachments=files), activity=True)
            return run
        runs = conversation.state.runs
        waiting = [call for call in conversation.state.waiting.values() if runs[call.run].stop_reason is None]
        # An answer is only words, so a message with files begins a turn, in which the model is shown them.
        question = next((call for call in waiting if isinstance(call.interrupt, Question) and not files), None)
        run = question.run if question else run
        message = MessageAdded(id=id, role="user", text=text, run=run, options=admitted, attachments=files)
        conversation.append(message, activity=True)
        if question:
            self._decisions.answer(conversation, question, text)
            return run
        # A request that is with staff stays with them: the person's next words do not withdraw it.
        spared = {call.run for call in waiting if getattr(call.interrupt, "role", None)}
        for earlier in [] if queue else list(conversation.state.runs.values()):
            if earlier.program == "turn" and earlier.id not in spared:
                self._engine.stop(conversation, earlier.id, phrase("call.wrote_instead", text=text[:500]))
        self.start_turn(person, conversation, message, here)
        return run

    def start_turn(self, person: Person, conversation: Conversation, message: MessageAdded, here: list[App]) -> None:
        """Answer a message that has just been admitted and appended, whether it is new or replaces another."""
        for run in [run.id for run in conversation.state.runs.values() if run.program == SUGGESTIONS]:
            self._engine.stop(conversation, run, phrase("call.run_ended"))
        self.adopt(person, conversation, here, take_over=True)
        input = _turn_input(message.text, message.options, message.attachments)
        self._engine.start(conversation, f"turn:{message.id}", "turn", input, person, exclusive=True)

    def stop(self, conversation: Conversation) -> None:
        for run in list(conversation.state.runs.values()):
            if not conversation.is_staff(run.person):
                self._engine.stop(conversation, run.id, phrase("call.stop_pressed"))

    def retry(self, person: Person, conversation: Conversation) -> None:
        if any(run.exclusive for run in conversation.state.runs.values()):
            return  # Pressed twice.
        if is_taken_over(conversation):
            raise Conflict(phrase("takeover.bot_paused"))
        state = conversation.state
        turns = (run for run in state.tree.back_from(state.tree.tip) if run.startswith("turn:"))
        last = state.endings.get(next(turns, ""))
        if last is None or last.status == "done":
            raise Conflict(phrase("chat.nothing_to_retry"))
        self._authority.require_chat(conversation, person)
        self._admission.message(person, conversation)
        asked = next((m for m in reversed(list(state.messages_on_branch())) if m.role == "user"), None)
        heard = asked is None or asked.run in state.said or last.run in state.said
        input = _turn_input(None if heard else asked.text, asked.options, asked.attachments) if asked else {}
        self._engine.start(conversation, f"turn:{new_id()}", "turn", input, person, exclusive=True)

    def pair(self, person: Person, conversation: Conversation, app_id: str) -> None:
        app = self._presence.get(person, app_id)
        self._admission.write(conversation)
        self._groups.add(conversation, app)
        self._decisions.paired(conversation, app, chosen=True)

    async def set_variables(self, conversation: Conversation, values: JsonObject) -> None:
        """As the page, or whoever else acts for the person in the conversation."""
        bot = await self._bots.of(conversation)
        check_settable(bot, values)
        self.put_variables(conversation, bot, values)

    def put_variables(self, conversation: Conversation, bot: Bot, values: JsonObject) -> None:
        for variable in bot.variables:
            check_type(variable, values.get(variable.name))
        known = conversation.state.variables
        if changed := {name: value for name, value in values.items() if name not in known or known[name] != value}:
            if size_of(known | changed) > self._limits.state_bytes:
                raise TooLarge(phrase("variable.too_large", mib=self._limits.state_bytes // MIB))
            self._admission.write(conversation, changed, replaces={name: known.get(name) for name in changed})
            conversation.append(VariablesSet(values=changed))

    def _info(self, header: Header) -> ConversationInfo:
        return ConversationInfo(
            id=header.id,
            title=header.title or "",
            bot=header.bot,
            active_at=header.active_at,
            expires_at=self._conversations.logs.expires_at(header),
        )
