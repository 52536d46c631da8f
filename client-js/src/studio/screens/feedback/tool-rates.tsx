/** A bot's ratings in sum, and how each tool's calls fared with the people who saw them. */

import { ThumbsDown, ThumbsUp } from "lucide-preact";
import type { ToolRates as Rates } from "../../api-types";
import { api, Badge, Loaded, Section, Table, useQuery } from "../../kit";

const OUTCOMES = { rejected: "Rejected", edited: "Edited", undone: "Undone", failed: "Failed" } as const;
const percent = new Intl.NumberFormat("en", { style: "percent" });

function ToolName({ tool, alias }: Rates) {
  const name = tool.replace(/^\w+:/, "");
  return (
    <>
      <span class="strong">{alias ?? name}</span> {alias && <span class="hint">{name}</span>}
    </>
  );
}

function Share({ count, of }: { count: number; of: number }) {
  if (!count) return <span class="muted">0</span>;
  return (
    <>
      <span class="strong">{count / of < 0.01 ? "<1%" : percent.format(count / of)}</span>{" "}
      <span class="hint">({count.toLocaleString()})</span>
    </>
  );
}

export function ToolRates({ bot, days }: { bot: string; days: number }) {
  const summary = useQuery(() => api("GET /feedback/summary", { bot, days }), [bot, days], 15_000);
  return (
    <Loaded query={summary}>
      {({ good, bad, tools }) => (
        <Section
          title={`The last ${days} days`}
          hint="If people often reject, edit or undo a tool's calls, its description may be misleading the model."
          actions={
            <>
              <Badge tone="success" icon={ThumbsUp}>
                {good.toLocaleString()} good
              </Badge>
              <Badge tone="danger" icon={ThumbsDown}>
                {bad.toLocaleString()} bad
              </Badge>
            </>
          }
        >
          {tools.length ? (
            <Table
              label="Calls by tool"
              rows={tools}
              idOf={({ tool, alias }) => `${tool} ${alias}`}
              columns={[
                { title: "Tool", cell: (row) => <ToolName {...row} /> },
                { title: "Calls", cell: ({ calls }) => calls.toLocaleString() },
                ...Object.entries(OUTCOMES).map(([key, title]) => ({
                  title,
                  cell: (row: Rates) => <Share count={row[key as keyof typeof OUTCOMES]} of={row.calls} />,
                })),
              ]}
            />
          ) : (
            <p class="muted">This bot made no calls in that time.</p>
          )}
        </Section>
      )}
    </Loaded>
  );
}
