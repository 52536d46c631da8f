/** Why a card asks, its "Allow" buttons, and the list of what has been allowed. */

import type { Approval, Call, Decision } from "../../protocol";
import { Button, Failure, Notice } from "../controls";
import { useLoaded } from "../hooks";
import { reveal } from "../invisible";
import { Literal } from "../literal";
import { labelsOf, own, resolve } from "../schema";
import { useT } from "../words";
import { useChat, useChatAction, useChatState } from "./context";

export type Allow = Pick<Decision, "always" | "with_sources">;

export function Reasons({ call, interrupt }: { call: Call; interrupt: Approval }) {
  const t = useT();
  const { rule, sources, allowed, copied = [], input } = interrupt;
  const labels = labelsOf(resolve(input, input), Object.keys(call.arguments), input);
  return (
    <>
      {interrupt.repeats && <Notice tone="warning">{t("card.repeats")}</Notice>}
      {rule && (
        <Notice icon="lock">
          <p title={rule.problem}>
            {t.rich(rule.problem ? "card.rule_unjudged" : "card.rule", {
              rule: <code class="rule-text">{reveal(rule.text)}</code>,
            })}
          </p>
        </Notice>
      )}
      {sources && (
        <Notice tone={allowed || copied.length ? "warning" : "neutral"}>
          <p>{t(allowed ? "card.sources_not_allowed" : "card.sources", { sources: reveal(t.list(sources)) })}</p>
          {copied.map(({ argument, text, source }) => (
            <p key={`${argument} ${text} ${source}`}>
              {t.rich("card.copied", {
                name: <bdi class="strong">{labels.get(argument)}</bdi>,
                value: <Literal text={own(call.handles, text) ?? text} />,
                source: <bdi>{reveal(source)}</bdi>,
              })}
            </p>
          ))}
        </Notice>
      )}
    </>
  );
}

export function AllowButtons({ interrupt, onAllow }: { interrupt: Approval; onAllow: (allow: Allow) => void }) {
  const t = useT();
  const { may_allow, allow_for, allowed, sources } = interrupt;
  if (!may_allow) return null;
  return (
    <>
      {!allowed && (
        <Button small look="quiet" icon="done" class="wraps" onClick={() => onAllow({ always: true })}>
          {allow_for ? t("card.always_for", { name: reveal(allow_for) }) : t("card.always")}
        </Button>
      )}
      {sources && (
        <Button
          small
          look="quiet"
          icon="done"
          class="wraps"
          onClick={() => onAllow({ always: true, with_sources: true })}
        >
          {t("card.always_with", { sources: reveal(t.list(sources)) })}
        </Button>
      )}
    </>
  );
}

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
