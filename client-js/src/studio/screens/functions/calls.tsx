/** The fields of a block or a step that calls a tool. */

import { useState } from "preact/hooks";
import { toJson } from "../../../core/numbers";
import type { Execute } from "../../api-types";
import {
  api,
  Button,
  Diff,
  Disclosure,
  Notice,
  RuleFields,
  SelectField,
  TextField,
  ToolPicker,
  useQuery,
} from "../../kit";
import { below } from "../objects/datatypes";
import { Arguments, useVariables } from "../objects/values";
import type { Slot } from "./stack";

type Call = Pick<
  Execute,
  "tool" | "declared" | "origins" | "arguments" | "approval" | "approver" | "ask_when" | "refuse_when" | "may_allow"
>;

const APPROVALS = [
  ["", "Only commands and plugin calls ask"],
  ["true", "Always ask"],
  ["false", "Never ask"],
] as const;
const STAGED = /^(action|function|chain):/;

export function CallFields({ item, set, fault, place, tool }: Slot<Call> & { tool: string }) {
  const tools = useQuery(() => api("GET /tools"), [tool]);
  const found = tools.value?.find(({ ref }) => ref === tool);
  const variables = useVariables(place).map(({ name }) => name);
  const terms = () => (
    <div class="stack roomy">
      <div class="columns">
        <SelectField
          label="Approval"
          options={APPROVALS}
          value={String(item.approval ?? "")}
          onChange={(chosen) => set({ approval: chosen ? chosen === "true" : undefined })}
        />
        <TextField
          label="Role that must approve"
          value={item.approver}
          onChange={(approver) => set({ approver: approver || undefined })}
        />
      </div>
      <RuleFields terms={item} set={set} scope={{ tool, input: found?.input ?? item.declared?.input, variables }} />
    </div>
  );
  return (
    <>
      {found && !found.read_only && !STAGED.test(tool) && (
        <Notice tone="warning">
          This call is not staged. It takes effect at once, even in a test run, and a later failure does not undo it.
        </Notice>
      )}
      <Arguments
        place={place}
        schema={found?.input ?? (item.declared?.input as never)}
        value={item.arguments}
        fault={below(fault, "arguments")}
        onChange={(given) => set({ arguments: given })}
      />
      <Disclosure class="hint" summary="Who approves it">
        {terms}
      </Disclosure>
    </>
  );
}

/** What the app has done to a command since it was chosen. */
function CommandNews({ item: { tool = "", declared, origins }, set }: Slot<Call>) {
  const body = { bindings: [{ tool, declared, origins }] };
  const [review] = useQuery(() => api("POST /tools/review", { body }), [toJson(body)], 4000).value ?? [];
  if (review?.withdrawn) return <Notice tone="warning">{review.withdrawn}</Notice>;
  const latest = review?.latest;
  if (!latest) return null;
  const accept = (
    <Button small onClick={() => set({ declared: latest.declared as never })}>
      Use the new version
    </Button>
  );
  return (
    <>
      <Notice tone="warning" action={accept}>
        {latest.source} has changed this command.
      </Notice>
      <Diff lines={review.difference} />
    </>
  );
}

export function ToolFields(slot: Slot<Call>) {
  const { item, set, fault } = slot;
  const [picking, setPicking] = useState(false);
  return (
    <>
      <div class="row wrap">
        {item.tool && <span class="mono grow clip">{item.tool}</span>}
        <Button onClick={() => setPicking(true)}>{item.tool ? "Change tool" : "Choose tool"}</Button>
        {fault("tool") && <span class="field-error">{fault("tool")}</span>}
      </div>
      {item.tool?.startsWith("command:") && <CommandNews {...slot} />}
      {item.tool && <CallFields {...slot} tool={item.tool} />}
      {picking && (
        <ToolPicker
          single
          onClose={() => setPicking(false)}
          onPick={([picked]) => picked && set({ tool: picked.tool, declared: picked.declared as never, arguments: {} })}
        />
      )}
    </>
  );
}
