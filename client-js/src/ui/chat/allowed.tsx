import { Button, Failure } from "../controls";
import { useLoaded } from "../hooks";
import { reveal } from "../invisible";
import { useT } from "../words";
import { useChat, useChatAction, useChatState } from "./context";

/** With `commands`, only what has been allowed of those. */
export function Allowed({ commands, boxed }: { commands?: (string | undefined)[]; boxed?: boolean }) {
  const t = useT();
  const chat = useChat();
  const { conversation, status, waiting } = useChatState();
  const removal = useChatAction();
  const all = useLoaded(chat.listAllowed, [conversation, status, waiting.length, removal.busy]).value;
  const value = all?.filter(({ tool }) => !commands || commands.some((name) => tool.endsWith(`/${name}`)));
  if (!value?.length) return null;
  return (
    <section class={boxed ? "card card-part stack" : "stack"} aria-label={t("allowed.title")}>
      <h3 class="caption">{t("allowed.title")}</h3>
      <Failure error={removal.error} />
      <ul class="plain stack">
        {value.map((allowance) => {
          const { id, conversation, title, target, sources, caller, expires_at } = allowance;
          const until = new Date(expires_at ?? 0).toLocaleString(t.locale, { dateStyle: "medium", timeStyle: "short" });
          function withdraw({ currentTarget: button }: Event) {
            // The button is about to go, and would take the keyboard's place with it.
            (button as Element).closest<HTMLElement>(".sheet")?.focus();
            removal.run(() => chat.withdraw(allowance));
          }
          return (
            <li key={conversation + id} class="row">
              <div class="grow">
                <p class="clip app-name">{reveal(title)}</p>
                {target && <p class="hint">{reveal(target)}</p>}
                {sources.length > 0 && <p class="hint">{t("allowed.with", { sources: reveal(t.list(sources)) })}</p>}
                {caller && <p class="hint">{t("allowed.caller", { name: reveal(caller), until })}</p>}
              </div>
              <Button small aria-label={t("allowed.withdraw_named", { name: title })} onClick={withdraw}>
                {t("allowed.withdraw")}
              </Button>
            </li>
          );
        })}
      </ul>
    </section>
  );
}
