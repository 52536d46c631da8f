/** Why a card asks again. */

import type { Approval, Call } from "../../protocol";
import { ValueChange } from "../changes";
import { Notice } from "../controls";
import { reveal } from "../invisible";
import { labelsOf, resolve } from "../schema";
import { useT } from "../words";

export function Changes({ call, interrupt: { changes, input } }: { call: Call; interrupt: Approval }) {
  const t = useT();
  const labels = labelsOf(
    resolve(input, input),
    changes.map(({ key }) => key),
    input,
  );
  const heading = call.app && changes.every(({ of }) => !of) ? "card.app_changed" : "card.step_changed";
  return (
    <Notice tone="warning">
      <p class="strong">{t(heading)}</p>
      {changes.map(({ of, key, before, after }) =>
        of === "tool" ? (
          <p key={`tool ${key}`}>{reveal(t("card.tool_change", { name: key, before, after }))}</p>
        ) : (
          <ValueChange key={`${of} ${key}`} change={{ key, before, after }} label={of && labels.get(key)} />
        ),
      )}
    </Notice>
  );
}
