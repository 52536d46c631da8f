/** One page's connection to one hub: signing in, requests, heartbeats and reconnecting. It touches no DOM. */

import {
  type ClientFrame,
  CloseCode,
  type HubFrame,
  type Locale,
  type Receipt,
  type Replies,
  type Reply,
  type RequestBody,
  VERSION,
  type Welcome,
} from "../protocol";
import { HubClock } from "./clock";
import { HubError, messageOf } from "./errors";
import { explainClose, RECONNECTING, SIGNED_OUT } from "./explain";
import { type IdentityStorage, randomId } from "./identity";
import { serialise } from "./json";
import { Listeners, Topics, type Unsubscribe } from "./listeners";
import { localeOf } from "./locale";
import { compareUsers, type Token } from "./tokens";
import type { Transport, Wire } from "./transport";
import { type Certainty, UserCheck } from "./user-check";

export type { Token };

/**
 * `connecting` is the first try. `offline` recovers by itself. `refused` needs a change, such as signing in.
 *
 * @example
 * app.connection?.onStatus((status: Status) => (banner.hidden = status === "online"));
 */
export type Status = "connecting" | "online" | "offline" | "refused";
export type FrameOf<Type extends HubFrame["type"]> = Extract<HubFrame, { type: Type }>;

export interface ClientOptions {
  hub: string;
  transport: Transport;
  storage: IdentityStorage;
  token?: Token;
  /** For the browser extension: the origin of the tab that it connects for. */
  origin?: string;
}

const HELLO_MS = 15_000;
/** Silence for this long leads to a probe. It is a little over the hub's heartbeat interval. */
const QUIET_MS = 25_000;
const PROBE_MS = 5_000;
const LONGEST_RETRY_MS = 4_000;
const REFUSED_RETRY_MS = 15_000;
/** After a connection that lasted this long, the retry delay starts again from zero. */
const STEADY_MS = 2_000;
const CLOCK_DOUBT_MS = 5_000;
const DEFAULT_FRAME_BYTES = 16 * 2 ** 20;
/** Room in a frame for its own fields, and for the notes that stand for what was cut. */
const ENVELOPE_BYTES = 8192;
/** Frames that keep the socket alive and say nothing for the user, so they need not wait for a check of who that is. */
const HEARTBEATS = ["pong", "probe"];
const STARTS_A_RUN = ["send", "retry", "run_offer", "call"];

/**
 * A socket to a hub that reconnects by itself. In a page, `connect` makes one for you.
 *
 * @example
 * const storage = { browser: memoryShelf(), tab: memoryShelf() };
 * const connection = new Connection({ hub: "http://127.0.0.1:8765", token, transport: webSocket, storage });
 * const app = connect({ name: "worker", connection });
 */
export class Connection {
  readonly hub: string;
  readonly storage: IdentityStorage;
  /** Identifies this page load and its user. The hub delivers a call only to the load that it was started for. */
  load = randomId();
  readonly clock = new HubClock();
  status: Status = "connecting";
  /** Why the status is `offline` or `refused`. */
  problem: string | undefined;
  /** The latest welcome. It stays while offline, and goes when the user does. */
  welcome: Welcome | undefined;
  /** From `leave` until `reconnect`. */
  away = false;
  /** What the page last gave to `signIn`. */
  token: Token | undefined;
  /** From a logout until there is a token again. Such a page does not turn into a visitor. */
  signedOut = false;
  /** How often the page has changed hands. Whatever was kept under an earlier count is another user's. */
  userChanges = 0;
  /** The latest direct calls that ran in this page and its iframes, by tab. A chat that loads later starts from these. */
  readonly receipts = new Map<string, Receipt[]>();
  /** Told when the commands of the page's apps may have changed. */
  readonly commandChanges = new Listeners();

  private readonly frames = new Topics<HubFrame>();
  private readonly statuses = new Listeners<Status>();
  private readonly leaving = new Listeners();
  private readonly departures = new Listeners<string | undefined>();
  private readonly certainties = new Listeners();
  private readonly check: UserCheck;
  private readonly waiting = new Map<number, (reply: Pick<Reply, "result" | "error">) => void>();
  /** The token in the latest hello, and the latest that the hub accepted. */
  private offered: string | undefined;
  private acceptedToken: string | undefined;
  /** A token that was fetched a moment ago. The next socket uses it, since the token function may be slow. */
  private fetched: string | undefined;
  /** What to do on the answer to each `renew` that was sent, oldest first. */
  private renewals: (() => void)[] = [];
  /** The visitor secret in use, if there is no token. */
  private secret: string | undefined;
  private instance: string;
  private reloaded = false;
  private wire: Wire | undefined;
  /** Grows when a socket is given up, so that its late events are ignored. */
  private dialCount = 0;
  /** Grows with each check of the user, so that the late answer to an earlier one is ignored. */
  private checks = 0;
  private sentLocale: string | undefined;
  private refs = 0;
  private failures = 0;
  private helloAt = 0;
  private heardAt = 0;
  private warned: string | undefined;
  /** One timer serves the next retry, the wait for a welcome, and the wait for a heartbeat. */
  private retryTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly options: ClientOptions) {
    this.hub = options.hub;
    this.storage = options.storage;
    this.token = options.token;
    this.instance = options.storage.tab.get("instance") ?? randomId();
    this.check = new UserCheck(
      // After a reload, what the tab has stored may be another user's.
      options.storage.tab.get("user") ? "checking" : "confirmed",
      () => (this.status === "online" ? void this.verify() : this.away || this.reconnect()),
      () => this.certainties.tell(),
    );
    this.reconnect();
  }

  /** Whether the data that the page holds is known to belong to whoever is signed in now. */
  get certainty(): Certainty {
    return this.check.certainty;
  }

  /** The largest size, in bytes, of one value in a frame. */
  get valueBytes(): number {
    return (this.welcome?.frame_bytes ?? DEFAULT_FRAME_BYTES) - ENVELOPE_BYTES;
  }

  on<Type extends HubFrame["type"]>(type: Type, listener: (frame: FrameOf<Type>) => void): Unsubscribe {
    return this.frames.add(type, listener as (frame: HubFrame) => void);
  }

  /** Called when `status` or `problem` changes. Each `online` is a new socket, so subscribe again then. */
  onStatus(listener: (status: Status) => void): Unsubscribe {
    return this.statuses.add(listener);
  }

  /** Called as the page goes away, while frames can still be sent. */
  onLeave(listener: () => void): Unsubscribe {
    return this.leaving.add(listener);
  }

  /** Called when the page has changed hands, with the user who left. Drop all that you keep of them. */
  onUserChange(listener: (user: string | undefined) => void): Unsubscribe {
    return this.departures.add(listener);
  }

  /** Called when `certainty` changes. */
  onCertainty(listener: () => void): Unsubscribe {
    return this.certainties.add(listener);
  }

  /**
   * Sends on this socket or not at all: an old approval must not arrive later as a new one.
   * While the user is being checked the frame waits, and it is dropped if they turn out to be someone else.
   */
  send(frame: ClientFrame): boolean {
    const { wire } = this;
    if (this.status !== "online" || !wire) return false;
    if (HEARTBEATS.includes(frame.type)) return wire.send(frame);
    let sent = true;
    this.check.after(() => {
      sent = wire === this.wire && wire.send(frame);
    }, frame.type === "request");
    return sent;
  }

  /** Resolves once no question about the user is open. By then the page may have changed hands. */
  userSettled(): Promise<void> {
    return new Promise((resolve) => this.check.after(resolve, true));
  }

  /**
   * For work that must wait. The returned function says whether the user who asked for it is still the page's.
   * Work that is asked for after a new token was given, but before the hub has answered, is the new user's.
   */
  watchUser(): () => boolean {
    const { userChanges } = this;
    const allowed = this.check.pending && this.certainty !== "doubtful" && this.welcome ? 1 : 0;
    return () => this.userChanges <= userChanges + (this.signedOut ? 0 : allowed);
  }

  /** Rejects with a HubError. After `offline`, the hub may or may not have acted. `language` replaces the page's. */
  request<Body extends RequestBody>(body: Body, language?: string): Promise<Replies[Body["type"]]> {
    return new Promise((resolve, reject) => {
      const ref = ++this.refs;
      const { value, cut } = serialise(body, this.valueBytes);
      if (cut) throw new HubError("too_large", `The hub takes at most ${this.valueBytes} bytes at once. Send less.`);
      this.waiting.set(ref, ({ result, error }) => {
        this.waiting.delete(ref);
        if (error) reject(new HubError(error.code, error.message, error.key, error.values));
        else resolve((result ?? null) as Replies[Body["type"]]);
      });
      const locale = STARTS_A_RUN.includes(body.type) ? this.changedLocale(language) : undefined;
      if (!this.send({ type: "request", ref, body: value as Body, locale })) this.abandon(ref);
    });
  }

  /** Resolves once online, however long that takes. */
  ready(): Promise<Welcome> {
    return new Promise((resolve) => {
      if (this.status === "online" && this.welcome) return resolve(this.welcome);
      const stop = this.on("welcome", (welcome) => {
        stop();
        resolve(welcome);
      });
    });
  }

  /**
   * Uses this token from now on. If it is another user's, everything of the last user goes.
   * With `urgent` false, one function in place of another is checked within a second, or before the next action.
   */
  signIn(token: Token, urgent = true): void {
    const before = this.token;
    this.token = token;
    if (token === before && typeof token === "string") return;
    const rerendered = !urgent && typeof token === "function" && typeof before === "function";
    this.check.ask(!rerendered);
    // A check that is still waiting for the last token function must not delay this token.
    if (!rerendered && token !== before && this.check.due) this.check.finish();
  }

  /** Asks the token function, if there is one, who the user is now. */
  checkUser(urgent = true): void {
    if (typeof this.token === "function") this.check.ask(urgent);
  }

  /** Drops everything of the user, at once and without the hub. The page is nobody until the next `signIn`. */
  signOut(): void {
    this.token = undefined;
    this.loseUser();
  }

  /** Drops everything of the user, and connects again with the same token. */
  startOver(): void {
    this.changeUser("offline", RECONNECTING);
    if (!this.away) this.reconnect();
  }

  /** Another tab wrote the visitor secret. Using it makes tabs that opened together end up as one visitor. */
  followSecret(): void {
    const stored = this.storage.browser.get("visitor");
    if (!this.acceptedToken && this.status === "online" && stored && stored !== this.secret) this.reconnect();
  }

  /** Gives up the socket, which may be dead though it looks open, and opens another. */
  reconnect(): void {
    const { tab } = this.storage;
    this.away = false;
    // "left" marks a reload. It is removed at once, so that a duplicate of this tab does not inherit it.
    this.reloaded ||= !!tab.get("left");
    tab.set("left", undefined);
    this.hangUp();
    void this.dial(this.dialCount);
    if (this.status === "online") this.become("offline", RECONNECTING);
  }

  /** Tests whether the socket is alive, or connects now if there is none. */
  probe(): void {
    if (this.away) return;
    if (this.send({ type: "probe" })) {
      const asked = this.heardAt;
      this.wait(PROBE_MS, () => (this.heardAt === asked ? this.reconnect() : this.watch()));
    } else if (!this.wire) this.reconnect();
  }

  /** The page is going away, for good or into the back/forward cache. `reconnect` brings it back. */
  leave(): void {
    this.leaving.tell();
    this.away = true;
    this.storage.tab.set("left", "1");
    this.hangUp();
    this.become("offline", "The page was left.");
  }

  /** The hub keeps a socket's locale, so it is sent only when it is new. */
  private changedLocale(language?: string): Locale | undefined {
    const locale = localeOf(language);
    const before = this.sentLocale;
    this.sentLocale = this.status === "online" ? this.dialCount + JSON.stringify(locale) : undefined;
    return before === this.sentLocale ? undefined : locale;
  }

  private async dial(generation: number): Promise<void> {
    const current = () => generation === this.dialCount;
    const { transport, storage, origin } = this.options;
    this.wait(HELLO_MS, () => this.closed(0, ""));
    let token = this.check.due ? undefined : this.fetched;
    this.fetched = undefined;
    this.check.begin();
    try {
      token = await (token ?? this.fetchToken());
    } catch (error) {
      if (current()) this.fail("offline", `The token function failed: ${messageOf(error)}`, this.backoff());
      return;
    }
    if (!current() || this.changesHands(token)) return;
    if (this.welcome && compareUsers(token, this.acceptedToken) === "same") this.check.confirm();
    this.offered = token;
    // One of only 4,096 values, so that it identifies nobody.
    const hint = storage.browser.get("hint") ?? randomId().slice(-3);
    storage.browser.set("hint", hint);
    try {
      this.wire = transport(
        this.hub,
        {
          open: () => {
            if (!current()) return;
            const { instance, load, reloaded } = this;
            this.secret = token ? undefined : (storage.browser.get("visitor") ?? this.secret);
            this.helloAt = Date.now();
            token ||= this.secret;
            this.wire?.send({
              type: "hello",
              version: VERSION,
              token,
              instance,
              load,
              reloaded,
              receipts: true,
              origin,
            });
          },
          frame: (frame) => current() && this.receive(frame),
          close: (code, reason) => current() && this.closed(code, reason),
        },
        hint,
      );
    } catch (error) {
      if (error instanceof ReferenceError) {
        this.fail("refused", `${error.message}. Outside a browser, use Node 22 or later.`, undefined);
        return;
      }
      // Browsers throw here for ws:// from https.
      this.closed(0, "");
    }
  }

  private receive(frame: HubFrame): void {
    this.heardAt = performance.now();
    if (frame.type === "welcome") {
      if (!this.welcomed(frame)) return;
    } else if (frame.type === "reply") {
      this.waiting.get(frame.ref)?.(frame);
    } else if (frame.type === "refused") {
      console.warn(`Tabwire: ${frame.error.message}`);
    } else if (frame.type === "receipts") {
      const { tab, cards, since } = frame;
      // A hub that has restarted does not list the earlier calls, though they can still be undone.
      const earlier = this.receipts.get(tab)?.filter(({ call }) => (call.ended_at ?? since) < since) ?? [];
      this.receipts.set(tab, [...new Map([...earlier, ...cards].map((row) => [row.call.id, row])).values()].slice(-20));
    } else if (frame.type === "expiring") {
      void this.renew();
    } else if (frame.type === "renewed") {
      this.renewals.shift()?.();
    } else if (frame.type === "ping") {
      this.send({ type: "pong" });
      this.clock.hear(frame.now);
      // Either this frame was delayed or our clock was set forward. A new welcome gives the true time.
      if (this.clock.now() - frame.now > CLOCK_DOUBT_MS) this.reconnect();
    }
    this.frames.tell(frame.type, frame);
  }

  private async fetchToken(): Promise<string | undefined> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const tooSlow = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`It gave no answer in ${HELLO_MS / 1000} s.`)), HELLO_MS);
    });
    try {
      return (await Promise.race([typeof this.token === "function" ? this.token() : this.token, tooSlow])) || undefined;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Checks who the user is, keeping the open socket if they are the same. */
  private async verify(): Promise<void> {
    this.checks++;
    const current = this.unlessOvertaken();
    this.check.begin();
    try {
      const token = await this.fetchToken();
      if (current()) this.present(token);
    } catch (error) {
      if (current()) this.fail("offline", `The token function failed: ${messageOf(error)}`, this.backoff());
    }
  }

  /** The returned function is true until the socket is given up or another check begins. */
  private unlessOvertaken(): () => boolean {
    const { dialCount, checks } = this;
    return () => dialCount === this.dialCount && checks === this.checks;
  }

  /** Shows a token to the hub on the open socket. The hub closes that if the token is not the same user's. */
  private present(token: string | undefined): void {
    if (this.changesHands(token)) return;
    const current = this.unlessOvertaken();
    const same = compareUsers(token, this.acceptedToken) === "same";
    const confirm = () => {
      this.fetched = undefined;
      this.check.confirm();
      this.check.finish();
    };
    if (token && token !== this.acceptedToken) {
      this.fetched = token;
      if (!same) this.check.suspend();
      this.renewals.push(() => {
        this.acceptedToken = token;
        if (!same && current()) confirm();
      });
      // Only a signed-in user's socket can take a new token.
      if (this.welcome?.role === "user") this.wire?.send({ type: "renew", token });
      else this.reconnect();
    }
    if (same && current()) confirm();
  }

  /** Acts on what a token shows without the hub: that the user has left, or is someone else. True if it did. */
  private changesHands(token: string | undefined): boolean {
    if (token) {
      this.signedOut = false;
      if (compareUsers(token, this.acceptedToken) !== "other") return false;
      this.fetched = token;
      this.startOver();
      return true;
    }
    if (!this.acceptedToken && !this.signedOut) {
      // The user logged out in an earlier page of this tab.
      if (this.token && this.storage.tab.get("user")?.startsWith("user:")) this.clearStorage();
      return false;
    }
    if (!this.signedOut) this.loseUser();
    this.fail("refused", SIGNED_OUT, this.token ? REFUSED_RETRY_MS : undefined, false);
    return true;
  }

  private loseUser(): void {
    this.signedOut = true;
    this.fetched = this.secret = undefined;
    this.storage.browser.set("visitor", undefined);
    this.changeUser("refused", SIGNED_OUT);
    this.check.finish();
  }

  private changeUser(status: Status, problem: string): void {
    const user = this.welcome?.user;
    this.hangUp();
    this.clearStorage();
    this.welcome = this.acceptedToken = undefined;
    this.load = randomId();
    this.userChanges++;
    this.receipts.clear();
    this.become(status, problem);
    this.departures.tell(user);
    // Held frames belong to the closed socket, so releasing them drops them.
    this.check.confirm();
  }

  /** Pairings name the instance, so a new instance ends them. */
  private clearStorage(): void {
    const { tab } = this.storage;
    this.instance = randomId();
    tab.set("instance", undefined);
    tab.set("user", undefined);
    tab.clearChats?.();
  }

  /** The hub has said that the token is about to expire. */
  private async renew(): Promise<void> {
    const current = this.unlessOvertaken();
    // A check that is under way brings a new token anyway.
    if (typeof this.token !== "function" || (this.certainty !== "confirmed" && !this.renewals.length)) return;
    try {
      const token = await this.fetchToken();
      if (current()) this.present(token);
    } catch (error) {
      console.warn(`Tabwire: the token could not be renewed. ${messageOf(error)}`);
    }
  }

  private welcomed(welcome: Welcome): boolean {
    const { browser, tab } = this.storage;
    if (welcome.token) {
      const stored = browser.get("visitor");
      if (stored && stored !== this.secret && !this.token) {
        this.reconnect();
        return false;
      }
      this.secret = welcome.token;
      browser.set("visitor", welcome.token);
    }
    const last = this.welcome?.user ?? tab.get("user");
    if (last && last !== welcome.user) {
      // The hello carried the last user's instance and load, so this socket cannot be kept.
      this.fetched = this.offered;
      if (this.welcome) this.changeUser("offline", RECONNECTING);
      else this.clearStorage();
      this.reconnect();
      return false;
    }
    this.acceptedToken = this.offered;
    tab.set("user", welcome.user);
    this.instance = welcome.instance;
    this.reloaded = false;
    tab.set("instance", welcome.instance);
    const age = Math.max(Date.now() - this.helloAt, 0);
    this.clock.hear(welcome.now, age);
    // A slow welcome gives a poor estimate of the hub's time, so ask for a ping. It arrives before any call.
    if (age > STEADY_MS) this.wire?.send({ type: "probe" });
    this.welcome = welcome;
    this.watch();
    this.become("online", undefined);
    this.check.confirm();
    this.check.finish();
    return true;
  }

  private closed(code: number, reason: string): void {
    const { browser } = this.storage;
    if (this.status === "online" && Date.now() - this.helloAt > STEADY_MS) {
      this.failures = 0;
      this.warned = undefined;
    }
    if (code === CloseCode.UNAUTHENTICATED && this.secret) {
      // The hub has forgotten this visitor, so become a new one.
      if (browser.get("visitor") === this.secret) browser.set("visitor", undefined);
      this.secret = undefined;
      this.fail("offline", RECONNECTING, this.backoff(), false);
      return;
    }
    const problem = explainClose(this.hub, code, reason, globalThis.location);
    const unauthenticated = code === CloseCode.UNAUTHENTICATED;
    const renewable = unauthenticated && (typeof this.token === "function" || this.renewals.length > 0);
    // The hub turned down a token that may not be the last user's, such as the error page of a host after logout.
    if (unauthenticated && this.status !== "online" && compareUsers(this.offered, this.acceptedToken) !== "same") {
      this.check.suspend();
    }
    if (code < 4400 || (renewable && this.status === "online")) {
      // A dropped socket is not worth a warning unless the next try fails too.
      this.fail("offline", problem, this.backoff(), this.status !== "online");
    } else {
      this.fail("refused", problem, renewable || code === CloseCode.FORBIDDEN ? REFUSED_RETRY_MS : undefined);
    }
  }

  private fail(status: Status, problem: string, retryMs: number | undefined, warn = true): void {
    this.hangUp();
    if (this.signedOut) this.check.confirm();
    else if (this.certainty === "checking") this.check.doubt();
    if (retryMs === 0) void this.dial(this.dialCount);
    else if (retryMs) this.wait(retryMs, () => this.reconnect());
    if (warn && problem !== this.warned) {
      this.warned = problem;
      console.warn(`Tabwire: ${problem}`);
    }
    this.become(status, problem);
    if (retryMs !== 0) this.check.finish();
  }

  /** The first retry is immediate, because a hidden tab would delay a timer. */
  private backoff(): number {
    return this.failures++ && Math.min(50 * 2 ** this.failures, LONGEST_RETRY_MS) * (0.5 + Math.random() / 2);
  }

  private watch(): void {
    const heard = this.heardAt;
    this.wait(QUIET_MS, () => (this.heardAt === heard ? this.probe() : this.watch()));
  }

  private wait(ms: number, then: () => void): void {
    clearTimeout(this.retryTimer);
    this.retryTimer = setTimeout(then, ms);
  }

  private hangUp(): void {
    this.dialCount++;
    clearTimeout(this.retryTimer);
    this.wire?.close();
    this.wire = undefined;
    this.renewals = [];
  }

  private abandon(ref: number): void {
    this.waiting.get(ref)?.({ error: { code: "offline", message: this.problem ?? "Not connected to the hub yet." } });
  }

  private become(status: Status, problem: string | undefined): void {
    if (status === this.status && problem === this.problem) return;
    this.status = status;
    this.problem = problem;
    if (status !== "online") for (const ref of this.waiting.keys()) this.abandon(ref);
    this.statuses.tell(status);
  }
}
