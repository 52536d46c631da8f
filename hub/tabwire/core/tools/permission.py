"""The terms on which one person may run one binding at this moment, and what they say of a call."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.binding import Binding, Override
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.rule_operations import CannotJudge
from tabwire.core.definitions.rules import compile_rule
from tabwire.core.pairing.tabs import App
from tabwire.core.tools import allowances
from tabwire.core.tools.provenance import Provenance
from tabwire.core.tools.tool import Caller, Step, Tool
from tabwire.core.tools.variables import Variables, current_state
from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import AskingRule, Call
from tabwire.values import Json, JsonObject


class Ruling(NamedTuple):
    """What the bindings say of one call, before any Allow."""

    refusal: str | None = None
    asks: bool = False
    approver: str | None = None
    asking_rule: AskingRule | None = None
    may_allow: bool = False
    rule: str | None = None
    """For Activity: the rule that refuses it, or else the rule that lets it through if nothing asks."""
    repeats: bool = False


_RUNS = Ruling()


def target_of(tool: Tool, app: App | None) -> str | None:
    """Where a call goes, named as a source of text is."""
    return app.ref.origin if app else tool.destination


@dataclass(frozen=True, slots=True)
class Permission:
    person: Person
    caller: Caller
    terms: tuple[tuple[Bot, Binding], ...]
    """The pinned binding and, if it differs, the live one. The call must satisfy each."""
    step: Step | None
    conversation: Conversation
    variables: Variables
    provenance: Provenance

    @property
    def overrides(self) -> Mapping[str, Override]:
        """An override limits what a call can do, so the live ones count too."""
        return self.terms[0][1].parameters | self.terms[-1][1].parameters

    @property
    def has_rules(self) -> bool:
        return any(binding.has_rules for _, binding, _ in self._bindings())

    @property
    def heeds_allow(self) -> bool:
        """A token that chats gains nothing from what a person has chosen. A caller's Allow was given to it."""
        if self.conversation.is_staff(self.person):  # An Allow in a chat is its own person's.
            return False
        return "approve" in self.person.scopes or self.conversation.header.kind == "caller"

    def refusal_on(self, app: App | None) -> str | None:
        for bot, binding in self.terms if app else ():
            if app and (origins := binding.origins or bot.app_origins) and app.ref.origin not in origins:
                return phrase("bot.app_forbidden", app=app.ref.title, origin=app.ref.origin)
        return None

    def may_ask(self, tool: Tool, app: App | None) -> bool:
        """False if the call will start whatever its arguments are."""
        if self.has_rules:
            return True
        ruling = self.ruling(tool, app, {})
        return ruling.asks and not (self.caller == "person" and ruling.may_allow and self.allow(tool, app))

    def allow(self, tool: Tool, app: App | None) -> allowances.Allow | None:
        return allowances.find(self.conversation, tool, app)

    def is_allowed(self, ruling: Ruling, tool: Tool, app: App | None, sources: list[str]) -> bool:
        """Whether an Allow covers a call that text from these sources could have steered."""
        allow = self.allow(tool, app) if ruling.may_allow else None
        return allow is not None and all(source in allow["sources"] for source in sources)

    def written(self, arguments: JsonObject, given: JsonObject) -> JsonObject:
        """The arguments that a model may have written: itself, through a function, or by way of a variable."""
        if self.caller == "person":
            return {}
        fixed = {each.name for bot, _ in self.terms for each in bot.variables if each.app or each.hidden}
        overrides = self.overrides
        return {
            name: value
            for name, value in arguments.items()
            if (overrides[name].variable not in (None, *fixed) if name in overrides else name in given)
        }

    def other_sources(self, tool: Tool, app: App | None, call: Call, written: JsonObject) -> list[str]:
        """Those whose text could have steered this call."""
        return self.provenance.sources(self.conversation, call, target_of(tool, app)) if written else []

    def withholds(self, tool: Tool, app: App, call: Call, arguments: JsonObject, given: JsonObject) -> bool:
        """Whether the page must not see these arguments yet, because they may hold another source's text."""
        state = self.conversation.state.call_state(call)
        if state.approved or not (sources := self.other_sources(tool, app, call, self.written(arguments, given))):
            return False
        ruling = self.ruling(tool, app, arguments, asks_by_default=tool.asks)
        waits = ruling.asks and not self.is_allowed(ruling, tool, app, sources)
        return bool(state.card or ruling.refusal or waits)

    def ruling(self, tool: Tool, app: App | None, arguments: JsonObject, *, asks_by_default: bool = False) -> Ruling:
        """With `asks_by_default`, it asks unless a binding says otherwise, even if its tool would not."""
        asks, approver, asking, passed = tool.always_ask, None, None, None
        for bot, binding, own in self._bindings():
            if binding.refuse_when:
                holds, problem = self._judge(binding.refuse_when, bot, own, app, arguments)
                if holds:
                    return _refused(binding.refuse_when, problem)
                passed = passed or f"refuse_when: {binding.refuse_when}"
            if binding.ask_when:
                holds, problem = self._judge(binding.ask_when, bot, own, app, arguments)
                asking = AskingRule(text=binding.ask_when, problem=problem) if holds else asking
                passed = f"ask_when: {binding.ask_when}"
            else:
                holds = bool(binding.approver) or self._asks_plainly(binding, tool, asks_by_default)
            if holds:
                asks, approver = True, binding.approver or approver
        if not asks:
            return Ruling(rule=passed) if passed else _RUNS
        return Ruling(None, True, approver, asking, not (approver or asking) and self._may_allow(tool))

    def argument_refusals(self) -> list[str]:
        """The `refuse_when` rules that read nothing but the arguments."""
        texts = dict.fromkeys(binding.refuse_when for _, binding, _ in self._bindings())
        return [text for text in texts if text and compile_rule(text).roots <= {"arguments"}]

    def _bindings(self) -> Iterator[tuple[Bot, Binding, JsonObject]]:
        """Each binding that the call must satisfy, with the variables of the function that it belongs to, if any."""
        step = self.step
        for bot, binding in self.terms:
            yield bot, binding, step.variables if step and step.own_binding else {}
        for binding in step.terms if step else ():
            yield self.terms[-1][0], binding, step.variables if step else {}

    def _asks_plainly(self, binding: Binding, tool: Tool, by_default: bool) -> bool:
        if binding.approval is not None:
            return binding.approval
        # A person who reads through a button or a form has no model's choice to approve.
        reads_in_person = tool.read_only and self.caller == "person" and "approve" in self.person.scopes
        return by_default or (tool.approval and not reads_in_person)

    def _may_allow(self, tool: Tool) -> bool:
        harmless = tool.read_only or tool.undoable
        offered = (harmless if each.may_allow is None else each.may_allow for _, each, _ in self._bindings())
        return self.heeds_allow and not tool.always_ask and all(offered)

    def _judge(
        self, text: str, bot: Bot, own: JsonObject, app: App | None, arguments: JsonObject
    ) -> tuple[bool, str | None]:
        """Whether the rule holds. One that cannot be judged counts as holding, and comes with the reason."""
        try:
            rule = compile_rule(text)
            names = {} if rule.roots <= {"arguments", "user"} else self._surroundings(bot, own, app)
            if "user" in rule.roots:
                names["user"] = _user(self.person)
            return rule.holds(names | {"arguments": arguments}), None
        except (CannotJudge, Invalid) as error:
            return True, str(error)

    def _surroundings(self, bot: Bot, own: JsonObject, app: App | None) -> JsonObject:
        """What has no value is left undefined, so that a closed tab cannot make a rule false."""
        known = self.variables.for_rule(self.conversation, bot, self.person, app) | own
        variables = {name: value for name, value in known.items() if value is not None}
        about = {"name": app.ref.name, "origin": app.ref.origin, "state": app.state} if app else None
        given: dict[str, Json] = {"variables": variables, "app": about, "state": current_state(self.conversation, bot)}
        return variables | {name: value for name, value in given.items() if value is not None}


def foreseen_refusal(rules: list[str], arguments: JsonObject) -> str | None:
    """Why one of `argument_refusals` would refuse these. A value that is missing may yet get a default."""
    for text in rules:
        with suppress(CannotJudge):
            if compile_rule(text).holds({"arguments": arguments}):
                return _refused(text, None).refusal
    return None


def _user(person: Person) -> JsonObject:
    facts = {"id": person.user, "name": person.name, "kind": person.kind, "tenant": person.tenant}
    return person.claims | facts | {"roles": list(person.roles), "claims": person.claims}


def _refused(text: str, problem: str | None) -> Ruling:
    why = phrase("rule.refuses_unjudged", rule=text, problem=problem) if problem else phrase("rule.refuses", rule=text)
    return Ruling(why, rule=f"refuse_when: {text}")
