/** Calls, tokens and cost by day. */

import { ChartColumn } from "lucide-preact";
import { useState } from "preact/hooks";
import type { DayOfUse, UsageReport } from "../../api-types";
import { api, ChartView, Empty, Loaded, SelectField, useQuery } from "../../kit";
import { Costs, dollars, LISTED } from "./costs";

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
const LONG = 1e8; // From here on, all the digits would not fit in a box.
const count = (value: number) => value.toLocaleString(undefined, value < LONG ? {} : { notation: "compact" });
const callsOf = ({ calls }: DayOfUse) => sum(Object.values(calls));

function Report(report: UsageReport) {
  const { days, total } = report;
  const labels = days.map(({ day }) =>
    new Date(`${day}T12:00`).toLocaleDateString(undefined, { month: "short", day: "numeric" }),
  );
  const series = (name: string, of: (day: DayOfUse) => number) => ({ name, values: days.map(of) });
  const done = series("Done", ({ calls }) => calls.ok ?? 0);
  const other = series("Any other outcome", (day) => callsOf(day) - (day.calls.ok ?? 0));
  const [read, written] = [series("In", (day) => day.input_tokens), series("Out", (day) => day.output_tokens)];
  const spent = series("US dollars", ({ cost }) => cost ?? 0);
  const totals = {
    Calls: sum(days.map(callsOf)),
    "Model requests": total.requests,
    "Tokens in": total.input_tokens,
    "Tokens out": total.output_tokens,
    [total.cost !== null && total.unpriced_requests ? "Cost, where priced" : "Cost"]: dollars(total.cost),
  };
  if (!totals.Calls && !totals["Model requests"]) {
    return (
      <Empty icon={ChartColumn} title="No use in this period">
        Chat with a bot, and its calls, tokens and cost will be counted here.
      </Empty>
    );
  }
  return (
    <>
      <dl class="columns">
        {Object.entries(totals).map(([name, value]) => (
          <div key={name} class="box">
            <dt class="hint">{name}</dt>
            <dd class="usage-total">{typeof value === "number" ? count(value) : value}</dd>
          </div>
        ))}
      </dl>
      <div class="columns usage-charts">
        <div class="box">
          <ChartView chart={{ title: "Calls a day", mark: "bar", labels, series: [done, other] }} />
        </div>
        <div class="box">
          <ChartView chart={{ title: "Tokens a day", mark: "bar", labels, series: [read, written] }} />
        </div>
        {!!total.cost && (
          <div class="box">
            <ChartView chart={{ title: "Cost a day", mark: "bar", labels, series: [spent] }} />
          </div>
        )}
      </div>
      {total.requests > 0 && <Costs {...report} />}
    </>
  );
}

export function Charts() {
  const [days, setDays] = useState("14");
  const report = useQuery(
    () => api("GET /usage", { days: +days, limit: LISTED, utc_offset: -new Date().getTimezoneOffset() }),
    [days],
  );
  return (
    <>
      <div class="start">
        <SelectField
          hideLabel
          label="Period"
          value={days}
          options={["7", "14", "30", "90"].map((each) => [each, `Last ${each} days`] as const)}
          onChange={setDays}
        />
      </div>
      <Loaded query={report}>{(found) => <Report {...found} />}</Loaded>
    </>
  );
}
