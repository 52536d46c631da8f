/** The state that a chat shows to its users: one frozen, plain value, derived from the store and from discovery. */

import type { Status } from "../core/connection";
import { STATE_LABELS } from "../i18n/en-state";
import { problemPhrase, type Translator } from "../i18n/translator";
import type {
  AppInfo,
  BotInfo,
  Call,
  Card,
  Choices,
  ConversationInfo,
  Interrupt,
  Member,
  MessageAdded,
  Offer,
  Options,
  Progress,
  Rating,
  Receipt,
  TakeoverChanged,
} from "../protocol";
import type { Discovered } from "./discovery";
import type { Live, StreamingCall } from "./live";
import { callsOf, type Log, runningSections, type Section, waitingCalls } from "./log";
import type { Attachment, Outgoing } from "./saved";
import type { StoreState } from "./store";
import { translated } from "./translated";

/**
 * Something that was said, with the calls that followed it. `text` is empty if the bot only reasoned, or made calls.
 *
 * @example
 * const line = (message: Message) => `${message.role}: ${message.text}`;
 */
export interface Message extends Omit<MessageAdded, "type" | "attachments"> {
  attachments?: Attachment[] | null;
  /** `sending` and `failed` are for the person's messages, and `streaming` is for the bot's. */
  status: "sending" | "failed" | "streaming" | "done";
  calls: Call[];
  /** How the model came to its next words or calls, if the bot shows that. */
  reasoning?: string;
  /** If its turn has been edited or regenerated: the runs of all the versions, oldest first. `run` is one of them. */
  versions?: string[];
  /** The model has been given a summary in place of the messages up to this one. */
  summarized?: boolean;
  /** Why it was not sent, or why its turn failed. */
  error?: string;
  /** On the last message of a turn that the person has rated. */
  rating?: Rating["rating"];
}

/**
 * A call that needs an answer. `interrupt.kind` says which: an approval, a choice of app, a question in words, or a command's `ask`.
 *
 * @example
 * const approvals: WaitingCall[] = chat.state.waiting.filter(({ interrupt }) => interrupt.kind === "approval");
 */
export interface WaitingCall extends Call {
  /** Stands for what is asked now. A call that changes and asks again gets a new one, so a late answer cannot cover it. */
  id: string;
  /** The call's own id, as in `messages` and in the handler. */
  callId: string;
  interrupt: Interrupt;
  conversation: string;
  /** Set if it comes from outside this conversation: from an API token, a page's button, or another person. */
  requestedBy?: string;
  /** It came from outside, but from this person's own click in the page. */
  own?: boolean;
}

/**
 * All that a chat knows. It is frozen, and each change makes a new one that shares its unchanged parts with the last.
 *
 * @example
 * const busy = ({ running, waiting }: ChatState) => running && !waiting.length;
 */
export interface ChatState {
  /** The connection's status, and why it is `offline` or `refused`. */
  status: Status;
  problem?: string;
  /** Why the conversation could not be opened. `reload` tries again. */
  error?: string;
  /** The language that the hub's messages in this state are in, such as `de`, and its direction. */
  lang: string;
  dir: "ltr" | "rtl";
  /** The history has arrived. */
  loaded: boolean;
  /** The last conversation expired or was deleted, and this one took its place. */
  expired: boolean;
  /** The open conversation's id. */
  conversation?: string;
  info?: ConversationInfo;
  /** Empty for the built-in bot. */
  botName: string;
  bot?: BotInfo;

  /** The conversation's present branch in order, including what is still being written or sent. */
  messages: Message[];
  /** The files that go with the next message. */
  attachments: Attachment[];
  waiting: WaitingCall[];
  /** The calls whose arguments the model is still writing. */
  streaming: StreamingCall[];
  /** What the person might say next, if the bot suggests anything. */
  suggestions: string[];
  /** A turn is under way, or waits for an answer. */
  running: boolean;
  /** A turn is under way, and no call of it is running or waiting. */
  thinking: boolean;
  /** What the turn is waiting for, such as a model's download. */
  progress?: Progress;
  /** Set while the bot has asked for staff, or `staff` answers in its place. Their messages have the role `staff` and a `name`. */
  takeover?: TakeoverChanged;

  /** The stored conversation by turn, in pages. A long transcript needs to draw only the pages that changed. */
  pages: Section[][];
  /** The number of the last stored change. */
  seq: number;
  /** The replies that are being written, and the messages that the hub has yet to accept. Both are in `messages`. */
  drafts: Live["drafts"];
  unsent: Outgoing[];
  /** The waiting calls from outside this conversation. They are in `waiting` too. */
  inbox: Card[];
  /** The latest calls that a button, a token or an MCP client made in this page or its iframes. Each page's are oldest first. */
  receipts: Receipt[];

  /** The person's open apps. Undefined until the hub has sent the list. */
  apps?: AppInfo[];
  /** The apps that are paired with this conversation. */
  members: Member[];
  /** Whether link codes apply. Only a visitor needs one to reach another site's apps. */
  linkable: boolean;
  variables: Record<string, unknown>;
  macros: Offer[];
  /** The options that the bot lets a person change, and those that they have changed. */
  choices?: Choices;
  options?: Options;
}

/** Parts that were frozen before are passed over, so the cost is that of what is new. */
function freeze<Value>(value: Value): Value {
  if (value && typeof value === "object" && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(freeze);
  return value;
}

/** A function that gives the same result again for as long as its arguments stay the same. */
function lastResult<Inputs extends unknown[], Result>(compute: (...inputs: Inputs) => Result) {
  let last: { inputs: Inputs; result: Result } | undefined;
  return (...inputs: Inputs): Result => {
    if (!last || last.inputs.some((input, at) => input !== inputs[at])) last = { inputs, result: compute(...inputs) };
    return last.result;
  };
}

const shownByPage = new WeakMap<Section[], Section[]>();

function shownOf(page: Section[]): Section[] {
  const shown = shownByPage.get(page) ?? page.filter(({ hidden }) => !hidden);
  shownByPage.set(page, shown);
  return shown;
}

const NO_SUGGESTIONS: string[] = [];

const messagesBySection = new WeakMap<Section, Message[]>();

function messagesOf(section: Section): Message[] {
  let messages = messagesBySection.get(section);
  if (messages) return messages;
  messages = [];
  const { run, ended, versions } = section;
  const blank = { role: "assistant", text: "", run, status: "done", ...(versions && { versions }) } as const;
  for (const { type: _, ...entry } of section.entries) {
    const last = messages.at(-1);
    if ("role" in entry) messages.push({ ...blank, ...entry, calls: [] });
    else if ("text" in entry) messages.push({ ...blank, id: entry.id, reasoning: entry.text, calls: [] });
    else if (last?.role === "assistant" && !last.calls.length) last.calls = entry.calls;
    else messages.push({ ...blank, ...entry });
  }
  if (ended?.status === "failed") {
    messages.push({ ...blank, id: `end ${run}`, calls: [], error: ended.error ?? STATE_LABELS["error.unknown"] });
  }
  if (section.rated) Object.assign(messages.at(-1) ?? {}, { rating: section.rated.rating });
  if (section.summarized) Object.assign(messages.at(-1) ?? {}, { summarized: true });
  messagesBySection.set(section, messages);
  return messages;
}

function withUnfinished(stored: Message[], drafts: Live["drafts"], unsent: Outgoing[]): Message[] {
  const writing = drafts.flatMap<Message>(({ message: id, run, text, reasoning }) => {
    const words = reasoning ? { text: "", reasoning: text } : { text };
    return text ? { id, role: "assistant", ...words, run, status: "streaming", calls: [] } : [];
  });
  const sending = unsent.map<Message>(({ id, text, options, attachments, error }) => {
    return { id, role: "user", text, options, attachments, status: error ? "failed" : "sending", calls: [], error };
  });
  return [...stored, ...writing, ...sending];
}

function waitingOf(log: Log, conversation: string | undefined, inbox: Card[]): WaitingCall[] {
  const inChat = waitingCalls(log).map<Partial<Card> & Omit<Card, "requested_by">>((call) => ({
    call,
    conversation: conversation ?? "",
  }));
  return [...inChat, ...inbox].flatMap(({ call, conversation, requested_by: requestedBy, own }) => {
    const { id: callId, interrupt } = call;
    return interrupt ? { ...call, id: interrupt.id, callId, interrupt, conversation, requestedBy, own } : [];
  });
}

export interface StateCache {
  /** The same state again, if nothing has changed. */
  get(store: StoreState, discovered: Discovered, linkable: boolean, translator: Translator): ChatState;
}

export function stateCache(): StateCache {
  const onBranch = lastResult((pages: Section[][]) => pages.map(shownOf).filter(({ length }) => length));
  const stored = lastResult((pages: Section[][]) => pages.flat().flatMap(messagesOf));
  const messages = lastResult(withUnfinished);
  const waiting = lastResult(waitingOf);
  const elsewhere = lastResult((cards: Card[], open?: string) => cards.filter((card) => card.conversation !== open));
  const unsentIn = lastResult((outbox: Outgoing[], open: string | undefined, known: Message[]) =>
    outbox.filter((item) => (item.conversation ?? open) === open && !known.some(({ id }) => id === item.id)),
  );
  const get: StateCache["get"] = lastResult((store, discovered, linkable, translator) => {
    const { log, live, outbox, failure, ...rest } = translated(translator, store);
    const { status, problem: cause, apps, cards, receipts } = translated(translator, discovered);
    const problem = cause && translator.message(problemPhrase(status, cause));
    const { lang, dir } = translator;
    const { seq, members, variables, takeover } = log;
    const pages = onBranch(log.pages);
    const inbox = elsewhere(cards, store.conversation);
    const unsent = unsentIn(outbox, store.conversation, stored(pages));
    const isActive = (call: Call) => call.status === "waiting" || call.status === "running";
    return freeze({
      ...rest,
      ...live,
      ...{ lang, dir, error: failure && translator.message(failure) },
      ...{ status, problem, apps, linkable, pages, seq, members, variables, takeover, inbox, unsent, receipts },
      messages: messages(stored(pages), live.drafts, unsent),
      waiting: waiting(log, store.conversation, inbox),
      suggestions: (!unsent.length && pages.at(-1)?.at(-1)?.suggestions) || NO_SUGGESTIONS,
      running: runningSections(log).some((section) => !callsOf(section)[0]?.staff),
      thinking: !takeover?.staff && runningSections(log).some((section) => !callsOf(section).some(isActive)),
    });
  });
  return { get };
}
