/** Tokens and cost in a table, by bot, model, user or tenant. */

import { useState } from "preact/hooks";
import type { UsageReport, Use } from "../../api-types";
import { lasting, SelectField, Table } from "../../kit";
import { botOf } from "./calls";

/** A sum under a dollar keeps its first digits, so that a small cost never reads as nothing. */
export function dollars(cost: number | null): string {
  if (cost === null) return "Unpriced";
  const digits = cost && cost < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return cost.toLocaleString(undefined, { style: "currency", currency: "USD", ...digits });
}

function Cost({ cost, unpriced_requests }: Use) {
  return (
    <>
      <span class={cost === null ? "hint" : "strong"}>{dollars(cost)}</span>
      {cost !== null && unpriced_requests > 0 && (
        <span class="hint"> + {unpriced_requests.toLocaleString()} unpriced</span>
      )}
    </>
  );
}

function Breakdown<Row extends Use>({ rows, keys }: { rows: Row[]; keys: Record<string, (row: Row) => string> }) {
  const count = (title: string, key: Exclude<keyof Use, "cost">) => ({
    title,
    cell: (row: Row) => row[key].toLocaleString(),
  });
  return (
    <Table
      label={`Use by ${Object.keys(keys)[0]?.toLowerCase()}`}
      rows={rows}
      columns={[
        ...Object.entries(keys).map(([title, text], at) => ({
          title,
          cell: (row: Row) => <span class={at ? undefined : "strong"}>{text(row)}</span>,
        })),
        { title: "Cost", cell: (row) => <Cost {...row} /> },
        count("Requests", "requests"),
        count("Tokens in", "input_tokens"),
        count("From cache", "cache_read_tokens"),
        count("To cache", "cache_write_tokens"),
        count("Tokens out", "output_tokens"),
        { title: "Mean time", cell: ({ milliseconds, requests }) => lasting(milliseconds / requests) },
      ]}
    />
  );
}

/** The most users, and the most tenants, that the report is asked for. */
export const LISTED = 100;

/** Visitors all have one name, so the start of the id tells them apart. */
const userOf = ({ name, user }: { name: string; user: string }) =>
  name && user.startsWith("visitor:") ? `${name} ${user.slice(8, 14)}` : name || user;
const tenantOf = ({ tenant }: { tenant: string }) => tenant || "No tenant";

export function Costs({ total, bots, models, users, tenants }: UsageReport) {
  const [by, setBy] = useState("bot");
  const hasTenants = tenants.some(({ tenant }) => tenant);
  const unpriced = models.filter((each) => each.unpriced_requests).map(({ model }) => model);
  const isCut = (by === "user" ? users : by === "tenant" ? tenants : []).length >= LISTED;
  return (
    <>
      <div class="start">
        <SelectField
          hideLabel
          label="Group by"
          value={by}
          options={["bot", "model", "user", "tenant"].map((each) => [each, `By ${each}`] as const)}
          onChange={setBy}
        />
      </div>
      {by === "bot" && <Breakdown rows={bots} keys={{ Bot: botOf, Model: ({ model }) => model }} />}
      {by === "model" && <Breakdown rows={models} keys={{ Model: ({ model }) => model }} />}
      {by === "user" && <Breakdown rows={users} keys={{ User: userOf, ...(hasTenants && { Tenant: tenantOf }) }} />}
      {by === "tenant" && <Breakdown rows={tenants} keys={{ Tenant: tenantOf }} />}
      <p class="hint">
        {isCut && `The ${LISTED} dearest are shown. `}
        Costs are estimates from list prices or your own. Tokens in include those from and to the cache.
        {total.unpriced_requests > 0 && (
          <>
            {" "}
            No price is known for {unpriced.join(", ")}. State one in the setting <code>prices</code>.
          </>
        )}
      </p>
    </>
  );
}
