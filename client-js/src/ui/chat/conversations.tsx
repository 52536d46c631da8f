/** The person's earlier conversations with this bot. */

import { useRef, useState } from "preact/hooks";
import { Button, Failure, IconButton } from "../controls";
import { useLoaded } from "../hooks";
import { useT } from "../words";
import { useChat, useChatAction, useChatState } from "./context";

const when = (time: number, locale: string | undefined) =>
  new Date(time).toLocaleString(locale, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

export function Conversations({ onDone }: { onDone: () => void }) {
  const t = useT();
  const chat = useChat();
  const { botName, conversation, status } = useChatState();
  const heading = useRef<HTMLHeadingElement>(null);
  const [doomed, setDoomed] = useState<string>();
  const removal = useChatAction();
  const { value, error } = useLoaded(chat.listConversations, [botName, status, removal.busy]);
  return (
    <div class="stack">
      <h3 class="caption" ref={heading} tabIndex={-1}>
        {t("history.title")}
      </h3>
      <Failure error={error ?? removal.error} />
      {!error && !value?.length && <p class="hint">{value ? t("history.empty") : t("chat.loading")}</p>}
      <ul class="plain history">
        {value?.map(({ id, title, active_at, expires_at }) => (
          <li key={id} class="row">
            <button
              type="button"
              class="option grow"
              aria-current={id === conversation}
              onClick={() => {
                if (id !== conversation) chat.openConversation(id);
                onDone();
              }}
            >
              <span class="clip app-name">{title || t("history.untitled")}</span>
              <span class="clip hint">
                {t("history.times", { active: when(active_at, t.locale), expires: when(expires_at, t.locale) })}
              </span>
            </button>
            {doomed === id ? (
              <Button
                small
                look="danger"
                ref={(button: HTMLButtonElement | null) => button?.focus()}
                onBlur={() => setDoomed(undefined)}
                onClick={() => {
                  // This button is about to go, and would take the keyboard's place with it.
                  heading.current?.focus();
                  removal.run(() => chat.deleteConversation(id));
                }}
              >
                {t("history.delete_for_good")}
              </Button>
            ) : (
              <IconButton icon="trash" label={t("action.delete")} onClick={() => setDoomed(id)} />
            )}
          </li>
        ))}
      </ul>
    </div>
  );
}
