"""What a client may ask. Each gets one `reply` with its `ref`; REPLIES gives the type of the result."""

from typing import Annotated, Literal

from pydantic import Field

from tabwire.protocol.attachments import FilePart, Uploaded
from tabwire.protocol.options import Choices, Options, OwnMemory
from tabwire.protocol.shapes import (
    Allowance,
    AppDetail,
    BotInfo,
    Call,
    ConversationInfo,
    Decision,
    Id,
    Offer,
    PreviewResult,
    Rating,
    Shape,
)
from tabwire.protocol.undo import StandingChanges, UndoConflict
from tabwire.values import Json, JsonObject


class Discover(Shape):
    """Start `apps` and `inbox` frames on this socket. The first of each arrives before the reply."""

    type: Literal["discover"] = "discover"


class Describe(Shape):
    type: Literal["describe"] = "describe"
    app: Id


class Show(Shape):
    """Flash an app's tab."""

    type: Literal["show"] = "show"
    app: Id


class Observe(Shape):
    """Start `observed` frames for a state key of the app with this name or id."""

    type: Literal["observe"] = "observe"
    app: Id
    key: Id


class ListBots(Shape):
    """The bots for the side panel's menu, the built-in one first."""

    type: Literal["list_bots"] = "list_bots"


class ListConversations(Shape):
    """Newest first. A conversation is listed once something has been said or run in it."""

    type: Literal["list_conversations"] = "list_conversations"
    bot: str | None = None


class ListMemories(Shape):
    """What bots keep from this person's conversations, newest first."""

    type: Literal["list_memories"] = "list_memories"
    bot: str | None = None


class Forget(Shape):
    """Delete one of this person's memories or, with no id, all of them."""

    type: Literal["forget"] = "forget"
    id: Id | None = None
    bot: str | None = None


class Open(Shape):
    """Follow a conversation, or start one. The reply comes first, then `events` after `after`, then live ones.

    The apps in this page and its iframes are paired by themselves. Fails with `not_found` once it has expired.
    """

    type: Literal["open"] = "open"
    conversation: Id | None = None
    after: int = Field(0, ge=0)
    bot: str = ""
    draft: bool = False
    """Talk to the bot's draft. For authors."""


class Opened(Shape):
    conversation: ConversationInfo
    bot: BotInfo
    seq: int
    """The client has caught up when it has reached this."""
    choices: Choices | None = None
    """Left out when the bot has no options to offer."""
    has_macros: bool = False


class About(Shape):
    conversation: Id


class Leave(About):
    type: Literal["leave"] = "leave"


class Delete(About):
    type: Literal["delete"] = "delete"


class Send(About):
    """Say something. It ends any turn in progress, or answers its question. Safe to send again with the same id."""

    type: Literal["send"] = "send"
    id: Id
    text: str
    tab: Id | None = None
    """Pair with this tab's apps as if the chat were in it. For the extension's side panel."""
    options: Options | None = None
    attachments: list[Id] | None = None
    """The ids of files that have been uploaded. With any, the text may be empty."""


class Upload(About):
    """One part of a file to attach: 512 KiB of it, or the rest. Safe to send again. The reply says which is next."""

    type: Literal["upload"] = "upload"
    id: Id
    name: str = Field(max_length=1000)
    media_type: str = ""
    size: int = Field(ge=0)
    part: int = Field(0, ge=0)
    data: str = ""
    """In base64."""
    files: int = 1
    """How many its message has with this one, so that one too many is refused before it is sent."""


class RemoveAttachment(About):
    """Delete a file that has not been sent."""

    type: Literal["remove_attachment"] = "remove_attachment"
    id: Id


class ReadAttachment(About):
    type: Literal["read_attachment"] = "read_attachment"
    id: Id
    part: int = Field(0, ge=0, lt=2**31)
    thumbnail: bool = False


class ReadFile(About):
    """A part of the file that stands in an open call's arguments as `tabwire-file:<conversation>/<key>`."""

    type: Literal["read_file"] = "read_file"
    key: Id
    part: int = Field(0, ge=0, lt=2**31)


class Stop(About):
    type: Literal["stop"] = "stop"


class Retry(About):
    """Go on from where the last turn failed."""

    type: Literal["retry"] = "retry"


class Replace(About):
    """Start a turn in place of an earlier one and all that followed it. Safe to send again with the same id.

    If those changed something that can be undone, and `changes` is left out, it only replies with what that is.
    """

    id: Id
    """Of the new turn's message."""
    changes: Literal["undo", "keep"] | None = None
    later: list[Id] = Field([], max_length=10_000)
    overwrite: Id | None = None
    """This and `later` answer a conflict, as in `undo`."""
    tab: Id | None = None


class EditMessage(Replace):
    """Say something else in place of one of the person's messages."""

    type: Literal["edit_message"] = "edit_message"
    message: Id
    text: str


class Regenerate(Replace):
    """Have a turn's message answered anew."""

    type: Literal["regenerate"] = "regenerate"
    run: Id


class ShowVersion(About):
    """Go on from another version of a turn. Nothing is run or undone."""

    type: Literal["show_version"] = "show_version"
    run: Id


class Decide(About):
    """Answer interrupts, all or none. One that someone has already answered is passed over."""

    type: Literal["decide"] = "decide"
    decisions: list[Decision] = Field(min_length=1)


class ListAllowed(Shape):
    """What may run with no card: in this conversation, and in the person's tabs for tokens, MCP clients and buttons."""

    type: Literal["list_allowed"] = "list_allowed"
    conversation: Id | None = None


class Withdraw(About):
    """Take back an allowance, so that its tool asks again."""

    type: Literal["withdraw"] = "withdraw"
    id: Id


class Pair(About):
    """Add an app to the group. This also answers any pairing interrupt that waits for it."""

    type: Literal["pair"] = "pair"
    app: Id


class Unpair(About):
    type: Literal["unpair"] = "unpair"
    app: Id


class Undo(About):
    """Take back a run's calls, last first. Each call's `undo` changes, and the reply comes when that is over.

    If that would overwrite a later change, it stops, and the reply says why.
    """

    type: Literal["undo"] = "undo"
    run: Id
    later: list[Id] = Field([], max_length=10_000)
    """Calls whose turns are undone first."""
    overwrite: Id | None = None
    """The `id` of the conflict that the person has accepted."""


class UndoReceipt(About):
    """Like `undo`, for one direct call that ran in this page or its iframes. `later` names single calls."""

    type: Literal["undo_receipt"] = "undo_receipt"
    call: Id
    later: list[Id] = Field([], max_length=100)
    overwrite: Id | None = None


class PreviewEdit(About):
    """Check an edit of a card's arguments, and have its app preview that. Nothing is stored or approved."""

    type: Literal["preview_edit"] = "preview_edit"
    interrupt: Id
    arguments: JsonObject | None = None
    """Whole. Without them, the preview goes back to the card's own."""


class SetVariables(About):
    type: Literal["set_variables"] = "set_variables"
    values: JsonObject


class ListOffers(About):
    type: Literal["list_offers"] = "list_offers"


class RunOffer(About):
    """Run a tool in the conversation with no model. Safe to send again with the same id."""

    type: Literal["run_offer"] = "run_offer"
    id: Id
    alias: Id
    arguments: JsonObject = {}


class SaveMacro(About):
    """Save a finished turn's calls as a macro, which then stands among the offers as `macro:<name>`."""

    type: Literal["save_macro"] = "save_macro"
    run: Id
    title: str = Field(min_length=1, max_length=200)


class Rate(About):
    """Rate a turn that has ended."""

    type: Literal["rate"] = "rate"
    run: Id
    given: Rating


class DeleteMacro(About):
    type: Literal["delete_macro"] = "delete_macro"
    alias: Id


class ReadHandle(About):
    type: Literal["read_handle"] = "read_handle"
    handle: Id


class CallCommand(Shape):
    """Run a command with no chat and no model, and reply when it has ended. Safe to send again with the same id.

    Its card, if it needs one, arrives in `inbox` frames.
    """

    type: Literal["call"] = "call"
    id: Id
    app: Id
    """An app's name or id."""
    command: Id
    arguments: JsonObject = {}
    bot: str = ""
    """Apply this bot's binding of the command: its overrides and its approval switch."""


class IssueTicket(Shape):
    """A parent page asks for a one-use ticket that only a page of `origin` can redeem."""

    type: Literal["issue_ticket"] = "issue_ticket"
    origin: Id


class RedeemTicket(Shape):
    """An iframe hands in its parent's ticket. It holds until either socket closes."""

    type: Literal["redeem_ticket"] = "redeem_ticket"
    ticket: Id


class IssueLinkCode(Shape):
    """A short one-use code, to type into a chat on another site."""

    type: Literal["issue_link_code"] = "issue_link_code"


class RedeemLinkCode(Shape):
    """The reply is the origin that is now linked."""

    type: Literal["redeem_link_code"] = "redeem_link_code"
    code: Id


REPLIES: dict[type[Shape], object] = {
    Discover: None,
    Describe: AppDetail,
    Show: None,
    Observe: None,
    ListBots: list[BotInfo],
    ListConversations: list[ConversationInfo],
    ListMemories: list[OwnMemory],
    Forget: None,
    Open: Opened,
    Leave: None,
    Delete: None,
    Send: None,
    Upload: Uploaded,
    RemoveAttachment: None,
    ReadAttachment: FilePart,
    ReadFile: FilePart,
    Stop: None,
    Retry: None,
    EditMessage: StandingChanges | None,
    Regenerate: StandingChanges | None,
    ShowVersion: None,
    Decide: None,
    ListAllowed: list[Allowance],
    Withdraw: None,
    Pair: None,
    Unpair: None,
    Undo: UndoConflict | None,
    UndoReceipt: UndoConflict | None,
    PreviewEdit: PreviewResult,
    SetVariables: None,
    ListOffers: list[Offer],
    RunOffer: None,
    SaveMacro: None,
    DeleteMacro: None,
    Rate: None,
    ReadHandle: Json,
    CallCommand: Call,
    IssueTicket: str,
    RedeemTicket: None,
    IssueLinkCode: str,
    RedeemLinkCode: str,
}

RequestBody = Annotated[
    Discover
    | Describe
    | Show
    | Observe
    | ListBots
    | ListConversations
    | ListMemories
    | Forget
    | Open
    | Leave
    | Delete
    | Send
    | Upload
    | RemoveAttachment
    | ReadAttachment
    | ReadFile
    | Stop
    | Retry
    | EditMessage
    | Regenerate
    | ShowVersion
    | Decide
    | ListAllowed
    | Withdraw
    | Pair
    | Unpair
    | Undo
    | UndoReceipt
    | PreviewEdit
    | SetVariables
    | ListOffers
    | RunOffer
    | SaveMacro
    | DeleteMacro
    | Rate
    | ReadHandle
    | CallCommand
    | IssueTicket
    | RedeemTicket
    | IssueLinkCode
    | RedeemLinkCode,
    Field(discriminator="type"),
]
