/** What this bot keeps from the person's conversations. */

import { Button, Failure, IconButton } from "../controls";
import { useLoaded } from "../hooks";
import { useT } from "../words";
import { useChat, useChatAction, useChatState } from "./context";

export function Memories() {
  const t = useT();
  const chat = useChat();
  const { botName, status } = useChatState();
  const removal = useChatAction();
  const { value } = useLoaded(chat.listMemories, [botName, status, removal.busy]);
  function forget({ currentTarget: button }: Event, id?: string) {
    // The button is about to go, and would take the keyboard's place with it.
    (button as Element).closest<HTMLElement>(".sheet")?.focus();
    removal.run(() => chat.forget(id));
  }
  if (!value?.length) return null;
  return (
    <section class="stack" aria-label={t("memories.label")}>
      <div class="row">
        <h3 class="caption grow">{t("memories.title")}</h3>
        <Button small onClick={(event) => forget(event)}>
          {t("memories.forget_all")}
        </Button>
      </div>
      <Failure error={removal.error} />
      <ul class="plain stack">
        {value.map(({ id, title, url, excerpt }) => (
          <li key={id} class="row">
            <div class="grow" title={excerpt}>
              <p class="clip app-name">{title}</p>
              <p class="clip hint">{url ? t("memories.temporary", { url }) : excerpt.split("\n\n").at(-1)}</p>
            </div>
            <IconButton icon="trash" label={t("memories.forget")} onClick={(event) => forget(event, id)} />
          </li>
        ))}
      </ul>
    </section>
  );
}
