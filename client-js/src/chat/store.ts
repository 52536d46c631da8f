/** One chat with no DOM: it follows a conversation's log across reconnects and reloads, and sends messages. */

import { HubError, messageOf } from "../core/errors";
import { chatKey, randomId, type Shelf } from "../core/identity";
import { Listeners, type Unsubscribe } from "../core/listeners";
import { STATE_LABELS } from "../i18n/en-state";
import { type Phrase, phraseOf } from "../i18n/translator";
import type {
  BotInfo,
  Choices,
  ConversationInfo,
  Event,
  Events,
  Offer,
  Options,
  Replies,
  RequestBody,
} from "../protocol";
import type { HubLink } from "./discovery";
import { afterEvent, type Live, NOTHING_LIVE, withDelta, withStreaming } from "./live";
import { advance, EMPTY_LOG, isSuggesting, type Log } from "./log";
import { Observable } from "./observable";
import { type Attachment, load, type Outgoing, orphaned, type Saved } from "./saved";

export interface StoreOptions {
  /** By default, the built-in bot. */
  bot?: string;
  /** Talk to the bot's draft. */
  draft?: boolean;
  /** The person may choose another bot, and the tab remembers which. */
  botMenu?: boolean;
  /** The tab whose apps a message pairs with, for a chat that is not in that tab. */
  tab?: () => string | undefined | Promise<string | undefined>;
  /** The chat's language tag, which goes with each message. */
  language?: () => string;
  /** Tells apart two chats with one bot in one tab. */
  name?: string;
  /** Where the open conversation and unsent messages are kept. By default, the connection's storage for its tab. */
  shelf?: Shelf;
}

export interface StoreState extends Saved {
  botName: string;
  bot?: BotInfo;
  choices?: Choices;
  macros: Offer[];
  info?: ConversationInfo;
  log: Log;
  live: Live;
  /** The history has arrived. */
  loaded: boolean;
  /** The last conversation went away, and this one took its place. */
  expired: boolean;
  /** Why the conversation could not be opened. */
  failure?: Phrase;
}

type About = Extract<RequestBody, { conversation: string }>;
type Ask = About extends infer Each ? (Each extends About ? Omit<Each, "conversation"> : never) : never;

const codeOf = (error: unknown) => (error instanceof HubError ? error.code : undefined);
const notFailed = ({ status }: Attachment) => status !== "failed";
const BLANK = {
  info: undefined,
  log: EMPTY_LOG,
  live: NOTHING_LIVE,
  loaded: false,
  expired: false,
  failure: undefined,
  attachments: [],
};

export const blankState = (botName = ""): StoreState => ({ ...BLANK, botName, outbox: [], macros: [] });

/** The stores that are started on a connection. It is kept there, because each bundle has its own copy of this module. */
const STARTED = Symbol.for("tabwire.started-chats");

function startedOn(connection: HubLink & { [STARTED]?: Set<ChatStore> }): Set<ChatStore> {
  connection[STARTED] ??= new Set();
  return connection[STARTED];
}

export class ChatStore extends Observable<StoreState> {
  private readonly news = new Listeners<Event>();
  private readonly savedIn: Shelf;
  private subscriptions: Unsubscribe[] = [];
  /** Grows with each `open`, so that the answer to an older one is dropped. */
  private latestAttempt = 0;
  /** The sequence number to catch up to. Set only while this socket follows the conversation. */
  private head: number | undefined;
  private lastUpload = Promise.resolve();
  private flushing = false;
  private variables: Record<string, unknown> = {};
  private variablesOwed = false;
  /** What the tab had saved has been read. That waits until it is known to be this user's. */
  private restored = false;
  /** The connection's count when this state began. If the two differ, the state is an earlier user's. */
  private userChanges: number;

  constructor(
    readonly connection: HubLink,
    readonly options: StoreOptions = {},
  ) {
    super(blankState(options.bot));
    this.savedIn = options.shelf ?? connection.storage.tab;
    this.userChanges = connection.userChanges;
    this.restore();
  }

  /** The page has changed hands, and the state is still the last user's. */
  get outdated(): boolean {
    return this.userChanges !== this.connection.userChanges;
  }

  /** Starts afresh each time that the page changes hands, until the returned function is called. */
  followUsers(): Unsubscribe {
    this.followUser();
    return this.connection.onUserChange(() => this.followUser());
  }

  /** Follows the hub until the returned function is called. */
  start(): Unsubscribe {
    const { connection } = this;
    const ours = (frame: { conversation: string }) => frame.conversation === this.state.conversation;
    startedOn(connection).add(this);
    this.subscriptions = [
      this.followUsers(),
      connection.onCertainty(() => this.restore() && void this.open()),
      connection.onStatus(() => {
        // The hub tells a new socket of any wait that still holds.
        this.update({ live: { ...NOTHING_LIVE, drafts: this.state.live.drafts } });
        void this.open();
      }),
      connection.on("events", (frame) => ours(frame) && this.hear(frame)),
      connection.on(
        "delta",
        (frame) => ours(frame) && this.update({ live: withDelta(this.state.live, this.state.log, frame) }),
      ),
      connection.on(
        "progress",
        (frame) =>
          ours(frame) && !isSuggesting(frame) && this.update({ live: { ...this.state.live, progress: frame } }),
      ),
      connection.on(
        "streaming",
        (frame) => ours(frame) && this.update({ live: withStreaming(this.state.live, this.state.log, frame) }),
      ),
      connection.on("reopen", (frame) => ours(frame) && void this.open()),
      connection.on("gone", ({ conversation }) => this.lose(conversation)),
    ];
    void this.open();
    return () => {
      for (const stop of this.subscriptions.splice(0)) stop();
      startedOn(connection).delete(this);
      this.leave();
    };
  }

  /** Hears each event once as it happens, and never the history that is loaded on opening. */
  onEvent(listener: (event: Event) => void): Unsubscribe {
    return this.news.add(listener);
  }

  /** `options` hold for this message alone, in place of those that the person has chosen. */
  send(text: string, options = this.state.options): void {
    const attachments = this.state.attachments[0] && this.state.attachments;
    if (!text.trim() && !attachments) return;
    if (this.connection.signedOut && this.connection.certainty === "confirmed") {
      // In the outbox it would be sent as whoever signs in next.
      this.update({ failure: { key: "error.signed_out", text: STATE_LABELS["error.signed_out"] } });
      return;
    }
    const { outbox, conversation } = this.state;
    this.keep({
      outbox: [...outbox, { id: randomId(), text, options, attachments, conversation, writtenAt: Date.now() }],
      attachments: [],
    });
    void this.flush();
  }

  /** New files take the place of any that failed. They are uploaded in turn. */
  attach(files: File[]): Promise<Attachment[]> {
    const added: Attachment[] = [];
    const uploads = files.map((file) => {
      const id = randomId();
      added.push({ id, name: file.name, size: file.size, media_type: file.type, status: "uploading", progress: 0 });
      const uploaded = this.lastUpload
        .then(() => import("./uploads"))
        .then(({ upload }) => upload(this, id, file, (progress) => this.amendFile(id, { progress })));
      this.lastUpload = uploaded.then(
        (read) => this.amendFile(id, { ...read, status: "ready" }),
        (error) => this.amendFile(id, { status: "failed", error: messageOf(error), error_phrase: phraseOf(error) }),
      );
      return uploaded;
    });
    this.keep({ attachments: [...this.state.attachments.filter(notFailed), ...added] });
    return Promise.all(uploads).then((read) => read.filter((file) => !!file));
  }

  detach(id: string): void {
    this.keep({ attachments: this.state.attachments.filter((file) => file.id !== id) });
    // If this fails, the file expires with its conversation.
    this.ask({ type: "remove_attachment", id }).catch(() => {});
  }

  setOptions(options: Options = {}): void {
    this.keep({ options: Object.keys(options).length ? options : undefined });
  }

  /** Tries again with a message that was refused, or drops it. */
  settle(id: string, action: "resend" | "discard"): void {
    // It may have been the options that were refused, so it goes with those that are chosen now.
    const { options } = this.state;
    const attachments = this.state.outbox.find((item) => item.id === id)?.attachments?.filter(notFailed);
    this.amend(id, action === "resend" ? { error: undefined, options, attachments, writtenAt: Date.now() } : undefined);
    void this.flush();
  }

  /** Sets variables for this conversation and for each later one of the same user. */
  setVariables(values: Record<string, unknown>): void {
    this.variables = { ...this.variables, ...values };
    this.variablesOwed = true;
    void this.flush();
  }

  /** A request about the open conversation. While offline it fails: only messages are queued. */
  async ask<Body extends Ask>(body: Body): Promise<Replies[Body["type"]]> {
    const { conversation } = this.state;
    if (!conversation) throw new HubError("offline", this.connection.problem ?? "The chat is still connecting.");
    try {
      return (await this.connection.request(
        { ...body, conversation } as About,
        this.options.language?.(),
      )) as Replies[Body["type"]];
    } catch (error) {
      // What is missing may be an app or a card. Opening again tells whether it is the conversation.
      if (codeOf(error) === "not_found") void this.open();
      throw error;
    }
  }

  /** Shows an earlier conversation or, with no id, a new one. */
  show(conversation?: string): void {
    this.leave();
    this.keep({ ...BLANK, conversation });
    void this.open();
  }

  chooseBot(botName: string): void {
    this.leave();
    this.savedIn.set(this.key("menu"), botName);
    this.update({
      ...BLANK,
      botName,
      bot: undefined,
      macros: [],
      choices: undefined,
      options: undefined,
      conversation: undefined,
      ...(this.restored && load(this.savedIn, this.key("chat", botName))),
    });
    void this.open();
  }

  async delete(conversation: string): Promise<void> {
    await this.connection.request({ type: "delete", conversation });
    this.keep({ outbox: this.state.outbox.filter((item) => item.conversation !== conversation), expired: false });
    if (conversation === this.state.conversation) this.show();
  }

  /** Follows the conversation on this socket, from where the log stands. */
  async open(): Promise<void> {
    const attempt = ++this.latestAttempt;
    this.head = undefined;
    if (this.connection.status !== "online" || !this.subscriptions.length || !this.restored) return;
    const { conversation, botName, log } = this.state;
    try {
      const body = { conversation, after: log.seq, bot: botName, draft: this.options.draft };
      const opened = await this.connection.request({ type: "open", ...body });
      const { conversation: info, bot, seq, choices, has_macros: hasMacros } = opened;
      if (attempt !== this.latestAttempt) return;
      // The hub was restored from a backup and has fewer events than we do, so load the history again.
      if (seq < log.seq) return this.show(conversation);
      this.head = seq;
      this.variablesOwed ||= !this.state.info && Object.keys(this.variables).length > 0;
      const loaded = this.state.loaded || seq === log.seq;
      const options = choices && this.state.options;
      const first = !this.state.info;
      this.keep({ conversation: info.id, info, bot, choices, options, failure: undefined, loaded });
      // The offers may be thousands, so they are asked for only when a macro can be among them.
      if (first && (hasMacros || this.state.macros.length)) void this.loadMacros();
      void this.flush();
    } catch (error) {
      if (attempt !== this.latestAttempt || codeOf(error) === "offline") return;
      if (conversation && ["not_found", "forbidden"].includes(codeOf(error) ?? "")) this.lose(conversation);
      // The bot that was chosen from the menu has since been withdrawn.
      else if (botName !== (this.options.bot ?? "")) this.chooseBot(this.options.bot ?? "");
      else this.update({ failure: phraseOf(error) });
    }
  }

  /** If this fails, the last list stays. */
  async loadMacros(): Promise<void> {
    const { conversation } = this.state;
    const offers = await this.ask({ type: "list_offers" }).catch(() => undefined);
    if (offers && conversation === this.state.conversation) {
      this.update({ macros: offers.filter(({ alias }) => alias.startsWith("macro:")) });
    }
  }

  private followUser(): void {
    if (this.outdated) {
      this.userChanges = this.connection.userChanges;
      this.head = undefined;
      this.latestAttempt++;
      this.variables = {};
      this.variablesOwed = false;
      this.restored = true;
      this.options.shelf?.clearChats?.();
      this.state = blankState(this.options.bot);
      this.update({});
    }
    this.restore();
  }

  /** Reads what the tab had saved, once, and keeps what was typed meanwhile. True if it did so now. */
  private restore(): boolean {
    if (this.restored || this.connection.certainty !== "confirmed") return false;
    this.restored = true;
    const { outbox, options, conversation } = this.state;
    const botName = (this.options.botMenu ? this.savedIn.get(this.key("menu")) : undefined) ?? this.state.botName;
    const saved = load(this.savedIn, this.key("chat", botName));
    this.update({
      botName,
      conversation: conversation ?? saved.conversation,
      options: options ?? saved.options,
      outbox: [...saved.outbox, ...outbox],
      attachments: [...saved.attachments, ...this.state.attachments],
    });
    return true;
  }

  private hear(frame: Events): void {
    if (this.head === undefined) return;
    const { log: before, live, loaded, outbox } = this.state;
    const log = advance(before, frame);
    if (!log) return void this.open();
    if (log === before) return;
    const changes = { log, live: frame.events.reduce(afterEvent, live), loaded: loaded || log.seq >= this.head };
    // A long history comes in many frames. Listeners hear of it once, when it is whole.
    if (changes.loaded) this.update(changes);
    else this.state = { ...this.state, ...changes };
    for (const { id } of outbox) {
      if (frame.events.some((event) => event.type === "message" && event.id === id)) this.amend(id, undefined);
    }
    if (loaded && frame.after === before.seq)
      for (const event of frame.events) isSuggesting(event) || this.news.tell(event);
  }

  private lose(conversation: string): void {
    this.keep({ outbox: orphaned(this.state.outbox, conversation, Date.now()) });
    if (conversation !== this.state.conversation) return;
    const expired = this.state.log.pages.length > 0;
    this.keep({ ...BLANK, conversation: undefined, expired });
    void this.open();
  }

  private leave(): void {
    const { conversation } = this.state;
    // A socket follows a conversation once, for all of its chats. The next route's chat may already have opened it.
    const shared = [...startedOn(this.connection)].some(
      (other) => other !== this && other.state.conversation === conversation,
    );
    // A failure means that the socket or the conversation has gone, which ends the subscription too.
    if (conversation && this.head !== undefined && !shared)
      this.connection.request({ type: "leave", conversation }).catch(() => {});
    this.head = undefined;
    this.latestAttempt++;
  }

  /** Sends changed variables and the outbox, one at a time so that they arrive in order. */
  private async flush(): Promise<void> {
    if (this.flushing) return;
    this.flushing = true;
    while (this.head !== undefined) {
      const next = this.state.outbox.find(({ error }) => !error);
      if (this.variablesOwed) await this.deliverVariables();
      else if (next && !next.attachments?.some(({ status }) => status === "uploading")) await this.deliver(next);
      else break;
    }
    this.flushing = false;
  }

  private async deliverVariables(): Promise<void> {
    this.variablesOwed = false;
    try {
      await this.ask({ type: "set_variables", values: this.variables });
    } catch (error) {
      if (codeOf(error) === "offline") this.variablesOwed = this.head === undefined;
      else console.warn(`Tabwire: the variables were not set. ${messageOf(error)}`);
    }
  }

  private async deliver({
    id,
    text,
    options,
    attachments: files,
    conversation = this.state.conversation as string,
  }: Outgoing): Promise<void> {
    const { latestAttempt, userChanges } = this;
    this.amend(id, { conversation });
    try {
      const tab = await this.options.tab?.();
      if (userChanges !== this.connection.userChanges) return;
      const { error, error_phrase: cause } = files?.find((file) => file.error) ?? {};
      if (error) throw new HubError("invalid", error, cause?.key, cause?.values);
      const attachments = files?.map((file) => file.id);
      await this.connection.request(
        { type: "send", conversation, id, text, options, attachments, tab },
        this.options.language?.(),
      );
      this.amend(id, undefined);
    } catch (error) {
      if (codeOf(error) === "offline" && latestAttempt !== this.latestAttempt) return;
      const cause = phraseOf(error);
      const why = STATE_LABELS["error.not_sent"].replace("{cause}", () => cause.text);
      this.amend(id, { error: why, error_phrase: { key: "error.not_sent", values: { cause } } });
      if (codeOf(error) === "not_found") await this.recover(id, conversation);
    }
  }

  /** If it was the conversation that had gone, the message goes on to the new one. */
  private async recover(id: string, conversation: string): Promise<void> {
    if (conversation === this.state.conversation) await this.open();
    if (conversation !== this.state.conversation) {
      this.amend(id, { conversation, error: undefined });
      this.lose(conversation);
    }
  }

  /** Changes an unacknowledged message, or with no changes removes it. */
  private amend(id: string, changes: Partial<Outgoing> | undefined): void {
    this.keep({
      outbox: this.state.outbox.flatMap((item) => (item.id !== id ? item : changes ? { ...item, ...changes } : [])),
    });
  }

  /** Changes a file of the draft, or of a message that waits for it. */
  private amendFile(id: string, changes: Partial<Attachment>): void {
    const amended = (files: Attachment[]) => files.map((file) => (file.id === id ? { ...file, ...changes } : file));
    const { attachments, outbox } = this.state;
    this.keep({
      attachments: amended(attachments),
      outbox: outbox.map((item) => ({ ...item, attachments: item.attachments && amended(item.attachments) })),
    });
    void this.flush();
  }

  private keep(changes: Partial<StoreState>): void {
    const { conversation, outbox, options, attachments, botName } = { ...this.state, ...changes };
    // A request of the last user's that ends late must not write their messages back.
    if (this.restored && !this.outdated) {
      this.savedIn.set(this.key("chat", botName), JSON.stringify({ conversation, outbox, options, attachments }));
    }
    this.update(changes);
  }

  private key(kind: "chat" | "menu", bot = this.options.bot ?? ""): string {
    return chatKey(kind, this.options.name ?? "", bot, !!this.options.draft);
  }
}
