"""The frames on a page's one WebSocket. Each is one MessagePack map that holds only JSON values."""

from enum import IntEnum
from typing import Annotated, Literal

from pydantic import Field, SkipValidation

from tabwire.protocol.events import Event
from tabwire.protocol.requests import RequestBody
from tabwire.protocol.shapes import (
    AppInfo,
    AppName,
    Card,
    Declaration,
    Id,
    Problem,
    Receipt,
    Route,
    Shape,
    Title,
    Translatable,
    Worded,
)
from tabwire.values import Json, JsonObject

VERSION = 1


class CloseCode(IntEnum):
    """From 4400 on, connecting again will not help until something changes. Below that, connect again."""

    RESTARTING = 1012
    SILENT = 4000
    TOO_SLOW = 4001
    REPLACED = 4002
    BAD_FRAME = 4003
    FLOODING = 4004
    UNAUTHENTICATED = 4401
    FORBIDDEN = 4403
    WRONG_VERSION = 4426


# From a page to the hub.


class Hello(Shape):
    """The first frame. Send nothing more until `welcome`."""

    type: Literal["hello"] = "hello"
    version: int
    token: str | None = Field(None, max_length=16_000)
    """Without one, a page of an allowed origin becomes a new visitor."""
    instance: Id
    """Random, kept in sessionStorage."""
    load: Id
    """Random, kept in memory."""
    batch: bool = False
    """The client can read a message that holds a list of frames."""
    receipts: bool = False
    """The client wants `receipts` frames."""
    reloaded: bool = False
    """The last page with this instance saw `pagehide`, so this is no duplicated tab."""
    origin: Id | None = None
    """The origin of the tab that this socket stands for. Read only with an extension's token."""


class Declare(Shape):
    """All of an app's commands, in place of the last list."""

    type: Literal["declare"] = "declare"
    app: AppName
    title: Title
    page_title: Title = ""
    allow: list[Id] = []
    shares: list[Id] = []
    """State keys that are kept the same across a group."""
    commands: list[SkipValidation[Declaration]]
    """Checked one by one, so that a bad one is set aside alone."""
    routes: SkipValidation[list[Route]] | None = None
    """Checked apart, so that a fault in them leaves the commands usable."""
    state: JsonObject | None = None
    """All of its state. The first declaration on each socket carries it."""
    rev: int = 0
    withdrawn_undos: list[Id] | None = Field(None, max_length=200)
    """The latest calls whose undo it no longer offers. Giving a list promises to check each undo for later changes."""

    def on_wire(self) -> JsonObject:
        # The commands and routes are still plain maps, each of which pydantic would warn of.
        return self.model_dump(exclude_none=True, warnings=False)


class Retire(Shape):
    type: Literal["retire"] = "retire"
    app: AppName


class Publish(Shape):
    """Changed state keys."""

    type: Literal["publish"] = "publish"
    app: AppName
    rev: int
    """Grows with each change that the app makes in this page load."""
    values: JsonObject = {}
    removed: list[str] = []


class RouteChange(Shape):
    """Each is a URL's path, and its hash if that is a route. Neither has a query."""

    left: str = Field(max_length=2_000)
    entered: str = Field(max_length=2_000)


class Result(Shape):
    """Sent after the state that the handler changed, and again on each new socket until `ack`."""

    type: Literal["result"] = "result"
    call: Id
    attempt: int
    status: Literal["ok", "error", "not_run", "stale", "unknown"]
    """`not_run` and `stale` promise that this attempt's handler has not started and never will."""
    value: Json = None
    message: str | None = None
    undo: bool = False
    """The handler registered an undo."""
    navigating: bool = False
    """The page is about to load another document."""
    route: RouteChange | None = None
    """The page's router has gone elsewhere, and the new route may still be loading."""


class Prepared(Shape):
    """The answer to `prepare`."""

    type: Literal["prepared"] = "prepared"
    call: Id
    ref: Id
    parsed: Json = None
    """What the handler would be given: the arguments after the schema's defaults and transforms."""
    held: Json = None
    """An object of the other values that it would use."""
    problem: str | None = None
    """Why the schema refuses the arguments."""


class Previewed(Shape):
    type: Literal["previewed"] = "previewed"
    interrupt: Id
    text: str | None = None
    problem: str | None = None
    """Why the call would fail with these arguments."""
    ref: Id | None = None
    """That of the `preview`."""


class Pong(Shape):
    type: Literal["pong"] = "pong"


class Probe(Shape):
    """Asks for a `ping`, to learn whether the socket is alive."""

    type: Literal["probe"] = "probe"


class Renew(Shape):
    """A new token. The hub answers `renewed` if it is the same user's, and otherwise closes the socket."""

    type: Literal["renew"] = "renew"
    token: str = Field(max_length=16_000)


class Locale(Shape):
    """What is not valid here is ignored."""

    time_zone: str | None = None
    """An IANA name, such as `Asia/Tokyo`."""
    languages: list[str] = Field([], max_length=100)
    """BCP 47 tags, the most wanted first."""


class Request(Shape):
    type: Literal["request"] = "request"
    ref: int
    body: RequestBody
    locale: Locale | None = None
    """The person's, for whatever this request and later ones on the socket start."""


ClientFrame = Annotated[
    Hello | Declare | Retire | Publish | Result | Prepared | Previewed | Pong | Probe | Renew | Request,
    Field(discriminator="type"),
]

# From the hub to a page.


class Welcome(Shape):
    type: Literal["welcome"] = "welcome"
    instance: str
    """Differs from the hello's in a duplicated tab. Keep it."""
    tab: str
    token: str | None = None
    """A new visitor's secret. Keep it in localStorage."""
    role: Literal["owner", "visitor", "user", "token", "extension"]
    user: str
    """Who the token stands for. It differs between users, and between one user's tenants."""
    now: int
    batch: bool = True
    """The hub can read a message that holds a list of frames."""
    frame_bytes: int


class Ping(Shape):
    """Answer with `pong`."""

    type: Literal["ping"] = "ping"
    now: int


class Renewed(Shape):
    """The token in a `renew` is the same user's, and the socket now lasts as long as it does."""

    type: Literal["renewed"] = "renewed"


class Expiring(Shape):
    """The token is about to expire, and the socket will close with it unless it is renewed."""

    type: Literal["expiring"] = "expiring"


class Declared(Shape):
    type: Literal["declared"] = "declared"
    app: str
    id: str
    problems: list[Problem]


class Prepare(Shape):
    """Asks what a call would run with, before its card is shown and again after it is approved. Nothing is run."""

    type: Literal["prepare"] = "prepare"
    call: str
    ref: str
    app: str
    command: str
    arguments: JsonObject
    files: bool | None = None
    """The arguments hold references to files, which the page fetches with `read_file`."""


class Invoke(Shape):
    """Run a command, in order of arrival within its app. It may arrive again: a call's handler starts once."""

    type: Literal["invoke"] = "invoke"
    call: str
    attempt: int
    """Grows only after a `stale` result, or when a read is retried in a new page load."""
    app: str
    command: str
    arguments: JsonObject
    expires: int
    """By the hub's clock. Past it, answer `not_run`."""
    timeout: int
    """Milliseconds, after which the handler's signal is aborted and the app's queue moves on."""
    seen: int | None = None
    """Answer `stale` if a key in the command's `depends_on` has changed since this `rev`."""
    read_only: bool | None = None
    """It was let through as a read. Answer `stale` if the command is no longer declared as one."""
    prepared: bool | None = None
    """Run it with the values of the last `prepared` for these arguments. Answer `stale` if they no longer hold."""
    undo: str | None = None
    """Run the undo that this earlier call registered, in place of the command. `arguments` are `UndoTerms`."""
    files: bool | None = None
    """The arguments hold references to files, which the page fetches with `read_file`."""


class Cancel(Shape):
    """Abort the handler's signal and let the app's queue move on, or answer `not_run` if it has not started."""

    type: Literal["cancel"] = "cancel"
    call: str
    attempt: int


class Ack(Shape):
    """The result is stored, or is no longer wanted."""

    type: Literal["ack"] = "ack"
    call: str
    attempt: int


class Preview(Shape):
    """A card is open. Previews end by themselves when the socket closes."""

    type: Literal["preview"] = "preview"
    interrupt: str
    app: str
    command: str
    arguments: JsonObject
    ref: str | None = None
    """Set when the person has edited the arguments. It replaces the last preview. Answer it, if only with the `ref`."""
    files: bool | None = None
    """The arguments hold references to files, which the page fetches with `read_file`."""


class PreviewEnd(Shape):
    type: Literal["preview_end"] = "preview_end"
    interrupt: str


class Flash(Shape):
    type: Literal["flash"] = "flash"
    app: str


class Shared(Shape):
    """Another app in the group changed a shared key. Take the value as this app's own, with no `publish`."""

    type: Literal["shared"] = "shared"
    app: str
    key: str
    value: Json = None
    seen: int
    """Ignore the frame if this app has changed the key since this `rev`: its own change is the later one."""


class Observed(Shape):
    type: Literal["observed"] = "observed"
    app: str
    """As given in `observe`."""
    key: str
    online: bool
    value: Json = None


class Apps(Shape):
    """Every open app that this page may pair with."""

    type: Literal["apps"] = "apps"
    apps: list[AppInfo]


class Inbox(Shape):
    type: Literal["inbox"] = "inbox"
    cards: list[Card]


class Receipts(Shape):
    """The latest direct calls that ran in one tab, oldest first, in place of any earlier list for that tab."""

    type: Literal["receipts"] = "receipts"
    tab: str
    """The listener's own, or that of one of its iframes."""
    cards: list[Receipt]
    since: int = 0
    """When the hub started. It does not list the calls that ended before then, so a page keeps those that it has."""


class Events(Shape):
    """The events with sequence numbers above `after`, up to `seq`. If `after` is not where you are, open again."""

    type: Literal["events"] = "events"
    conversation: str
    after: int
    seq: int
    events: list[Event]


class Delta(Shape):
    """Text of a reply that is still being written. It is not stored; drop what is left of it when its run ends."""

    type: Literal["delta"] = "delta"
    conversation: str
    run: str
    message: str
    text: str
    reset: bool = False
    """Replace the message's text so far, rather than add to it."""
    reasoning: bool | None = None
    """It is the model's reasoning, and `message` is the id of the `reasoning` event to come."""


class Streaming(Shape):
    """A call whose arguments the model is still writing. Drop it at its `call` event, or at its run's end."""

    type: Literal["streaming"] = "streaming"
    conversation: str
    run: str
    id: str
    """The id that the call will have."""
    tool: str
    name: str
    title: str
    arguments: JsonObject | None = None
    """All that there is so far, unchecked. Left out if the call is withdrawn."""


class Progress(Worded):
    """What a run waits for, such as a model's download. It holds until the run's next delta or event."""

    type: Literal["progress"] = "progress"
    conversation: str
    run: str
    text: str
    text_phrase: Translatable | None = None
    done: int | None = None
    total: int | None = None
    """Bytes."""


class Gone(Shape):
    """The conversation expired or was deleted."""

    type: Literal["gone"] = "gone"
    conversation: str


class Reopen(Shape):
    """The conversation has moved to another node. Open it again to go on following it."""

    type: Literal["reopen"] = "reopen"
    conversation: str


class Failure(Shape):
    code: str
    message: str
    key: str | None = None
    """Which of the hub's messages it is."""
    values: JsonObject | None = None


class Reply(Shape):
    type: Literal["reply"] = "reply"
    ref: int
    result: Json = None
    error: Failure | None = None


class Refused(Shape):
    """A frame that was no request could not be used. The socket stays open."""

    type: Literal["refused"] = "refused"
    error: Failure


HubFrame = Annotated[
    Welcome
    | Ping
    | Expiring
    | Renewed
    | Declared
    | Prepare
    | Invoke
    | Cancel
    | Ack
    | Preview
    | PreviewEnd
    | Flash
    | Shared
    | Observed
    | Apps
    | Inbox
    | Receipts
    | Events
    | Delta
    | Streaming
    | Progress
    | Gone
    | Reopen
    | Reply
    | Refused,
    Field(discriminator="type"),
]
