/** What the custom elements share: a shadow root that the host page cannot disturb, the connection and the token. */

import { type ComponentChildren, render } from "preact";
import { type Connection, connectionTo, messageOf, type Token, type Unsubscribe } from "../core/connection";
import { TokenSource } from "../core/token-source";
import { LanguageFollower } from "../i18n/follower";
import { type Labels, problemPhrase } from "../i18n/translator";
import chatCss from "../ui/chat/chat.css" with { type: "text" };
import { Failure, Notice } from "../ui/controls";
import { type Host, HostContext } from "../ui/host";
import { adoptStyles } from "../ui/styles";
import { ENGLISH, WordsContext, wordsOf } from "../ui/words";
import { AboveModals } from "./above-modals";
import type { EventDetails } from "./events";
import css from "./widget.css" with { type: "text" };

// A server that renders the host page imports this module too.
const Base = (globalThis.HTMLElement ?? Object) as typeof HTMLElement;

export abstract class TabwireElement extends Base {
  private readonly root = this.attachShadow({ mode: "open" });
  private readonly content = this.root.appendChild(
    Object.assign(document.createElement("div"), { className: "content" }),
  );
  protected readonly aboveModals = new AboveModals(this.root, this.content, () => this.words("chat.title"));
  private host: Host = { hide: [] };
  private readonly properties: Record<string, unknown> = {};
  private scheduled = false;
  private linked: { key: string; release: Unsubscribe } | undefined;
  private source: TokenSource | undefined;
  private readonly subscriptions: Unsubscribe[] = [];
  /** Since the last drawing, the element was put into a page, or its token was set. */
  private mounted = false;
  private tokenSet = false;
  /** Who is signed in, as for `connect`. Clearing it signs the page out. */
  declare token: Token | null | undefined;

  /** Your own texts in place of ours, by key. */
  declare labels: Labels | undefined;
  private readonly language = new LanguageFollower(() => this.languageChanged());
  protected words = ENGLISH;

  /** Properties that draw the element again when they are set. */
  static readonly reactive: string[] = ["token", "labels"];

  constructor() {
    super();
    for (const name of (this.constructor as typeof TabwireElement).reactive) {
      // A page may have set it before this script loaded.
      this.properties[name] = Reflect.get(this, name);
      Object.defineProperty(this, name, {
        get: () => this.properties[name],
        set: (value) => {
          this.properties[name] = value;
          this.tokenSet ||= name === "token";
          this.propertyChanged(name);
          this.refresh();
        },
      });
    }
  }

  connectedCallback(): void {
    adoptStyles(this.root, chatCss, css);
    this.mounted = true;
    this.refresh();
  }

  disconnectedCallback(): void {
    this.refresh();
  }

  attributeChangedCallback(): void {
    this.refresh();
  }

  protected abstract view(connection: Connection): ComponentChildren;

  protected drawn(_connection: Connection): void {}

  protected propertyChanged(_name: string): void {}

  /** Starts what the element keeps running on a connection, and returns a way to end it. */
  protected link(_connection: Connection): Unsubscribe {
    return () => {};
  }

  /** The attributes whose change needs a new `link`. */
  protected linkKey(): unknown[] {
    return [];
  }

  /** Undefined if the element has to wait for it. */
  protected connect(): Connection | undefined {
    return connectionTo({ hub: this.attribute("hub") });
  }

  /** How the element draws its host's own components, if it does. */
  protected hostParts(): Pick<Host, "components" | "fill"> {
    return {};
  }

  protected attribute(name: string): string | undefined {
    return this.getAttribute(name) || undefined;
  }

  protected tell<Name extends keyof EventDetails>(name: Name, detail: EventDetails[Name]): void {
    this.dispatchEvent(new CustomEvent(`tabwire-${name}`, { detail, bubbles: true, composed: true }));
  }

  /** Waits for the rest of this task, so that a move within the page, or several changes, cause one drawing. */
  protected refresh(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    queueMicrotask(() => this.draw());
  }

  protected draw(): void {
    this.scheduled = false;
    let connection: Connection | undefined;
    let content: ComponentChildren;
    let concealed = false;
    try {
      connection = this.isConnected ? this.connect() : undefined;
      this.giveToken(connection);
      this.follow(connection);
      if (connection) this.language.follow({ source: this, labels: this.labels, hub: connection.hub });
      else this.language.stop();
      const key = JSON.stringify([connection?.hub, connection?.userChanges, this.linkKey()]);
      if (this.linked?.key !== key) this.unlink();
      if (connection) {
        // What the page holds may be the last user's. An element that is already showing hides only if the check fails.
        const { welcome, certainty } = connection;
        concealed = !!welcome && (certainty === "doubtful" || (certainty === "checking" && !this.linked));
        if (!concealed) this.linked ??= { key, release: this.link(connection) };
        if (this.linked) content = this.view(connection);
      }
    } catch (error) {
      if (!connection) this.unlink();
      content = <Failure error={messageOf(error)} />;
    }
    const { translator, loading } = this.language;
    // English is not shown for the moment that it takes to fetch the page's language.
    const awaited = loading && this.words === ENGLISH;
    const look = {
      "data-theme": this.attribute("theme"),
      "data-awaited": awaited || undefined,
      lang: translator.lang,
      dir: translator.dir,
    };
    render(
      content || concealed ? (
        // With a new key, drafts and open forms go with the user.
        <div class="shield" key={connection?.userChanges}>
          <div class="tabwire" {...look} style={concealed ? { display: "none" } : undefined}>
            <WordsContext.Provider value={this.words}>
              <HostContext.Provider value={this.presentHost()}>{content}</HostContext.Provider>
            </WordsContext.Provider>
          </div>
          {concealed && connection?.problem && (
            <div class="tabwire" {...look} role="status">
              <Notice tone="warning">{translator.message(problemPhrase(connection.status, connection.problem))}</Notice>
            </div>
          )}
        </div>
      ) : null,
      this.content,
    );
    if (connection) this.drawn(connection);
  }

  private languageChanged(): void {
    const { translator, tag } = this.language;
    this.words = wordsOf(translator, tag, this.labels);
    this.refresh();
  }

  /** The same object while nothing has changed, since a new one draws every message again. */
  private presentHost(): Host {
    const hide = this.attribute("hide")?.split(/[\s,]+/) ?? [];
    const parts = this.hostParts();
    if (!this.host.watchCard || String(hide) !== String(this.host.hide) || parts.components !== this.host.components) {
      this.host = { ...parts, hide, watchCard: this.aboveModals.watchCard };
    }
    return this.host;
  }

  private unlink(): void {
    this.linked?.release();
    this.linked = undefined;
  }

  /** Passes on a token that was set, and on mounting asks who the user is. */
  private giveToken(connection: Connection | undefined): void {
    const { token, mounted, tokenSet } = this;
    if (tokenSet && !token) this.source?.set(token);
    if (!connection) {
      this.source?.unmount();
      return;
    }
    this.mounted = this.tokenSet = false;
    if (this.source?.connection !== connection) {
      this.source?.unmount();
      this.source = new TokenSource(connection, this.localName);
      this.source.mount(token);
    } else if (mounted) {
      // Moving an element must not bring back a fixed token that a logout or a newer token has replaced.
      const live = tokenSet || typeof token === "function" || token === connection.token;
      this.source.mount(live ? token : undefined);
    } else if (tokenSet && token) this.source.set(token);
  }

  /** Draws again whenever the user changes, or what is known about them does. */
  private follow(connection: Connection | undefined): void {
    for (const stop of this.subscriptions.splice(0)) stop();
    if (!connection) return;
    const refresh = () => this.refresh();
    this.subscriptions.push(
      connection.onUserChange(refresh),
      connection.onCertainty(refresh),
      connection.onStatus(() => connection.certainty === "confirmed" || refresh()),
    );
  }
}

/** Keys pressed inside our elements never reach the host's shortcuts, not even those that capture. */
function keepKeyInside(event: Event): void {
  const [target] = event.composedPath();
  const root = target instanceof Node && target.getRootNode();
  if (!(root instanceof ShadowRoot && root.host instanceof TabwireElement)) return;
  event.stopImmediatePropagation();
  const { type, key, code, keyCode, isComposing, repeat, shiftKey, ctrlKey, altKey, metaKey } = event as KeyboardEvent;
  const held = { shiftKey, ctrlKey, altKey, metaKey };
  // The copy is not composed, so it stays in the shadow root. It is a plain event: Firefox composes every KeyboardEvent.
  const copy = new Event(type, { bubbles: true, cancelable: true });
  Object.assign(copy, held, { key, code, keyCode, isComposing, repeat });
  if (!target?.dispatchEvent(copy)) event.preventDefault();
}

export function define(name: string, element: CustomElementConstructor): void {
  if (!globalThis.customElements || customElements.get(name)) return;
  for (const type of ["keydown", "keypress", "keyup"]) addEventListener(type, keepKeyInside, true);
  customElements.define(name, element);
}
