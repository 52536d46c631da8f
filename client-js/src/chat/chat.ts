/** A chat with no interface: its state, and a method for each thing that a person can do in one. */

import { type Connection, type ConnectionOptions, connectionTo, hasPage, type Unsubscribe } from "../core/connection";
import { HubError } from "../core/errors";
import { randomId } from "../core/identity";
import { Listeners } from "../core/listeners";
import { TokenSource } from "../core/token-source";
import { LanguageFollower, type LanguageSource } from "../i18n/follower";
import { type Labels, phraseOf } from "../i18n/translator";
import type {
  Allowance,
  BotInfo,
  Call,
  ConversationInfo,
  Decision,
  EditMessage,
  Event,
  Offer,
  Options,
  OwnMemory,
  PreviewResult,
  Rating,
  Regenerate,
  Replies,
  RequestBody,
  StandingChanges,
  UndoConflict,
} from "../protocol";
import { canUndo, type Discovered, discoveryOf, NOTHING_DISCOVERED } from "./discovery";
import type { StreamingCall } from "./live";
import type { Attachment } from "./saved";
import { type ChatState, stateCache, type WaitingCall } from "./state";
import { blankState, ChatStore, type StoreOptions, type StoreState } from "./store";
import { translated } from "./translated";
import { type Drawing, type Fallbacks, watchView } from "./views";

/**
 * The options of `createChat`.
 *
 * @example
 * const options: ChatOptions = { hub: "https://hub.example.com", token: fetchToken, bot: "support" };
 */
export interface ChatOptions extends ConnectionOptions, StoreOptions {
  /** Your own connection, for use outside a page. It brings its own hub and token. A function is called on `start`. */
  connection?: Connection | (() => Connection);
  /** With `false`, nothing is connected or opened until `start`. */
  autoStart?: boolean;
  /** Open no conversation. The chat then has only the open apps, and the calls that wait from elsewhere. */
  inboxOnly?: boolean;
  /** The language of the hub's messages: a tag, or an element whose nearest `lang` is followed. By default, the page's. */
  lang?: LanguageSource;
  /** Your own texts for the hub's messages, by key. */
  labels?: Labels;
}

type Arguments = Record<string, unknown>;
type Replacement = Omit<EditMessage, "id" | "conversation"> | Omit<Regenerate, "id" | "conversation">;

/**
 * What the person chose when an undo came back with a conflict.
 *
 * @example
 * const conflict = await chat.undo(run);
 * const options: UndoOptions = { later: conflict?.later.map(({ id }) => id) };
 */
export interface UndoOptions {
  /** The ids of the conflict's `later` calls, to undo those first. */
  later?: string[];
  /** The conflict's `id`, to undo in spite of it. */
  overwrite?: string;
}

/**
 * What the person chose when `editMessage` or `regenerate` came back with the changes that the old turns have made.
 *
 * @example
 * if (await chat.regenerate(run)) await chat.regenerate(run, { changes: confirm("Undo first?") ? "undo" : "keep" });
 */
export interface ReplaceOptions extends UndoOptions {
  changes?: "undo" | "keep";
}

/**
 * What `createChat` returns. Its methods need no `this`, so you can pass them around. Those that return a promise reject
 * with a `HubError` unless the hub has recorded the action, and are never queued while it is away.
 *
 * @example
 * function approveReads({ state, approve }: Chat) {
 *   for (const call of state.waiting) if (call.read_only) void approve(call.id);
 * }
 */
export class Chat {
  private readonly listeners = new Listeners();
  private readonly eventListeners = new Listeners<Event>();
  private readonly cache = stateCache();
  private readonly languageFollower = new LanguageFollower(() => this.listeners.tell());
  private wording: Pick<ChatOptions, "lang" | "labels">;
  private readonly blank: StoreState;
  private linked: { connection: Connection; store: ChatStore } | undefined;
  private stops: Unsubscribe[] = [];
  /** It has been known who the user is at some time since `start`. */
  private confirmed = false;
  private concealed: Discovered = NOTHING_DISCOVERED;

  constructor(readonly options: ChatOptions) {
    this.blank = blankState(options.bot);
    this.wording = options;
    if (typeof options.connection === "object") this.link();
  }

  /** The page's connection, which the chat shares with the page's apps. Undefined before `start`. */
  get connection(): Connection | undefined {
    return this.linked?.connection;
  }

  get state(): ChatState {
    const { translator } = this.languageFollower;
    if (!this.linked) return this.cache.get(this.blank, NOTHING_DISCOVERED, false, translator);
    const { connection, store } = this.linked;
    const { welcome, certainty, status, problem } = connection;
    this.confirmed ||= certainty === "confirmed";
    // What the page holds may be the last user's. A chat that is already showing hides only if the check fails.
    if (store.outdated || (welcome && (certainty === "doubtful" || !this.confirmed))) {
      const { concealed } = this;
      if (concealed.status !== status || concealed.problem !== problem) {
        this.concealed = { ...concealed, status, problem };
      }
      return this.cache.get(this.blank, this.concealed, false, translator);
    }
    return this.cache.get(store.state, discoveryOf(connection).state, welcome?.role === "visitor", translator);
  }

  /** Calls the listener after each change of `state`, until the returned function is called. */
  subscribe = (listener: (state: ChatState) => void): Unsubscribe => {
    let told = this.state;
    return this.listeners.add(() => {
      if (told === this.state) return;
      told = this.state;
      listener(told);
    });
  };

  /** Hears each event once as it happens, and never the history that is loaded on opening. */
  onEvent = (listener: (event: Event) => void): Unsubscribe => this.eventListeners.add(listener);

  /** Connects and opens the conversation, also after `close`. On a server it does nothing. */
  start = (): void => {
    if (this.stops.length || !(this.options.connection || hasPage())) return;
    const { connection, store } = this.link();
    const changed = () => this.listeners.tell();
    if (!this.options.connection) {
      const source = new TokenSource(connection, `chat ${this.options.name ?? ""}`);
      source.mount(this.options.token);
      this.stops.push(() => source.unmount());
    }
    this.confirmed = false;
    this.stops.push(
      this.options.inboxOnly ? store.followUsers() : store.start(),
      connection.onCertainty(changed),
      discoveryOf(connection).subscribe(changed),
      () => this.languageFollower.stop(),
    );
    this.followLanguage();
    changed();
  };

  /** Stops following the conversation. It stays on the hub, with any turn that is under way. */
  close = (): void => {
    for (const stop of this.stops.splice(0)) stop();
  };

  /** Takes the place of the options `lang` and `labels`. The state changes once the language has loaded. */
  setLanguage = (lang?: LanguageSource, labels?: Labels): void => {
    this.wording = { lang, labels };
    if (this.stops.length) this.followLanguage();
  };

  /** What to show the person for an error that one of these methods rejected with. */
  translate = (error: unknown): string => this.languageFollower.translator.message(phraseOf(error));

  /** Says something as the person. With the hub away it waits, and is sent once. `options` hold for it alone. */
  send = (text: string, options?: Options): void => {
    const { connection, store } = this.link();
    const say = () => store.send(String(text), options && JSON.parse(JSON.stringify(options)));
    const sameUser = connection.watchUser();
    if (connection.certainty === "confirmed" || !connection.welcome) say();
    // The page has been given a new token, and the message is for whoever that turns out to be.
    else void connection.userSettled().then(() => sameUser() && say());
  };

  /**
   * Uploads files for the next `send`, which waits for them. They are in `state.attachments` at once, with their
   * progress or their error. It rejects with the first error.
   */
  attach = (files: File | Iterable<File>): Promise<Attachment[]> =>
    this.startedStore.attach(files instanceof Blob ? [files] : [...files]);

  /** Removes one of `state.attachments`, and ends its upload. */
  detach = (id: string): void => this.startedStore.detach(id);

  /** A file of this conversation or an image's thumbnail, by its id or by what `readHandle` gives for a call's file. */
  readAttachment = async (id: string, { thumbnail }: { thumbnail?: boolean } = {}): Promise<File> =>
    (await import("./uploads")).read(this.startedStore, id, thumbnail);

  /** Tries again with a message whose status is `failed`. */
  resend = (id: string): void => this.startedStore.settle(id, "resend");

  /** Drops a message whose status is `failed`. */
  discard = (id: string): void => this.startedStore.settle(id, "discard");

  stop = async (): Promise<void> => void (await this.startedStore.ask({ type: "stop" }));

  /** Runs the last turn again after it has failed. */
  retry = async (): Promise<void> => void (await this.startedStore.ask({ type: "retry" }));

  /**
   * Says something else in place of one of the person's messages. Its turn and all after it leave `state`. If those
   * made changes that can be undone, it replaces nothing and resolves with them, unless `changes` says what to do.
   */
  editMessage = (message: string, text: string, options?: ReplaceOptions): Promise<StandingChanges | undefined> =>
    this.replace({ ...options, type: "edit_message", message, text });

  /** Like `editMessage` with the same words. `run` is that of any of the turn's messages. */
  regenerate = (run: string, options?: ReplaceOptions): Promise<StandingChanges | undefined> =>
    this.replace({ ...options, type: "regenerate", run });

  /** Goes on from another of a message's `versions`. Nothing is run or undone. */
  showVersion = async (run: string): Promise<void> => void (await this.startedStore.ask({ type: "show_version", run }));

  /** Approves a call in `waiting`, with other arguments if they are given.
   * Where its interrupt has `may_allow`, `always` spares that tool its card, and `withSources` even with text from the
   * interrupt's `sources`. */
  approve = (
    id: string,
    args?: Arguments,
    { always, withSources }: { always?: boolean; withSources?: boolean } = {},
  ): Promise<void> =>
    this.decide([{ interrupt: id, action: "approve", arguments: args, always, with_sources: withSources }]);

  /** What may run with no card: in this conversation, and in the person's tabs for callers outside any chat. */
  listAllowed = (): Promise<Allowance[]> =>
    this.request({ type: "list_allowed", conversation: this.state.conversation });

  /** Takes back one of those, so that its tool asks again. */
  withdraw = async ({ conversation, id }: Allowance): Promise<void> =>
    void (await this.request({ type: "withdraw", conversation, id }));

  /** Refuses a call in `waiting`, whatever it asks for. The model is told the reason. */
  reject = (id: string, reason?: string): Promise<void> =>
    this.decide([{ interrupt: id, action: "reject", text: reason }]);

  /** Answers a call in `waiting`: a question with text, and a command's `ask` with any JSON value. */
  answer = (id: string, answer: unknown): Promise<void> => {
    const given = this.waiting(id)?.interrupt.kind === "question" ? { text: String(answer) } : { value: answer };
    return this.decide([{ interrupt: id, action: "answer", ...given }]);
  };

  /** Answers a call in `waiting` that asks for an app, with the id of one in `apps`. */
  chooseApp = (id: string, app: string): Promise<void> => this.decide([{ interrupt: id, action: "pair", app }]);

  /** Answers several calls at once, as "Approve all" does. Those of one conversation hold together or not at all. */
  decide = async (decisions: Decision[]): Promise<void> => {
    const { conversation: open = "" } = this.state;
    const byConversation = new Map<string, Decision[]>();
    for (const decision of decisions) {
      // One that is no longer waiting goes to the hub as it is, which knows whether it has been answered.
      const { conversation = open, id: interrupt = decision.interrupt } = this.waiting(decision.interrupt) ?? {};
      if (!conversation) throw new HubError("not_found", `No call in state.waiting has the id "${interrupt}".`);
      byConversation.set(conversation, [...(byConversation.get(conversation) ?? []), { ...decision, interrupt }]);
    }
    for (const [conversation, decisions] of byConversation) {
      await this.request({ type: "decide", conversation, decisions });
    }
  };

  /** Whether `undo` is on offer for these calls of one turn. */
  canUndo = (calls: Call[]): boolean => canUndo(calls, this.state.apps);

  /**
   * Takes back the undoable calls of a turn. `run` is that of any of its messages or calls. If that would overwrite a
   * later change, it stops, and resolves with what stands in the way.
   */
  undo = async (run: string, options?: UndoOptions): Promise<UndoConflict | undefined> =>
    (await this.startedStore.ask({ ...options, type: "undo", run })) ?? undefined;

  /** Like `undo`, for the call of one of `receipts`. */
  undoReceipt = async (call: string, options?: UndoOptions): Promise<UndoConflict | undefined> => {
    const { conversation = "" } = this.state.receipts.find((receipt) => receipt.call.id === call) ?? this.state;
    return (await this.request({ ...options, type: "undo_receipt", conversation, call })) ?? undefined;
  };

  /** Has the app preview a call in `waiting` with other arguments, or with its own again. Rejects if they are invalid. */
  preview = async (id: string, args?: Arguments): Promise<PreviewResult> => {
    const { conversation = "" } = this.state.waiting.find((call) => call.id === id) ?? this.state;
    return this.request({ type: "preview_edit", conversation, interrupt: id, arguments: args });
  };

  /** The large value that a key of a call's `handles`, or its `result_handle`, stands for. */
  readHandle = async (handle: string): Promise<unknown> => {
    const { conversation = "" } =
      this.state.waiting.find(({ handles }) => Object.hasOwn(handles, handle)) ?? this.state;
    return this.request({ type: "read_handle", conversation, handle });
  };

  /**
   * Gives the listener the `card`, `ask` or `render` that shows this call, or undefined if there is none. It is called
   * again when the page's commands change. For a call that has changed, stop this and watch the new one.
   */
  watchView = (
    call: Call | StreamingCall,
    listener: (drawing?: Drawing) => void,
    fallbacks: Fallbacks = {},
  ): Unsubscribe => watchView(this, this.link().connection, call, listener, fallbacks);

  /** Adds one of `apps` to the conversation. */
  pair = async (app: string): Promise<void> => void (await this.startedStore.ask({ type: "pair", app }));

  unpair = async (app: string): Promise<void> => void (await this.startedStore.ask({ type: "unpair", app }));

  /** Makes an app's tab flash, so that the person can find it. */
  showApp = async (app: string): Promise<void> => void (await this.request({ type: "show", app }));

  /** A code to type into a chat on another site, so that each can reach the other's apps. */
  getLinkCode = (): Promise<string> => this.request({ type: "issue_link_code" });

  /** Resolves with the origin that has been linked. */
  enterLinkCode = (code: string): Promise<string> => this.request({ type: "redeem_link_code", code });

  newConversation = (): void => this.startedStore.show();

  openConversation = (id: string): void => this.startedStore.show(id);

  /** Opens the present conversation again, and fetches the bot's title and prompts anew. */
  reload = (): Promise<void> => this.startedStore.open();

  listConversations = (): Promise<ConversationInfo[]> =>
    this.request({ type: "list_conversations", bot: this.state.botName });

  deleteConversation = async (id: string): Promise<void> => this.startedStore.delete(id);

  listBots = (): Promise<BotInfo[]> => this.request({ type: "list_bots" });

  chooseBot = (name: string): void => this.startedStore.chooseBot(name);

  /** Sets the options for the messages to come. With none, it goes back to the bot's. */
  setOptions = (options?: Options): void =>
    this.startedStore.setOptions(options && JSON.parse(JSON.stringify(options)));

  /** Sets variables for this conversation and each later one of the same user. They are sent before the next message. */
  setVariables = (values: Arguments): void => this.startedStore.setVariables(values);

  /** The commands and macros that the person can run with no model. */
  listOffers = async (): Promise<Offer[]> =>
    translated(this.languageFollower.translator, await this.startedStore.ask({ type: "list_offers" }));

  /** Starts an offer, and resolves with its run's id. Trying again with the same `id` cannot run it twice. */
  runOffer = async (alias: string, args?: Arguments, id = randomId()): Promise<string> => {
    await this.startedStore.ask({ type: "run_offer", id, alias, arguments: args });
    return `call:${id}`;
  };

  /** Saves the calls of a turn, which then appear in `macros`. */
  saveMacro = async (run: string, title: string): Promise<void> => {
    await this.startedStore.ask({ type: "save_macro", run, title });
    void this.startedStore.loadMacros();
  };

  deleteMacro = async (alias: string): Promise<void> => {
    await this.startedStore.ask({ type: "delete_macro", alias });
    void this.startedStore.loadMacros();
  };

  /** Rates a turn that has ended, in place of any earlier rating and comment. With no rating, it withdraws them. */
  rate = async (run: string, rating?: "good" | "bad", more?: Omit<Rating, "rating">): Promise<void> =>
    void (await this.startedStore.ask({ type: "rate", run, given: { ...more, rating } }));

  /** What this bot remembers for this person alone. */
  listMemories = (): Promise<OwnMemory[]> => this.request({ type: "list_memories", bot: this.state.botName });

  /** Deletes one memory or, with no id, all of them. */
  forget = async (id?: string): Promise<void> =>
    void (await this.request({ type: "forget", bot: this.state.botName, id }));

  private async replace(body: Replacement): Promise<StandingChanges | undefined> {
    const tab = await this.options.tab?.();
    return (await this.startedStore.ask({ ...body, id: randomId(), tab })) ?? undefined;
  }

  private waiting(wanted: string): WaitingCall | undefined {
    return this.state.waiting.find(({ id, callId }) => wanted === id || wanted === callId);
  }

  private async request<Body extends RequestBody>(body: Body): Promise<Replies[Body["type"]]> {
    return this.link().connection.request(body);
  }

  private followLanguage(): void {
    const { lang = globalThis.document?.documentElement ?? "", labels } = this.wording;
    this.languageFollower.follow({ source: lang, labels, hub: this.connection?.hub });
  }

  private get startedStore(): ChatStore {
    return this.link().store;
  }

  private link(): { connection: Connection; store: ChatStore } {
    if (this.linked) return this.linked;
    const { hub, connection: own } = this.options;
    if (!own && !hasPage()) throw new HubError("offline", "Outside a browser, a chat needs a connection.");
    const connection = (typeof own === "function" ? own() : own) ?? connectionTo({ hub });
    const store = new ChatStore(connection, { ...this.options, language: () => this.languageFollower.tag });
    store.subscribe(() => this.listeners.tell());
    store.onEvent((event) => this.eventListeners.tell(event));
    this.linked = { connection, store };
    return this.linked;
  }
}

/**
 * Makes a chat with no interface. It starts at once, and pairs with the apps in its page as `<tabwire-chat>` does.
 *
 * @example
 * const chat = createChat({ bot: "support" });
 * chat.subscribe(({ messages, waiting }) => draw(messages, waiting));
 * chat.send("Which invoices are overdue?");
 */
export function createChat(options: ChatOptions = {}): Chat {
  const chat = new Chat(options);
  if (options.autoStart !== false) chat.start();
  return chat;
}
