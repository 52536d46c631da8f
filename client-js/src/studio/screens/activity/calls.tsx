/** The audit trail: who asked, who decided, on which arguments, and how it ended. */

import { Download, ScrollText } from "lucide-preact";
import { useState } from "preact/hooks";
import { STATUSES } from "../../../ui/chat/call";
import { wordFor } from "../../../ui/value-text";
import { ENGLISH } from "../../../ui/words";
import type { AuditRow } from "../../api-types";
import {
  api,
  attempt,
  Button,
  CallFacts,
  Dialog,
  dayRange,
  download,
  Empty,
  Loaded,
  lasting,
  Notice,
  Outcome,
  Pager,
  SelectField,
  Table,
  TextField,
  Time,
  useFilters,
  useQuery,
} from "../../kit";

const ENDINGS = ["ok", "error", "rejected", "not_run", "not_applied", "unknown"] as const;
/** No bot can have this name. */
const BUILT_IN = "*";

export const botOf = ({ bot }: { bot: string }) => bot || "Built-in";
const titleOf = (row: AuditRow) => row.call?.title ?? row.tool.replace(/^\w+:/, "");

function decisionOf({ decided_by, edited, rule, status }: AuditRow): string {
  if (decided_by) return `${decided_by}${edited ? " (edited)" : ""}`;
  if (rule === "allow") return "An earlier Allow";
  const [, field, text] = /^(\w+): (.*)/s.exec(rule ?? "") ?? [];
  if (!text) return "Nobody";
  const refused = field === "refuse_when" && status === "not_run";
  return `${refused ? "Refused" : "Let through"} by the rule: ${field === "ask_when" ? "ask" : "refuse"} when ${text}`;
}

function argumentsOf({ call }: AuditRow): string {
  if (!call) return "Expired";
  const words = Object.entries(call.arguments ?? {}).map(([name, value]) => `${wordFor(name)}: ${wordFor(value)}`);
  return words.join(", ").slice(0, 200) || "No arguments";
}

function RowDialog({ row, onClose }: { row: AuditRow; onClose: () => void }) {
  const facts = {
    Outcome: <Outcome status={row.status} />,
    Undone: row.undone && "Yes",
    Ended: new Date(row.at).toLocaleString(),
    Took: row.duration === null ? undefined : lasting(row.duration),
    Tool: row.tool,
    Binding: row.alias,
    Origin: row.origin,
    Bot: botOf(row),
    "Asked by": row.requested_by,
    "Decided by": decisionOf(row),
  };
  return (
    <Dialog wide title={titleOf(row)} onClose={onClose}>
      <dl class="values">
        {Object.entries(facts).flatMap(([term, fact]) =>
          fact ? [<dt key={term}>{term}</dt>, <dd key={`${term} is`}>{fact}</dd>] : [],
        )}
      </dl>
      {row.call ? (
        <CallFacts call={row.call} />
      ) : (
        <Notice icon="clock">The arguments and the result went with their conversation.</Notice>
      )}
    </Dialog>
  );
}

export function Calls() {
  const { form, field, cursors, setCursors } = useFilters({ search: "", bot: "", status: "", from: "", to: "" });
  const [open, setOpen] = useState<AuditRow>();
  const filters = {
    search: form.search.slice(0, 400),
    bot: form.bot === BUILT_IN ? "" : form.bot || null,
    status: (form.status || null) as AuditRow["status"] | null,
    ...dayRange(form.from, form.to),
  };
  const page = useQuery(() => api("GET /activity", { ...filters, cursor: cursors.at(-1) }), [form, cursors], 5000);
  const bots = useQuery(() => api("GET /definitions/{kind}", { kind: "bot", brief: true }), []).value ?? [];
  const entry = (row: AuditRow) => (
    <button type="button" class="entry audit-call" onClick={() => setOpen(row)}>
      <span class="grow">
        <span class="strong clip">
          {titleOf(row)} {row.alias && <code class="hint">{row.alias}</code>}
        </span>
        <span class="hint clip">{argumentsOf(row)}</span>
      </span>
    </button>
  );
  const filtered = Object.values(form).some(Boolean);
  return (
    <>
      <div class="audit-filters">
        <TextField type="search" label="Search" placeholder="Tool, alias, origin or person" {...field("search")} />
        <SelectField
          label="Bot"
          options={[
            ["", "Any"],
            [BUILT_IN, "Built-in"],
            ...bots.map(({ draft }) => [String(draft.name), String(draft.name)] as const),
          ]}
          {...field("bot")}
        />
        <SelectField
          label="Outcome"
          options={[["", "Any"], ...ENDINGS.map((each) => [each, ENGLISH(STATUSES[each][0])] as const)]}
          {...field("status")}
        />
        <TextField type="date" label="From" {...field("from")} />
        <TextField type="date" label="To" {...field("to")} />
        <Button icon={Download} onClick={() => attempt(() => download("GET /activity.csv", filters, "activity.csv"))}>
          Export CSV
        </Button>
      </div>
      <Loaded query={page}>
        {({ rows, older }) => (
          <>
            {rows.length ? (
              <Table
                label="Calls"
                rows={rows}
                idOf={({ id }) => id}
                columns={[
                  { title: "Call", cell: entry },
                  { title: "Outcome", cell: ({ status }) => <Outcome status={status} /> },
                  { title: "Bot", cell: botOf },
                  { title: "Asked by", cell: ({ requested_by }) => requested_by },
                  { title: "Decided by", cell: decisionOf },
                  { title: "When", cell: ({ at }) => <Time at={at} /> },
                ]}
              />
            ) : (
              <Empty icon={ScrollText} title={filtered ? "No call matches" : "No calls yet"}>
                {filtered ? "Widen the filters." : "Ask a bot to do something, and each call will be recorded here."}
              </Empty>
            )}
            <Pager cursors={cursors} older={older} onChange={setCursors} />
          </>
        )}
      </Loaded>
      {open && <RowDialog row={open} onClose={() => setOpen(undefined)} />}
    </>
  );
}
