/** Why a card asks, and its "Allow" buttons. */

import type { Approval, Call, Decision } from "../../protocol";
import { Button, Notice } from "../controls";
import { reveal } from "../invisible";
import { Literal } from "../literal";
import { labelsOf, own, resolve } from "../schema";
import { useT } from "../words";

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
