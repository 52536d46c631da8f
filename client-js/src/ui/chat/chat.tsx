/** The whole chat. It fills its parent, which must be under a `.tabwire` root. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Chat, ChatState } from "../../chat";
import { Button, Notice, SCROLLS } from "../controls";
import { useStore } from "../hooks";
import { useHidden } from "../host";
import { Rare } from "../rare";
import { adoptStyles } from "../styles";
import { useChatLanguage, useT } from "../words";
import { outsiders } from "./apps";
import { InboxCards } from "./card";
import css from "./chat.css" with { type: "text" };
import { Composer } from "./composer";
import { ChatProvider, type Renderers, useChat } from "./context";
import { Avatar, Header, type Sheet } from "./header";
import { Transcript } from "./transcript";

export interface ChatLook {
  /** Suggestions for an empty chat, when the bot has none. */
  prompts?: string[];
  renderers?: Renderers;
  /** Adds a close button to the header. */
  onClose?: () => void;
  /** Offers the other bots in the header. By default, the chat's own `botMenu` says. */
  botMenu?: boolean;
}

function Welcome({ state: { bot }, prompts = [] }: { state: ChatState; prompts?: string[] }) {
  const t = useT();
  const chat = useChat();
  return (
    <>
      <div class="welcome" part="empty">
        <Avatar of={bot?.avatar} />
        <h3>{t("chat.welcome")}</h3>
        <p class="muted">
          {bot?.description || t(bot?.uses_apps === false ? "chat.welcome_hint" : "chat.welcome_hint_apps")}
        </p>
      </div>
      <div class="prompts">
        {(bot?.prompts.length ? bot.prompts : prompts).map((prompt) => (
          <Button key={prompt} part="prompt" onClick={() => chat.send(prompt)}>
            {prompt}
          </Button>
        ))}
      </div>
    </>
  );
}

/** Keeps the end in view as content grows, unless the person has scrolled up to read. */
function useFollow() {
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const toEnd = () => {
    following.current = true;
    const area = scroller.current;
    if (!area) return;
    // A card that is taller than the view is shown from its top, so that it is read before it is answered.
    const card = [...area.querySelectorAll<HTMLElement>(".card")].at(-1);
    const ends = card && area.scrollHeight - card.offsetTop - card.offsetHeight < 40;
    area.scrollTop = ends ? Math.max(area.scrollTop, card.offsetTop - 12) : area.scrollHeight;
  };
  useLayoutEffect(() => {
    const area = scroller.current as HTMLElement;
    let top = 0;
    area.addEventListener("scroll", () => {
      // Growth moves the end away too, so only a move upwards counts as leaving it.
      const atEnd = area.scrollHeight - area.scrollTop - area.clientHeight < 24;
      following.current = atEnd || (following.current && area.scrollTop >= top);
      top = area.scrollTop;
    });
    // What the person opens should grow downwards from under their pointer.
    area.addEventListener("click", ({ target }) => {
      if ((target as Element).closest("summary")) following.current = false;
    });
    const observer = new ResizeObserver(() => following.current && toEnd());
    observer.observe(area);
    observer.observe(area.firstElementChild as Element);
    return () => observer.disconnect();
  }, []);
  return { scroller, toEnd };
}

/** Draws a chat that the caller has started. */
export function ChatView({
  chat,
  prompts,
  renderers,
  onClose,
  botMenu = chat.options.botMenu,
}: ChatLook & { chat: Chat }) {
  const t = useT();
  useChatLanguage(chat);
  const state = useStore(chat);
  const { conversation, pages, members, loaded, bot, problem, apps, waiting, inbox, unsent } = state;
  const [sheet, setSheet] = useState<Sheet>();
  const appsHidden = useHidden("apps");
  const root = useRef<HTMLDivElement>(null);
  const box = useRef<HTMLTextAreaElement>(null);
  const { scroller, toEnd } = useFollow();

  const empty = !pages.length && !unsent.length && !inbox.length && !state.receipts.length;
  // With no app of its own a page can do nothing until one is chosen. A pairing card offers the same choice itself.
  const choosing =
    loaded &&
    apps &&
    !apps.some(({ here }) => here) &&
    !waiting.some(({ interrupt }) => interrupt.kind === "pairing") &&
    (outsiders(apps, members).length > 0
      ? bot?.uses_apps || chat.options.draft
      : bot?.uses_apps && empty && !members.length);

  const back = () => {
    setSheet(undefined);
    toEnd();
  };
  const backToTyping = () => {
    back();
    box.current?.focus();
  };
  useLayoutEffect(() => adoptStyles(root.current?.getRootNode() as Document | ShadowRoot, css), []);
  useLayoutEffect(toEnd, [conversation]);
  // The message may have come from a host's own composer.
  const sending = unsent.at(-1)?.id;
  useLayoutEffect(() => void (sending && back()), [sending]);
  const newest = waiting.at(-1)?.id;
  const seen = useRef(new Set<string>());
  useLayoutEffect(() => {
    // A card must not wait out of sight.
    if (newest && !seen.current.has(newest)) back();
    seen.current = new Set(waiting.map(({ id }) => id));
  }, [newest]);

  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== "Escape" || event.defaultPrevented || event.isComposing) return;
    if (sheet) backToTyping();
    else onClose?.();
  }

  return (
    <ChatProvider chat={chat} renderers={renderers}>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: Escape arrives from the controls inside */}
      <div class="chat" part="chat" ref={root} onKeyDown={onKeyDown}>
        <slot name="header">
          <Header
            botMenu={botMenu}
            state={state}
            sheet={sheet}
            onSheet={setSheet}
            onClose={onClose}
            onNew={() => {
              chat.newConversation();
              backToTyping();
            }}
          />
        </slot>
        {problem && (
          <div class="banner" role="status">
            <Notice tone="warning">{problem}</Notice>
          </div>
        )}
        {sheet && (
          <div class="scroller sheet" tabIndex={-1}>
            {sheet === "apps" ? (
              <div class="sections">
                <Rare>{({ GroupControl }) => <GroupControl />}</Rare>
                <Rare>{({ Allowed }) => <Allowed />}</Rare>
              </div>
            ) : (
              <Rare>
                {({ Conversations, Memories }) => (
                  <div class="sections">
                    <Conversations onDone={backToTyping} />
                    {appsHidden && <Rare>{({ Allowed }) => <Allowed />}</Rare>}
                    <Memories />
                    {t("language.note") && <p class="hint">{t("language.note")}</p>}
                  </div>
                )}
              </Rare>
            )}
          </div>
        )}
        {choosing && !sheet && (
          <div class="chooser">
            <Rare>{({ Unpaired }) => <Unpaired />}</Rare>
          </div>
        )}
        <div
          class="scroller"
          ref={scroller}
          hidden={!!sheet}
          role="log"
          aria-label={t("transcript.label")}
          {...SCROLLS}
        >
          <div class="transcript" part="transcript">
            {state.error && (
              <Notice
                tone="danger"
                action={
                  <Button small onClick={chat.reload}>
                    {t("action.try_again")}
                  </Button>
                }
              >
                {state.error}
              </Notice>
            )}
            {state.expired && <Notice icon="clock">{t("chat.expired")}</Notice>}
            {empty && (loaded || !conversation) && !state.error && (
              <slot name="empty">
                <Welcome state={state} prompts={prompts} />
              </slot>
            )}
            {!loaded && conversation && !state.error && !problem && <p class="hint aside">{t("chat.loading")}</p>}
            <Transcript key={conversation} state={state} />
            <InboxCards cards={inbox} />
          </div>
        </div>
        <slot name="composer">
          <Composer box={box} running={state.running} onSend={back} />
        </slot>
        <slot name="footer" />
        {bot?.model.small && (
          <p class="footnote hint" title={bot.model.name}>
            {t("chat.small_model")}
          </p>
        )}
      </div>
    </ChatProvider>
  );
}
