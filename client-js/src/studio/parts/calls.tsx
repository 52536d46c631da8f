/** A call, for those who look into it afterwards. */

import { STATUSES } from "../../ui/chat/call";
import { Badge, Notice } from "../../ui/controls";
import { reveal } from "../../ui/invisible";
import { ResultView } from "../../ui/result";
import { parametersOf, Values } from "../../ui/values";
import { ENGLISH } from "../../ui/words";
import type { Call } from "../api-types";

export function Outcome({ status }: { status: Call["status"] }) {
  const [label, icon, tone] = STATUSES[status];
  return (
    <Badge tone={tone} icon={icon}>
      {ENGLISH(label)}
    </Badge>
  );
}

export function CallFacts({ call }: { call: Call }) {
  return (
    <div class="stack roomy">
      {call.message && <Notice>{reveal(call.message.trim())}</Notice>}
      {call.destination && <p class="hint">{reveal(call.destination)}</p>}
      <div class="field">
        <p class="caption">Arguments{call.edited && `, as edited by ${call.decided_by}`}</p>
        <Values value={call.arguments ?? {}} schema={parametersOf(call.arguments ?? {})} handles={call.handles} />
      </div>
      {Object.keys(call.applied ?? {}).length > 0 && (
        <div class="field">
          <p class="caption">Added or changed when it runs</p>
          <Values value={call.applied} handles={call.handles} />
        </div>
      )}
      {(call.result ?? null) !== null && (
        <div class="field">
          <p class="caption">{call.result_handle ? "A sample of the result" : "Result"}</p>
          <ResultView value={call.result} />
        </div>
      )}
    </div>
  );
}
