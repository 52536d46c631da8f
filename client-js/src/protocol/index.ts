// Generated from hub/tabwire/protocol by `make protocol`. Do not edit.

export const VERSION = 1 as const;

export const CloseCode = {
  "RESTARTING": 1012,
  "SILENT": 4000,
  "TOO_SLOW": 4001,
  "REPLACED": 4002,
  "BAD_FRAME": 4003,
  "FLOODING": 4004,
  "UNAUTHENTICATED": 4401,
  "FORBIDDEN": 4403,
  "WRONG_VERSION": 4426
} as const;

export type RequestBody =
  | Discover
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
  | RedeemLinkCode;
export type Interrupt = Approval | Pairing | Question | Ask;
export type Event =
  | MessageAdded
  | ReasoningAdded
  | BranchChanged
  | RunStarted
  | RunEnded
  | CallChanged
  | Rated
  | GroupChanged
  | TakeoverChanged
  | VariablesSet
  | StateEntered
  | Summarized;
export type ClientFrame =
  Hello | Declare | Retire | Publish | Result | Prepared | Previewed | Pong | Probe | Renew | Request;
export type HubFrame =
  | Welcome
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
  | Refused;
export type RichResult = Image | Table | Chart;

/**
 * Run a command with no chat and no model, and reply when it has ended. Safe to send again with the same id.
 *
 * Its card, if it needs one, arrives in `inbox` frames.
 */
export interface CallCommand {
  type: "call";
  id: string;
  /**
   * An app's name or id.
   */
  app: string;
  command: string;
  arguments?: {
    [k: string]: unknown;
  };
  /**
   * Apply this bot's binding of the command: its overrides and its approval switch.
   */
  bot?: string;
}
/**
 * Answer interrupts, all or none. One that someone has already answered is passed over.
 */
export interface Decide {
  conversation: string;
  type: "decide";
  decisions: Decision[];
}
export interface Decision {
  interrupt: string;
  action: "approve" | "reject" | "pair" | "answer";
  /**
   * With `approve`: the edited arguments, whole.
   */
  arguments?: {
    [k: string]: unknown;
  };
  /**
   * With `approve`, on a card with `may_allow`: allow this tool on this origin for the rest of the conversation.
   */
  always?: boolean;
  /**
   * With `always`: allow it with text from the card's `sources` too. A card with `allowed` implies this.
   */
  with_sources?: boolean;
  /**
   * With `pair`: the app's id.
   */
  app?: string;
  /**
   * The reason for `reject`, or the `answer` to a question.
   */
  text?: string;
  /**
   * The `answer` to an `ask`.
   */
  value?: unknown;
}
/**
 * All of an app's commands, in place of the last list.
 */
export interface Declare {
  type: "declare";
  app: string;
  title: string;
  page_title?: string;
  allow?: string[];
  /**
   * State keys that are kept the same across a group.
   */
  shares?: string[];
  /**
   * Checked one by one, so that a bad one is set aside alone.
   */
  commands: Declaration[];
  /**
   * Checked apart, so that a fault in them leaves the commands usable.
   */
  routes?: Route[];
  /**
   * All of its state. The first declaration on each socket carries it.
   */
  state?: {
    [k: string]: unknown;
  };
  rev?: number;
  /**
   * The latest calls whose undo it no longer offers. Giving a list promises to check each undo for later changes.
   */
  withdrawn_undos?: string[];
}
/**
 * A command, as its app declares it.
 */
export interface Declaration {
  name: string;
  title?: string;
  description?: string;
  /**
   * JSON Schema. Without one, the command takes no arguments.
   */
  input?: unknown;
  read_only?: boolean;
  undoable?: boolean;
  /**
   * Milliseconds.
   */
  timeout?: number;
  preview?: boolean;
  /**
   * The person answers it in a chat, and the answer is its result. The page is never told to run it.
   */
  ask?: boolean;
  /**
   * The page has values of its own for a call, and answers `prepare`.
   */
  prepares?: boolean;
  depends_on?: string[];
  /**
   * Every call needs a card, whatever a binding or an Allow says.
   */
  always_ask?: boolean;
}
/**
 * A place in an app, as the app describes it.
 */
export interface Route {
  /**
   * `:name` matches one segment, and a final `*` the rest. One that begins with `#` is matched against the hash.
   */
  path: string;
  description?: string;
  /**
   * Those that are offered only there.
   */
  commands?: string[];
}
export interface Delete {
  conversation: string;
  type: "delete";
}
export interface DeleteMacro {
  conversation: string;
  type: "delete_macro";
  alias: string;
}
export interface Describe {
  type: "describe";
  app: string;
}
/**
 * Start `apps` and `inbox` frames on this socket. The first of each arrives before the reply.
 */
export interface Discover {
  type: "discover";
}
/**
 * Say something else in place of one of the person's messages.
 */
export interface EditMessage {
  conversation: string;
  /**
   * Of the new turn's message.
   */
  id: string;
  changes?: "undo" | "keep";
  /**
   * @maxItems 10000
   */
  later?: string[];
  /**
   * This and `later` answer a conflict, as in `undo`.
   */
  overwrite?: string;
  tab?: string;
  type: "edit_message";
  message: string;
  text: string;
}
/**
 * Delete one of this person's memories or, with no id, all of them.
 */
export interface Forget {
  type: "forget";
  id?: string;
  bot?: string;
}
/**
 * The first frame. Send nothing more until `welcome`.
 */
export interface Hello {
  type: "hello";
  version: number;
  /**
   * Without one, a page of an allowed origin becomes a new visitor.
   */
  token?: string;
  /**
   * Random, kept in sessionStorage.
   */
  instance: string;
  /**
   * Random, kept in memory.
   */
  load: string;
  /**
   * The client can read a message that holds a list of frames.
   */
  batch?: boolean;
  /**
   * The client wants `receipts` frames.
   */
  receipts?: boolean;
  /**
   * The last page with this instance saw `pagehide`, so this is no duplicated tab.
   */
  reloaded?: boolean;
  /**
   * The origin of the tab that this socket stands for. Read only with an extension's token.
   */
  origin?: string;
}
/**
 * A short one-use code, to type into a chat on another site.
 */
export interface IssueLinkCode {
  type: "issue_link_code";
}
/**
 * A parent page asks for a one-use ticket that only a page of `origin` can redeem.
 */
export interface IssueTicket {
  type: "issue_ticket";
  origin: string;
}
export interface Leave {
  conversation: string;
  type: "leave";
}
/**
 * What may run with no card: in this conversation, and in the person's tabs for tokens, MCP clients and buttons.
 */
export interface ListAllowed {
  type: "list_allowed";
  conversation?: string;
}
/**
 * The bots for the side panel's menu, the built-in one first.
 */
export interface ListBots {
  type: "list_bots";
}
/**
 * Newest first. A conversation is listed once something has been said or run in it.
 */
export interface ListConversations {
  type: "list_conversations";
  bot?: string;
}
/**
 * What bots keep from this person's conversations, newest first.
 */
export interface ListMemories {
  type: "list_memories";
  bot?: string;
}
export interface ListOffers {
  conversation: string;
  type: "list_offers";
}
/**
 * What is not valid here is ignored.
 */
export interface Locale {
  /**
   * An IANA name, such as `Asia/Tokyo`.
   */
  time_zone?: string;
  /**
   * BCP 47 tags, the most wanted first.
   *
   * @maxItems 100
   */
  languages?: string[];
}
/**
 * Start `observed` frames for a state key of the app with this name or id.
 */
export interface Observe {
  type: "observe";
  app: string;
  key: string;
}
/**
 * Follow a conversation, or start one. The reply comes first, then `events` after `after`, then live ones.
 *
 * The apps in this page and its iframes are paired by themselves. Fails with `not_found` once it has expired.
 */
export interface Open {
  type: "open";
  conversation?: string;
  after?: number;
  bot?: string;
  /**
   * Talk to the bot's draft. For authors.
   */
  draft?: boolean;
}
/**
 * What a message leaves out comes from its bot, and what the bot leaves out has the default given here.
 */
export interface Options {
  /**
   * Default: chat.
   */
  mode?: "chat" | "instruct" | "prompt" | "chain";
  /**
   * The name of the template for Prompt mode.
   */
  prompt?: string;
  /**
   * The name of the chain for Chain mode.
   */
  chain?: string;
  /**
   * Values for the inputs of the template or the chain.
   */
  inputs?: {
    [k: string]: string;
  };
  /**
   * How many earlier exchanges the model is sent. Default: all.
   */
  exchanges?: number | "all";
  /**
   * How many answers to give. Default: 1.
   */
  shots?: number;
  /**
   * A collection to read besides collection 0. It is also the one that `learn` adds to.
   */
  collection?: number;
  /**
   * How many memories the model is sent. Default: 5.
   */
  memories?: number;
  /**
   * Read the links in the message. Default: off.
   */
  browse?: boolean;
  /**
   * Search the web for the message. Default: off.
   */
  web_search?: boolean;
  /**
   * 1, the default, reads the search's results. Each step more follows their links.
   */
  depth?: number;
  /**
   * Keep the message and its answer as a memory of this person's. Default: off.
   */
  learn?: boolean;
}
/**
 * Add an app to the group. This also answers any pairing interrupt that waits for it.
 */
export interface Pair {
  conversation: string;
  type: "pair";
  app: string;
}
export interface Pong {
  type: "pong";
}
/**
 * The answer to `prepare`.
 */
export interface Prepared {
  type: "prepared";
  call: string;
  ref: string;
  /**
   * What the handler would be given: the arguments after the schema's defaults and transforms.
   */
  parsed?: unknown;
  /**
   * An object of the other values that it would use.
   */
  held?: unknown;
  /**
   * Why the schema refuses the arguments.
   */
  problem?: string;
}
/**
 * Check an edit of a card's arguments, and have its app preview that. Nothing is stored or approved.
 */
export interface PreviewEdit {
  conversation: string;
  type: "preview_edit";
  interrupt: string;
  /**
   * Whole. Without them, the preview goes back to the card's own.
   */
  arguments?: {
    [k: string]: unknown;
  };
}
export interface Previewed {
  type: "previewed";
  interrupt: string;
  text?: string;
  /**
   * Why the call would fail with these arguments.
   */
  problem?: string;
  /**
   * That of the `preview`.
   */
  ref?: string;
}
/**
 * Asks for a `ping`, to learn whether the socket is alive.
 */
export interface Probe {
  type: "probe";
}
/**
 * Changed state keys.
 */
export interface Publish {
  type: "publish";
  app: string;
  /**
   * Grows with each change that the app makes in this page load.
   */
  rev: number;
  values?: {
    [k: string]: unknown;
  };
  removed?: string[];
}
/**
 * Rate a turn that has ended.
 */
export interface Rate {
  conversation: string;
  type: "rate";
  run: string;
  given: Rating;
}
/**
 * What a person thinks of a turn.
 */
export interface Rating {
  /**
   * None withdraws an earlier one.
   */
  rating?: "good" | "bad";
  comment?: string;
  /**
   * Let the bot's authors read the conversation up to the end of this turn, also after it has expired.
   */
  share?: boolean;
}
export interface ReadAttachment {
  conversation: string;
  type: "read_attachment";
  id: string;
  part?: number;
  thumbnail?: boolean;
}
/**
 * A part of the file that stands in an open call's arguments as `tabwire-file:<conversation>/<key>`.
 */
export interface ReadFile {
  conversation: string;
  type: "read_file";
  key: string;
  part?: number;
}
export interface ReadHandle {
  conversation: string;
  type: "read_handle";
  handle: string;
}
/**
 * The reply is the origin that is now linked.
 */
export interface RedeemLinkCode {
  type: "redeem_link_code";
  code: string;
}
/**
 * An iframe hands in its parent's ticket. It holds until either socket closes.
 */
export interface RedeemTicket {
  type: "redeem_ticket";
  ticket: string;
}
/**
 * Have a turn's message answered anew.
 */
export interface Regenerate {
  conversation: string;
  /**
   * Of the new turn's message.
   */
  id: string;
  changes?: "undo" | "keep";
  /**
   * @maxItems 10000
   */
  later?: string[];
  /**
   * This and `later` answer a conflict, as in `undo`.
   */
  overwrite?: string;
  tab?: string;
  type: "regenerate";
  run: string;
}
/**
 * Delete a file that has not been sent.
 */
export interface RemoveAttachment {
  conversation: string;
  type: "remove_attachment";
  id: string;
}
/**
 * A new token. The hub answers `renewed` if it is the same user's, and otherwise closes the socket.
 */
export interface Renew {
  type: "renew";
  token: string;
}
export interface Request {
  type: "request";
  ref: number;
  body: RequestBody;
  /**
   * The person's, for whatever this request and later ones on the socket start.
   */
  locale?: Locale;
}
/**
 * Flash an app's tab.
 */
export interface Show {
  type: "show";
  app: string;
}
/**
 * Say something. It ends any turn in progress, or answers its question. Safe to send again with the same id.
 */
export interface Send {
  conversation: string;
  type: "send";
  id: string;
  text: string;
  /**
   * Pair with this tab's apps as if the chat were in it. For the extension's side panel.
   */
  tab?: string;
  options?: Options;
  /**
   * The ids of files that have been uploaded. With any, the text may be empty.
   */
  attachments?: string[];
}
/**
 * One part of a file to attach: 512 KiB of it, or the rest. Safe to send again. The reply says which is next.
 */
export interface Upload {
  conversation: string;
  type: "upload";
  id: string;
  name: string;
  media_type?: string;
  size: number;
  part?: number;
  /**
   * In base64.
   */
  data?: string;
  /**
   * How many its message has with this one, so that one too many is refused before it is sent.
   */
  files?: number;
}
export interface Stop {
  conversation: string;
  type: "stop";
}
/**
 * Go on from where the last turn failed.
 */
export interface Retry {
  conversation: string;
  type: "retry";
}
/**
 * Go on from another version of a turn. Nothing is run or undone.
 */
export interface ShowVersion {
  conversation: string;
  type: "show_version";
  run: string;
}
/**
 * Take back an allowance, so that its tool asks again.
 */
export interface Withdraw {
  conversation: string;
  type: "withdraw";
  id: string;
}
export interface Unpair {
  conversation: string;
  type: "unpair";
  app: string;
}
/**
 * Take back a run's calls, last first. Each call's `undo` changes, and the reply comes when that is over.
 *
 * If that would overwrite a later change, it stops, and the reply says why.
 */
export interface Undo {
  conversation: string;
  type: "undo";
  run: string;
  /**
   * Calls whose turns are undone first.
   *
   * @maxItems 10000
   */
  later?: string[];
  /**
   * The `id` of the conflict that the person has accepted.
   */
  overwrite?: string;
}
/**
 * Like `undo`, for one direct call that ran in this page or its iframes. `later` names single calls.
 */
export interface UndoReceipt {
  conversation: string;
  type: "undo_receipt";
  call: string;
  /**
   * @maxItems 100
   */
  later?: string[];
  overwrite?: string;
}
export interface SetVariables {
  conversation: string;
  type: "set_variables";
  values: {
    [k: string]: unknown;
  };
}
/**
 * Run a tool in the conversation with no model. Safe to send again with the same id.
 */
export interface RunOffer {
  conversation: string;
  type: "run_offer";
  id: string;
  alias: string;
  arguments?: {
    [k: string]: unknown;
  };
}
/**
 * Save a finished turn's calls as a macro, which then stands among the offers as `macro:<name>`.
 */
export interface SaveMacro {
  conversation: string;
  type: "save_macro";
  run: string;
  title: string;
}
/**
 * Sent after the state that the handler changed, and again on each new socket until `ack`.
 */
export interface Result {
  type: "result";
  call: string;
  attempt: number;
  /**
   * `not_run` and `stale` promise that this attempt's handler has not started and never will.
   */
  status: "ok" | "error" | "not_run" | "stale" | "unknown";
  value?: unknown;
  message?: string;
  /**
   * The handler registered an undo.
   */
  undo?: boolean;
  /**
   * The page is about to load another document.
   */
  navigating?: boolean;
  /**
   * The page's router has gone elsewhere, and the new route may still be loading.
   */
  route?: RouteChange;
}
/**
 * Each is a URL's path, and its hash if that is a route. Neither has a query.
 */
export interface RouteChange {
  left: string;
  entered: string;
}
export interface Retire {
  type: "retire";
  app: string;
}
/**
 * The result is stored, or is no longer wanted.
 */
export interface Ack {
  type: "ack";
  call: string;
  attempt: number;
}
/**
 * An app that is open now.
 */
export interface AppInfo {
  id: string;
  name: string;
  title: string;
  origin: string;
  tab: string;
  /**
   * Changes when the page reloads.
   */
  load: string;
  page_title: string;
  commands: number;
  /**
   * In the listener's own page, or in one of its iframes.
   */
  here: boolean;
  /**
   * Calls of this page load that it can no longer undo.
   */
  withdrawn_undos?: string[];
}
/**
 * One app in one tab. The id survives reloads.
 */
export interface AppRef {
  id: string;
  name: string;
  title: string;
  origin: string;
}
export interface Approval {
  kind: "approval";
  id: string;
  /**
   * The schema for the edit form.
   */
  input: {
    [k: string]: unknown;
  };
  /**
   * Parameters that the bot sets, which cannot be edited.
   */
  locked: string[];
  preview?: string;
  /**
   * Why the app expects the call to fail.
   */
  problem?: string;
  /**
   * Not empty when the card asks again because the call is no longer what was approved.
   */
  changes: Change[];
  /**
   * When set, only a person with this role may decide.
   */
  role?: string;
  rule?: AskingRule;
  /**
   * The tool has already run in a turn that this one replaces.
   */
  repeats?: boolean;
  /**
   * Whether a decision's `always` counts.
   */
  may_allow?: boolean;
  /**
   * On a direct call's card: the caller for whom `always` would hold, in place of a conversation.
   */
  allow_for?: string;
  /**
   * Sources other than the call's target whose text the model may have read before it wrote the arguments.
   */
  sources?: string[];
  /**
   * The person has allowed this tool, but not with text from all of `sources`.
   */
  allowed?: boolean;
  copied?: Copied[];
}
/**
 * Something that changed under an open card. Long values are shortened.
 */
export interface Change {
  /**
   * Left out for a key of an app's state. With `tool`, the other three are words for people. Else values are JSON.
   */
  of?: "argument" | "tool";
  key: string;
  before: string;
  after: string;
  key_phrase?: Translatable;
  before_phrase?: Translatable;
  after_phrase?: Translatable;
}
/**
 * Which of the hub's messages a text is, so that a client can show it in another language.
 */
export interface Translatable {
  key: string;
  /**
   * Numbers and strings. A value that is a message itself has `key`, `values` and its English `text`.
   */
  values: {
    [k: string]: unknown;
  };
}
/**
 * The `ask_when` that a card is for.
 */
export interface AskingRule {
  text: string;
  /**
   * Why it could not be judged, if that is why it asks.
   */
  problem?: string;
}
/**
 * Part of an argument that stands in text from another source, and that the person never typed.
 */
export interface Copied {
  argument: string;
  /**
   * Shortened if it is long. It may be a key of the call's `handles`.
   */
  text: string;
  source: string;
}
/**
 * Every open app that this page may pair with.
 */
export interface Apps {
  type: "apps";
  apps: AppInfo[];
}
/**
 * Waits, with no deadline, for the answer to a command that is declared with `ask`.
 */
export interface Ask {
  kind: "ask";
  id: string;
}
export interface Attachment {
  id: string;
  name: string;
  media_type: string;
  size: number;
  /**
   * How it was read. An image has a thumbnail.
   */
  kind: "image" | "table" | "text";
  /**
   * Stands for the file in a command's arguments.
   */
  handle?: string;
  rows?: number;
  /**
   * What was left out or assumed in reading it.
   */
  notes?: string[];
}
/**
 * A turn was replaced, or an earlier version of one chosen. All that a hidden run said and did is out of view.
 */
export interface BranchChanged {
  type: "branch";
  /**
   * The runs that leave the conversation's present branch, in order.
   */
  hidden: string[];
  /**
   * Those that come back in their place.
   */
  shown: string[];
  /**
   * After an edit or a regeneration: all the versions of that turn, oldest first. The last is about to start.
   */
  versions: string[];
}
/**
 * One use of a tool, as it stands.
 */
export interface Call {
  id: string;
  run: string;
  /**
   * Calls of one batch share a card.
   */
  batch: string;
  /**
   * Set on a direct call, whose caller and page do not follow its conversation.
   */
  conversation?: string;
  /**
   * What is called, such as `command:map/draw_circle`.
   */
  tool: string;
  /**
   * The command's or tool's own name.
   */
  name: string;
  /**
   * The name that its binding gives it, if any.
   */
  alias?: string;
  title: string;
  title_phrase?: Translatable;
  status: ("queued" | "waiting" | "running") | ("ok" | "error" | "rejected" | "not_run" | "unknown" | "not_applied");
  /**
   * Exactly what runs. A large value stands here as a handle: a string that is a key of `handles`.
   */
  arguments: {
    [k: string]: unknown;
  };
  /**
   * A description of each handle, such as "5,000 items".
   */
  handles: {
    [k: string]: string;
  };
  handles_phrase?: {
    [k: string]: Translatable;
  };
  /**
   * What the tool itself uses beside or in place of an argument, such as a form's hidden input. Cards show it.
   */
  applied?: {
    [k: string]: unknown;
  };
  app?: AppRef;
  /**
   * For a tool that does not run in a tab: the plugin or server that the call goes to, and its host.
   */
  destination?: string;
  /**
   * The page load that it started in.
   */
  load?: string;
  read_only: boolean;
  undoable: boolean;
  /**
   * A function made it. Only authors get its arguments, result and message, and whoever must decide on it.
   */
  private?: boolean;
  /**
   * Staff ran it in someone else's chat, who sees only its title and status. The value is opaque.
   */
  staff?: string;
  /**
   * Those have been left out for this reader.
   */
  withheld?: boolean;
  /**
   * Set while the status is `waiting`.
   */
  interrupt?: Interrupt;
  decided_by?: string;
  /**
   * What settled it with no card: `ask_when: <rule>`, `refuse_when: <rule>`, or `allow`.
   */
  rule?: string;
  edited: boolean;
  /**
   * When `result_handle` is set this is only a sample.
   */
  result?: unknown;
  result_handle?: string;
  /**
   * The error, the person's reason, or why it did not run.
   */
  message?: string;
  message_phrase?: Translatable;
  /**
   * `offered` holds only while the app's `load` is the call's, and the call is not in its `withdrawn_undos`.
   */
  undo?: "offered" | "done" | "failed" | "withdrawn";
  started_at?: number;
  ended_at?: number;
}
/**
 * Asks for an open app of this name. The choices are those in `apps` frames that match.
 */
export interface Pairing {
  kind: "pairing";
  id: string;
  app: string;
  /**
   * Empty means any origin.
   */
  origins: string[];
  reason: "unpaired" | "ambiguous" | "closed";
}
export interface Question {
  kind: "question";
  id: string;
  text: string;
  choices: string[];
}
/**
 * The whole call, in place of any earlier one with its id.
 */
export interface CallChanged {
  type: "call";
  call: Call;
}
/**
 * Abort the handler's signal and let the app's queue move on, or answer `not_run` if it has not started.
 */
export interface Cancel {
  type: "cancel";
  call: string;
  attempt: number;
}
/**
 * A waiting call from outside the listener's own chats: an API token's, a page button's, or one for their role.
 */
export interface Card {
  conversation: string;
  requested_by: string;
  /**
   * The listener asked for it, from a page on the same origin.
   */
  own?: boolean;
  call: Call;
}
export interface Declared {
  type: "declared";
  app: string;
  id: string;
  problems: Problem[];
}
/**
 * Why a command was set aside.
 */
export interface Problem {
  command: string;
  reason: string;
}
/**
 * Text of a reply that is still being written. It is not stored; drop what is left of it when its run ends.
 */
export interface Delta {
  type: "delta";
  conversation: string;
  run: string;
  message: string;
  text: string;
  /**
   * Replace the message's text so far, rather than add to it.
   */
  reset: boolean;
  /**
   * It is the model's reasoning, and `message` is the id of the `reasoning` event to come.
   */
  reasoning?: boolean;
}
/**
 * The events with sequence numbers above `after`, up to `seq`. If `after` is not where you are, open again.
 */
export interface Events {
  type: "events";
  conversation: string;
  after: number;
  seq: number;
  events: Event[];
}
/**
 * A user's message has the id that `send` gave it. An assistant's replaces the deltas with its id.
 */
export interface MessageAdded {
  type: "message";
  id: string;
  role: "user" | "assistant" | "system" | "staff";
  /**
   * With the role `staff`: who wrote it.
   */
  name?: string;
  text: string;
  text_phrase?: Translatable;
  run?: string;
  sources?: Source[];
  /**
   * On a user's message: those that it changed.
   */
  options?: Options;
  attachments?: Attachment[];
  /**
   * From 2, on each further answer to the same message.
   */
  shot?: number;
}
/**
 * Something that a reply may cite, as `[number]`.
 */
export interface Source {
  number: number;
  title: string;
  url?: string;
  excerpt: string;
}
/**
 * The model's reasoning before its next words or calls, if the bot shows it. It replaces the deltas with its id.
 */
export interface ReasoningAdded {
  type: "reasoning";
  id: string;
  run: string;
  text: string;
}
export interface RunStarted {
  type: "run_started";
  run: string;
  /**
   * `turn`, `call` (a tool run with no model), `undo`, `suggestions`, or another program's name.
   */
  kind: string;
}
export interface RunEnded {
  type: "run_ended";
  run: string;
  status: "done" | "stopped" | "failed";
  /**
   * A plain message. A turn that failed can be tried again with `retry`.
   */
  error?: string;
  error_phrase?: Translatable;
  output?: unknown;
}
/**
 * In place of any earlier rating of this turn.
 */
export interface Rated {
  /**
   * None withdraws an earlier one.
   */
  rating?: "good" | "bad";
  comment?: string;
  /**
   * Let the bot's authors read the conversation up to the end of this turn, also after it has expired.
   */
  share?: boolean;
  type: "rated";
  run: string;
}
export interface GroupChanged {
  type: "group";
  members: Member[];
}
/**
 * An app in a conversation's group.
 */
export interface Member {
  id: string;
  name: string;
  title: string;
  origin: string;
  /**
   * What tells two instances of one app apart, for the model and the person: "map", "map 2".
   */
  label: string;
  automatic: boolean;
}
/**
 * Who answers the person. With `requested` it is still the bot, which has asked for staff.
 */
export interface TakeoverChanged {
  type: "takeover";
  status: "bot" | "requested" | "staff";
  /**
   * The name of whoever has taken over.
   */
  staff?: string;
}
/**
 * Merged into the conversation's variables.
 */
export interface VariablesSet {
  type: "variables";
  values: {
    [k: string]: unknown;
  };
}
/**
 * The conversation moved to another of its bot's states.
 */
export interface StateEntered {
  type: "state";
  state: string;
}
/**
 * From now on the model is sent a summary in place of the turns up to this one. The log keeps them all.
 */
export interface Summarized {
  type: "summarized";
  /**
   * The run of the last turn that the summary covers.
   */
  through: string;
}
/**
 * The token is about to expire, and the socket will close with it unless it is renewed.
 */
export interface Expiring {
  type: "expiring";
}
export interface Failure {
  code: string;
  message: string;
  /**
   * Which of the hub's messages it is.
   */
  key?: string;
  values?: {
    [k: string]: unknown;
  };
}
export interface Flash {
  type: "flash";
  app: string;
}
/**
 * The conversation expired or was deleted.
 */
export interface Gone {
  type: "gone";
  conversation: string;
}
export interface Inbox {
  type: "inbox";
  cards: Card[];
}
/**
 * Run a command, in order of arrival within its app. It may arrive again: a call's handler starts once.
 */
export interface Invoke {
  type: "invoke";
  call: string;
  /**
   * Grows only after a `stale` result, or when a read is retried in a new page load.
   */
  attempt: number;
  app: string;
  command: string;
  arguments: {
    [k: string]: unknown;
  };
  /**
   * By the hub's clock. Past it, answer `not_run`.
   */
  expires: number;
  /**
   * Milliseconds, after which the handler's signal is aborted and the app's queue moves on.
   */
  timeout: number;
  /**
   * Answer `stale` if a key in the command's `depends_on` has changed since this `rev`.
   */
  seen?: number;
  /**
   * It was let through as a read. Answer `stale` if the command is no longer declared as one.
   */
  read_only?: boolean;
  /**
   * Run it with the values of the last `prepared` for these arguments. Answer `stale` if they no longer hold.
   */
  prepared?: boolean;
  /**
   * Run the undo that this earlier call registered, in place of the command. `arguments` are `UndoTerms`.
   */
  undo?: string;
  /**
   * The arguments hold references to files, which the page fetches with `read_file`.
   */
  files?: boolean;
}
export interface Observed {
  type: "observed";
  /**
   * As given in `observe`.
   */
  app: string;
  key: string;
  online: boolean;
  value?: unknown;
}
/**
 * Answer with `pong`.
 */
export interface Ping {
  type: "ping";
  now: number;
}
/**
 * Asks what a call would run with, before its card is shown and again after it is approved. Nothing is run.
 */
export interface Prepare {
  type: "prepare";
  call: string;
  ref: string;
  app: string;
  command: string;
  arguments: {
    [k: string]: unknown;
  };
  /**
   * The arguments hold references to files, which the page fetches with `read_file`.
   */
  files?: boolean;
}
/**
 * A card is open. Previews end by themselves when the socket closes.
 */
export interface Preview {
  type: "preview";
  interrupt: string;
  app: string;
  command: string;
  arguments: {
    [k: string]: unknown;
  };
  /**
   * Set when the person has edited the arguments. It replaces the last preview. Answer it, if only with the `ref`.
   */
  ref?: string;
  /**
   * The arguments hold references to files, which the page fetches with `read_file`.
   */
  files?: boolean;
}
export interface PreviewEnd {
  type: "preview_end";
  interrupt: string;
}
/**
 * What a run waits for, such as a model's download. It holds until the run's next delta or event.
 */
export interface Progress {
  type: "progress";
  conversation: string;
  run: string;
  text: string;
  text_phrase?: Translatable;
  done?: number;
  /**
   * Bytes.
   */
  total?: number;
}
/**
 * A direct call that ran in the listener's page.
 */
export interface Receipt {
  conversation: string;
  requested_by: string;
  /**
   * The listener asked for it, from a page on the same origin.
   */
  own: boolean;
  call: Call;
}
/**
 * The latest direct calls that ran in one tab, oldest first, in place of any earlier list for that tab.
 */
export interface Receipts {
  type: "receipts";
  /**
   * The listener's own, or that of one of its iframes.
   */
  tab: string;
  cards: Receipt[];
  /**
   * When the hub started. It does not list the calls that ended before then, so a page keeps those that it has.
   */
  since: number;
}
/**
 * A frame that was no request could not be used. The socket stays open.
 */
export interface Refused {
  type: "refused";
  error: Failure;
}
/**
 * The token in a `renew` is the same user's, and the socket now lasts as long as it does.
 */
export interface Renewed {
  type: "renewed";
}
/**
 * The conversation has moved to another node. Open it again to go on following it.
 */
export interface Reopen {
  type: "reopen";
  conversation: string;
}
export interface Reply {
  type: "reply";
  ref: number;
  result?: unknown;
  error?: Failure;
}
/**
 * Another app in the group changed a shared key. Take the value as this app's own, with no `publish`.
 */
export interface Shared {
  type: "shared";
  app: string;
  key: string;
  value?: unknown;
  /**
   * Ignore the frame if this app has changed the key since this `rev`: its own change is the later one.
   */
  seen: number;
}
/**
 * A call whose arguments the model is still writing. Drop it at its `call` event, or at its run's end.
 */
export interface Streaming {
  type: "streaming";
  conversation: string;
  run: string;
  /**
   * The id that the call will have.
   */
  id: string;
  tool: string;
  name: string;
  title: string;
  /**
   * All that there is so far, unchecked. Left out if the call is withdrawn.
   */
  arguments?: {
    [k: string]: unknown;
  };
}
export interface Welcome {
  type: "welcome";
  /**
   * Differs from the hello's in a duplicated tab. Keep it.
   */
  instance: string;
  tab: string;
  /**
   * A new visitor's secret. Keep it in localStorage.
   */
  token?: string;
  role: "owner" | "visitor" | "user" | "token" | "extension";
  /**
   * Who the token stands for. It differs between users, and between one user's tenants.
   */
  user: string;
  now: number;
  /**
   * The hub can read a message that holds a list of frames.
   */
  batch: boolean;
  frame_bytes: number;
}
export interface Chart {
  type: "chart";
  title?: string;
  mark: "line" | "bar";
  labels: string[];
  series: Series[];
}
export interface Series {
  name: string;
  values: (number | null)[];
}
export interface Image {
  type: "image";
  media_type: "image/png" | "image/jpeg" | "image/webp" | "image/gif";
  /**
   * Base64.
   */
  data: string;
  /**
   * Further images of the same result.
   */
  more?: Image[];
}
export interface Table {
  type: "table";
  title?: string;
  columns: string[];
  rows: (string | number | boolean | null)[][];
}
/**
 * A tool that a person has allowed to run with no card.
 */
export interface Allowance {
  id: string;
  conversation: string;
  tool: string;
  title: string;
  /**
   * The app's origin, or where a plugin's or a server's calls go.
   */
  target?: string;
  /**
   * The other sources whose text it is allowed with.
   */
  sources: string[];
  /**
   * Unless it is a chat's: the name of whoever it was given to or, for the person's own page, its origin.
   */
  caller?: string;
  given_at: number;
  /**
   * For a caller. A chat's lasts as long as the chat.
   */
  expires_at?: number;
}
export interface AppDetail {
  id: string;
  name: string;
  title: string;
  origin: string;
  tab: string;
  /**
   * Changes when the page reloads.
   */
  load: string;
  page_title: string;
  commands: number;
  /**
   * In the listener's own page, or in one of its iframes.
   */
  here: boolean;
  /**
   * Calls of this page load that it can no longer undo.
   */
  withdrawn_undos?: string[];
  declarations: Declaration[];
  problems: Problem[];
  state: {
    [k: string]: unknown;
  };
}
export interface BotInfo {
  /**
   * Empty for the built-in bot.
   */
  name: string;
  title: string;
  description: string;
  /**
   * An emoji, or an image as a `data:` URL.
   */
  avatar?: string;
  prompts: string[];
  model: ModelInfo;
  /**
   * False for a bot that has no use for a paired app.
   */
  uses_apps: boolean;
}
export interface ModelInfo {
  name: string;
  small: boolean;
}
/**
 * What the person in a chat may change.
 */
export interface Choices {
  options: ("mode" | "exchanges" | "shots" | "memories" | "browse" | "web_search" | "depth" | "learn")[];
  defaults: Options;
  prompts: PromptInfo[];
  chains?: PromptInfo[];
  /**
   * Left out when any may be chosen.
   */
  collections?: number[];
}
export interface PromptInfo {
  name: string;
  title: string;
  description: string;
  inputs: InputInfo[];
}
export interface InputInfo {
  name: string;
  description: string;
  default?: string;
}
export interface ConversationInfo {
  id: string;
  title: string;
  bot: string;
  active_at: number;
  expires_at: number;
}
export interface FilePart {
  name: string;
  media_type: string;
  /**
   * How many there are.
   */
  parts: number;
  /**
   * In base64.
   */
  data: string;
}
export interface LaterCall {
  id: string;
  title: string;
}
/**
 * A tool that a person can run from the chat with `/`.
 */
export interface Offer {
  alias: string;
  title: string;
  description: string;
  /**
   * Its app or plugin.
   */
  source: string;
  title_phrase?: Translatable;
  source_phrase?: Translatable;
  /**
   * Without the parameters that the bot sets.
   */
  input: {
    [k: string]: unknown;
  };
}
export interface Opened {
  conversation: ConversationInfo;
  bot: BotInfo;
  /**
   * The client has caught up when it has reached this.
   */
  seq: number;
  /**
   * Left out when the bot has no options to offer.
   */
  choices?: Choices;
  has_macros: boolean;
}
/**
 * Something that a bot keeps from one person's conversations.
 */
export interface OwnMemory {
  id: string;
  bot: string;
  title: string;
  url?: string;
  excerpt: string;
  learned_at: number;
  /**
   * Set for a page that was read in a conversation, and that goes when it does.
   */
  conversation?: string;
}
/**
 * What an app says of a call's arguments. With neither field, it has nothing to say.
 */
export interface PreviewResult {
  text?: string;
  /**
   * Why it expects the call to fail.
   */
  problem?: string;
}
/**
 * What the turns that would be replaced have changed. They have not been replaced: ask again with `changes`.
 */
export interface StandingChanges {
  undoable: LaterCall[];
  /**
   * The calls that cannot be undone.
   */
  lasting: LaterCall[];
  /**
   * Why the undo that was asked for has stopped.
   */
  conflict?: UndoConflict;
}
/**
 * Why an undo has stopped. Nothing was overwritten.
 */
export interface UndoConflict {
  /**
   * Pass it as `overwrite` to undo all the same. Left out if this person may not.
   */
  id?: string;
  /**
   * The calls of the later turns that touched the same thing. Pass their ids as `later` to undo those too.
   */
  later: LaterCall[];
  /**
   * How many more calls did that cannot be undone from here, such as another caller's.
   */
  others: number;
  changes: Change[];
  /**
   * The app's own words for what has changed.
   */
  notes: string[];
}
export interface Uploaded {
  /**
   * How many parts the hub has, which is also the number of the next to send.
   */
  parts: number;
  /**
   * Set once the file is whole and has been read.
   */
  attachment?: Attachment;
}
/**
 * The result of each request, by its type.
 */
export interface Replies {
  discover: null;
  describe: AppDetail;
  show: null;
  observe: null;
  list_bots: BotInfo[];
  list_conversations: ConversationInfo[];
  list_memories: OwnMemory[];
  forget: null;
  open: Opened;
  leave: null;
  delete: null;
  send: null;
  upload: Uploaded;
  remove_attachment: null;
  read_attachment: FilePart;
  read_file: FilePart;
  stop: null;
  retry: null;
  edit_message: StandingChanges;
  regenerate: StandingChanges;
  show_version: null;
  decide: null;
  list_allowed: Allowance[];
  withdraw: null;
  pair: null;
  unpair: null;
  undo: UndoConflict;
  undo_receipt: UndoConflict;
  preview_edit: PreviewResult;
  set_variables: null;
  list_offers: Offer[];
  run_offer: null;
  save_macro: null;
  delete_macro: null;
  rate: null;
  read_handle: unknown;
  call: Call;
  issue_ticket: string;
  redeem_ticket: null;
  issue_link_code: string;
  redeem_link_code: string;
}
/**
 * The `arguments` of an `invoke` that has `undo`.
 */
export interface UndoTerms {
  /**
   * The calls that are undone with this one, or that belong to the same turns. None of them stands in its way.
   */
  together: string[];
  /**
   * The `id` of a `Touched` that the person has accepted. It holds only while nothing more has changed.
   */
  overwrite?: string;
}
/**
 * What has happened since a call. It is the `value` of an undo that ends as `not_run` for that reason.
 */
export interface Touched {
  id: string;
  /**
   * The later calls that touched what the undo depends on, or may have.
   *
   * @maxItems 10000
   */
  later: string[];
  /**
   * For each value that is no longer as the call left it: what it was, and what it is.
   */
  state: {
    /**
     * @minItems 2
     * @maxItems 2
     */
    [k: string]: [unknown, unknown];
  };
  /**
   * What the undo's own checks say. An empty one only says that something has changed.
   */
  notes: string[];
  /**
   * This person may not overwrite it.
   */
  final?: boolean;
}
