/** `<tabwire-chat>`: the chat in a host page, inline or as a side panel. */

import { useLayoutEffect } from "preact/hooks";
import type { CardProps, Content } from "../app/views";
import { type Chat, createChat } from "../chat";
import type { Connection, Unsubscribe } from "../core/connection";
import type { Event, MessageAdded, Options } from "../protocol";
import { ChatView } from "../ui/chat/chat";
import type { Renderers } from "../ui/chat/context";
import { IconButton } from "../ui/controls";
import { useStore } from "../ui/hooks";
import { useT } from "../ui/words";
import { TabwireElement } from "./element";
import { type Fill, outletsOf } from "./outlets";
import { setPageChat } from "./page-chat";

/**
 * What a host's own component for messages is given. If it draws nothing, the chat shows its own.
 *
 * @example
 * const message = ({ role, text }: MessageProps) => (role === "user" ? `You: ${text}` : null);
 */
export interface MessageProps extends Pick<MessageAdded, "role" | "name" | "text" | "sources"> {
  status: "sending" | "streaming" | "done";
  /** Aborts when this drawing is replaced or removed. */
  signal: AbortSignal;
}

/** A card must not wait unseen behind a closed panel. */
function Launcher({ chat, hidden, onOpen }: { chat: Chat; hidden: boolean; onOpen: (focus: boolean) => void }) {
  const t = useT();
  const { waiting } = useStore(chat);
  const newest = waiting.at(-1)?.id;
  useLayoutEffect(() => {
    if (newest) onOpen(false);
  }, [newest]);
  const label = newest ? t("chat.open_waiting", { count: waiting.length }) : t("chat.open");
  return (
    <IconButton
      icon="chat"
      look="primary"
      class="launcher"
      part="launcher"
      data-waiting={newest && waiting.length}
      label={label}
      hidden={hidden}
      onClick={() => onOpen(true)}
    />
  );
}

/**
 * `<tabwire-chat>`: the chat, inline or as a side panel.
 *
 * @example
 * const chat = document.createElement("tabwire-chat");
 * chat.setAttribute("mode", "panel");
 * document.body.append(chat);
 * chat.send("What can you do?");
 */
export class ChatElement extends TabwireElement {
  static readonly observedAttributes = ["bot", "hub", "mode", "theme", "hide"];
  static override readonly reactive = [
    "token",
    "labels",
    "prompts",
    "variables",
    "renderers",
    "components",
    "givenChat",
  ];

  declare prompts: string[] | undefined;
  declare variables: Record<string, unknown> | undefined;
  declare renderers: Renderers | undefined;
  /** In place of each message, and of the arguments on each card whose command brings no `card`. */
  declare components: { message?(props: MessageProps): Content; card?(props: CardProps): Content } | undefined;
  /** The headless chat, while the element is in a page. */
  chat: Chat | undefined;
  /** Set by `<TabwireChat>`, which starts the chat and draws React's components. With `managed`, the element waits for it. */
  declare givenChat: Chat | undefined;
  declare fillFromReact: Fill | undefined;
  private chatsGiven = 0;
  private readonly fill = outletsOf(this, () => this.fillFromReact);
  /** Messages from `send` that wait until the element is in a page and it is known who the user is. */
  private unsaid: { text: string; options?: Options; sameUser?: () => boolean }[] = [];
  private shown: boolean | undefined;

  get conversation(): string | undefined {
    return this.chat?.state.conversation;
  }

  /** Says something as the person. */
  send(text: string, options?: Options): void {
    this.unsaid.push({ text: String(text), options });
    this.draw();
  }

  /** Opens the panel, and moves the focus to the text box. */
  open(): void {
    this.show(true, "textarea[enterkeyhint]");
  }

  close(): void {
    this.aboveModals.lower();
    this.show(false, this.shadowRoot?.activeElement ? ".launcher" : undefined);
  }

  private get isPanel(): boolean {
    return this.attribute("mode") === "panel";
  }

  private show(shown: boolean, focus?: string): void {
    this.shown = shown;
    this.draw();
    if (focus) this.shadowRoot?.querySelector<HTMLElement>(focus)?.focus();
  }

  private announce(event: Event): void {
    if (event.type === "message") this.tell("message", event);
    else if (event.type === "call") this.tell("call", event.call);
    else if (event.type === "run_ended") this.tell("run", event);
    else if (event.type === "variables") this.tell("variables", event.values);
  }

  protected override propertyChanged(name: string): void {
    if (name === "givenChat" && this.givenChat !== this.chat) this.chatsGiven++;
    if (name === "variables" && this.variables) this.chat?.setVariables(this.variables);
  }

  protected override drawn(connection: Connection): void {
    for (const message of this.unsaid) message.sameUser ??= connection.watchUser();
    if (!this.unsaid.length) return;
    const { userChanges } = connection;
    const say = () => {
      const { chat } = this;
      // After a change of user, the next drawing brings a new chat.
      if (!chat || connection.userChanges !== userChanges) return;
      for (const { text, options, sameUser } of this.unsaid.splice(0)) if (sameUser?.()) chat.send(text, options);
    };
    if (connection.welcome) void connection.userSettled().then(say);
    else say();
  }

  protected override connect(): Connection | undefined {
    return this.hasAttribute("managed") ? this.givenChat?.connection : super.connect();
  }

  protected override hostParts() {
    return { components: this.components, fill: this.fill };
  }

  protected override linkKey(): unknown[] {
    return [this.attribute("bot"), this.isPanel, this.chatsGiven];
  }

  protected override link(connection: Connection): Unsubscribe {
    const name = this.id || String([...document.querySelectorAll(this.localName)].indexOf(this));
    const given = this.givenChat;
    const chat =
      given ??
      createChat({ connection, autoStart: false, bot: this.attribute("bot"), botMenu: this.isPanel, name, lang: this });
    this.chat = chat;
    this.propertyChanged("variables");
    let announced: string | undefined;
    const announce = () => {
      const { info } = chat.state;
      if (!info || info.id === announced) return;
      announced = info.id;
      this.tell("conversation", info);
    };
    const stops = [chat.subscribe(announce), chat.onEvent((event) => this.announce(event))];
    if (!given) {
      chat.start();
      stops.push(chat.close);
    }
    announce();
    setPageChat(this, chat);
    return () => {
      for (const stop of stops) stop();
      this.chat = undefined;
      setPageChat(this, undefined);
    };
  }

  protected view(connection: Connection) {
    const chat = this.chat as Chat;
    const view = (
      <ChatView
        chat={chat}
        botMenu={this.isPanel}
        prompts={this.prompts}
        renderers={this.renderers}
        onClose={this.isPanel ? () => this.close() : undefined}
      />
    );
    if (!this.isPanel)
      return (
        <div class="frame" part="frame">
          {view}
        </div>
      );

    const { tab } = connection.storage;
    this.shown ??= !!tab.get("panel");
    tab.set("panel", this.shown ? "open" : undefined);
    const onOpen = (focus: boolean) => {
      if (focus) return this.open();
      this.shown = true;
      this.refresh();
    };
    return (
      <>
        <Launcher chat={chat} hidden={this.shown} onOpen={onOpen} />
        <aside class="frame panel" part="frame" aria-label={this.words("chat.title")} hidden={!this.shown}>
          {view}
        </aside>
      </>
    );
  }
}
