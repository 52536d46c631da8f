"""The data types that frames, events and the REST API share."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tabwire.documented import Documented
from tabwire.messages import Phrase
from tabwire.values import Json, JsonObject

Id = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]
AppName = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^/\x00-\x1f]+$")]
Title = Annotated[str, Field(max_length=500)]


class Shape(Documented):
    """Fields that are None are left out on the wire."""

    def on_wire(self) -> JsonObject:
        data: JsonObject = self.__pydantic_serializer__.to_python(self, exclude_none=True)
        return data


class Translatable(Shape):
    """Which of the hub's messages a text is, so that a client can show it in another language."""

    key: str
    values: JsonObject = {}
    """Numbers and strings. A value that is a message itself has `key`, `values` and its English `text`."""


class Worded(Shape):
    """A shape with text from the hub. Whenever a field `x` is set, `x_phrase` is set to its key and values, if any."""

    @model_validator(mode="before")
    @classmethod
    def _fill_phrases(cls, fields: Any) -> Any:
        return _phrases_for(cls, fields, None) | fields if isinstance(fields, dict) else fields

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        return super().model_copy(update=update and {**_phrases_for(type(self), update, self), **update}, deep=deep)


@cache
def _worded_fields(shape: type[Worded]) -> dict[str, str]:
    return {name.removesuffix("_phrase"): name for name in shape.model_fields if name.endswith("_phrase")}


def _phrases_for(shape: type[Worded], fields: Mapping[str, Any], before: Worded | None) -> dict[str, Any]:
    return {
        companion: _translatable(fields[name], getattr(before, name, None), getattr(before, companion, None))
        for name, companion in _worded_fields(shape).items()
        if name in fields
    }


def _translatable(text: Any, old_text: Any, old: Any) -> Any:
    """For one text or a mapping of them. Text that has been read back from the store keeps the key that it had."""
    if isinstance(text, Phrase):
        return Translatable(**text.on_wire())
    if text == old_text:
        return old
    if not isinstance(text, dict):
        return None
    each = {name: _translatable(text[name], (old_text or {}).get(name), (old or {}).get(name)) for name in text}
    return {name: found for name, found in each.items() if found} or None


class Declaration(Shape):
    """A command, as its app declares it."""

    name: Id
    title: Title | None = None
    description: str = Field("", max_length=20_000)
    input: Json = None
    """JSON Schema. Without one, the command takes no arguments."""
    read_only: bool = False
    undoable: bool = False
    timeout: float | None = Field(None, gt=0)
    """Milliseconds."""
    preview: bool = False
    ask: bool = False
    """The person answers it in a chat, and the answer is its result. The page is never told to run it."""
    prepares: bool = False
    """The page has values of its own for a call, and answers `prepare`."""
    depends_on: list[str] = []
    always_ask: bool = False
    """Every call needs a card, whatever a binding or an Allow says."""


class Route(Shape):
    """A place in an app, as the app describes it."""

    path: str = Field(min_length=1, max_length=2_000)
    """`:name` matches one segment, and a final `*` the rest. One that begins with `#` is matched against the hash."""
    description: str | None = None
    commands: list[Id] | None = None
    """Those that are offered only there."""


class Problem(Shape):
    """Why a command was set aside."""

    command: str
    reason: str


class AppRef(Shape):
    """One app in one tab. The id survives reloads."""

    id: str
    name: str
    title: str
    origin: str


class AppInfo(AppRef):
    """An app that is open now."""

    tab: str
    load: str
    """Changes when the page reloads."""
    page_title: str
    commands: int
    here: bool
    """In the listener's own page, or in one of its iframes."""
    withdrawn_undos: list[str] | None = None
    """Calls of this page load that it can no longer undo."""


class AppDetail(AppInfo):
    declarations: list[Declaration]
    problems: list[Problem]
    state: JsonObject


class Member(AppRef):
    """An app in a conversation's group."""

    label: str
    """What tells two instances of one app apart, for the model and the person: "map", "map 2"."""
    automatic: bool


class Change(Worded):
    """Something that changed under an open card. Long values are shortened."""

    of: Literal["argument", "tool"] | None = None
    """Left out for a key of an app's state. With `tool`, the other three are words for people. Else values are JSON."""
    key: str
    before: str
    after: str
    key_phrase: Translatable | None = None
    before_phrase: Translatable | None = None
    after_phrase: Translatable | None = None


class AskingRule(Shape):
    """The `ask_when` that a card is for."""

    text: str
    problem: str | None = None
    """Why it could not be judged, if that is why it asks."""


class Copied(Shape):
    """Part of an argument that stands in text from another source, and that the person never typed."""

    argument: str
    text: str
    """Shortened if it is long. It may be a key of the call's `handles`."""
    source: str


class Approval(Shape):
    kind: Literal["approval"] = "approval"
    id: str
    input: JsonObject
    """The schema for the edit form."""
    locked: list[str] = []
    """Parameters that the bot sets, which cannot be edited."""
    preview: str | None = None
    problem: str | None = None
    """Why the app expects the call to fail."""
    changes: list[Change] = []
    """Not empty when the card asks again because the call is no longer what was approved."""
    role: str | None = None
    """When set, only a person with this role may decide."""
    rule: AskingRule | None = None
    repeats: bool | None = None
    """The tool has already run in a turn that this one replaces."""
    may_allow: bool | None = None
    """Whether a decision's `always` counts."""
    allow_for: str | None = None
    """On a direct call's card: the caller for whom `always` would hold, in place of a conversation."""
    sources: list[str] | None = None
    """Sources other than the call's target whose text the model may have read before it wrote the arguments."""
    allowed: bool | None = None
    """The person has allowed this tool, but not with text from all of `sources`."""
    copied: list[Copied] | None = None


class PreviewResult(Shape):
    """What an app says of a call's arguments. With neither field, it has nothing to say."""

    text: str | None = None
    problem: str | None = None
    """Why it expects the call to fail."""


class Pairing(Shape):
    """Asks for an open app of this name. The choices are those in `apps` frames that match."""

    kind: Literal["pairing"] = "pairing"
    id: str
    app: str
    origins: list[str] = []
    """Empty means any origin."""
    reason: Literal["unpaired", "ambiguous", "closed"]


class Question(Shape):
    kind: Literal["question"] = "question"
    id: str
    text: str
    choices: list[str] = []


class Ask(Shape):
    """Waits, with no deadline, for the answer to a command that is declared with `ask`."""

    kind: Literal["ask"] = "ask"
    id: str


Interrupt = Annotated[Approval | Pairing | Question | Ask, Field(discriminator="kind")]
Ending = Literal["ok", "error", "rejected", "not_run", "unknown", "not_applied"]
"""`not_applied` is a call whose object edits wait for its function to end. It becomes `ok` if they are applied."""


class Call(Worded):
    """One use of a tool, as it stands."""

    id: str
    run: str
    batch: str
    """Calls of one batch share a card."""
    conversation: str | None = None
    """Set on a direct call, whose caller and page do not follow its conversation."""
    tool: str
    """What is called, such as `command:map/draw_circle`."""
    name: str
    """The command's or tool's own name."""
    alias: str | None = None
    """The name that its binding gives it, if any."""
    title: str
    title_phrase: Translatable | None = None
    status: Literal["queued", "waiting", "running"] | Ending
    arguments: JsonObject = {}
    """Exactly what runs. A large value stands here as a handle: a string that is a key of `handles`."""
    handles: dict[str, str] = {}
    """A description of each handle, such as "5,000 items"."""
    handles_phrase: dict[str, Translatable] | None = None
    applied: JsonObject | None = None
    """What the tool itself uses beside or in place of an argument, such as a form's hidden input. Cards show it."""
    app: AppRef | None = None
    destination: str | None = None
    """For a tool that does not run in a tab: the plugin or server that the call goes to, and its host."""
    load: str | None = None
    """The page load that it started in."""
    read_only: bool = False
    undoable: bool = False
    private: bool | None = None
    """A function made it. Only authors get its arguments, result and message, and whoever must decide on it."""
    staff: str | None = None
    """Staff ran it in someone else's chat, who sees only its title and status. The value is opaque."""
    withheld: bool | None = None
    """Those have been left out for this reader."""
    interrupt: Interrupt | None = None
    """Set while the status is `waiting`."""
    decided_by: str | None = None
    rule: str | None = None
    """What settled it with no card: `ask_when: <rule>`, `refuse_when: <rule>`, or `allow`."""
    edited: bool = False
    result: Json = None
    """When `result_handle` is set this is only a sample."""
    result_handle: str | None = None
    message: str | None = None
    """The error, the person's reason, or why it did not run."""
    message_phrase: Translatable | None = None
    undo: Literal["offered", "done", "failed", "withdrawn"] | None = None
    """`offered` holds only while the app's `load` is the call's, and the call is not in its `withdrawn_undos`."""
    started_at: int | None = None
    ended_at: int | None = None


class Rating(Shape):
    """What a person thinks of a turn."""

    rating: Literal["good", "bad"] | None = None
    """None withdraws an earlier one."""
    comment: str | None = Field(None, max_length=5_000, pattern=r"^[^\x00]*$")
    share: bool | None = None
    """Let the bot's authors read the conversation up to the end of this turn, also after it has expired."""


class Card(Shape):
    """A waiting call from outside the listener's own chats: an API token's, a page button's, or one for their role."""

    conversation: str
    requested_by: str
    own: bool | None = None
    """The listener asked for it, from a page on the same origin."""
    call: Call


class Receipt(Card):
    """A direct call that ran in the listener's page."""

    own: bool


class Decision(Shape):
    interrupt: Id
    action: Literal["approve", "reject", "pair", "answer"]
    arguments: JsonObject | None = None
    """With `approve`: the edited arguments, whole."""
    always: bool = False
    """With `approve`, on a card with `may_allow`: allow this tool on this origin for the rest of the conversation."""
    with_sources: bool = False
    """With `always`: allow it with text from the card's `sources` too. A card with `allowed` implies this."""
    app: Id | None = None
    """With `pair`: the app's id."""
    text: str | None = Field(None, max_length=10_000)
    """The reason for `reject`, or the `answer` to a question."""
    value: Json = None
    """The `answer` to an `ask`."""


class Allowance(Shape):
    """A tool that a person has allowed to run with no card."""

    id: str
    conversation: str
    tool: str
    title: str
    target: str | None = None
    """The app's origin, or where a plugin's or a server's calls go."""
    sources: list[str] = []
    """The other sources whose text it is allowed with."""
    caller: str | None = None
    """Unless it is a chat's: the name of whoever it was given to or, for the person's own page, its origin."""
    given_at: int
    expires_at: int | None = None
    """For a caller. A chat's lasts as long as the chat."""


class ModelInfo(Shape):
    name: str
    small: bool = False


class BotInfo(Shape):
    name: str
    """Empty for the built-in bot."""
    title: str
    description: str = ""
    avatar: str | None = None
    """An emoji, or an image as a `data:` URL."""
    prompts: list[str] = []
    model: ModelInfo
    uses_apps: bool = True
    """False for a bot that has no use for a paired app."""


class ConversationInfo(Shape):
    id: str
    title: str
    bot: str
    active_at: int
    expires_at: int


class Offer(Worded):
    """A tool that a person can run from the chat with `/`."""

    alias: str
    title: str
    description: str
    source: str
    """Its app or plugin."""
    title_phrase: Translatable | None = None
    source_phrase: Translatable | None = None
    input: JsonObject
    """Without the parameters that the bot sets."""
