import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { TabwireProvider } from "tabwire/react";
import { followAllowedOrigins } from "../shared/origins";
import { config, fetchJson, start } from "../shared/page";
import { count } from "../shared/wording";
import { Choice } from "./choice";
import { useIncidentCommands } from "./commands";
import { type Filter, type Incident, SEVERITIES, STATUSES, useSheet } from "./sheet";
import { Table } from "./table";

const PROMPTS = ["Show the critical incidents in Paris", "Sort by severity, worst first", "Flag the selected rows"];

function Incidents({ generated }: { generated: Incident[] }) {
  const sheet = useSheet(generated);
  useIncidentCommands(sheet);
  const { filter, selected, shown, rows, flagged } = sheet;
  const narrow = (change: Filter) => sheet.setFilter({ ...filter, ...change });
  const allFlagged = selected.every((row) => row.flagged);
  return (
    <>
      <search>
        <input
          type="search"
          aria-label="Search incidents"
          placeholder="Search town, type or id"
          value={filter.search ?? ""}
          onChange={({ target }) => narrow({ search: target.value || undefined })}
        />
        <Choice
          label="Severity"
          any="Any severity"
          options={SEVERITIES}
          value={filter.severity}
          onChange={(severity) => narrow({ severity })}
        />
        <Choice
          label="Status"
          any="Any status"
          options={STATUSES}
          value={filter.status}
          onChange={(status) => narrow({ status })}
        />
        <Choice
          label="Flag"
          any="Any flag"
          options={["flagged", "unflagged"]}
          value={filter.flagged === undefined ? undefined : filter.flagged ? "flagged" : "unflagged"}
          onChange={(choice) => narrow({ flagged: choice && choice === "flagged" })}
        />
      </search>
      <Table sheet={sheet} />
      <footer>
        <output>
          {shown.length < rows.length && `${shown.length.toLocaleString("en")} of `}
          {count(rows.length, "incident")} · {selected.length.toLocaleString("en")} selected ·{" "}
          {flagged.length.toLocaleString("en")} flagged
        </output>
        {selected.length > 0 && (
          <>
            <button type="button" onClick={() => sheet.edit(selected, { flagged: !allFlagged })}>
              {allFlagged ? "Unflag selected" : "Flag selected"}
            </button>
            <button type="button" onClick={() => sheet.setSelection([])}>
              Select none
            </button>
          </>
        )}
        <small>
          Invented data. Towns: <a href="https://www.geonames.org/">GeoNames</a>, CC BY 4.0
        </small>
      </footer>
    </>
  );
}

start(async () => {
  const generated = await fetchJson<Incident[]>("rows.json");
  followAllowedOrigins("incidents", "Incidents");
  createRoot(document.querySelector("main") ?? document.body).render(
    <StrictMode>
      <TabwireProvider name="incidents" title="Incidents" {...config}>
        <Incidents generated={generated} />
      </TabwireProvider>
    </StrictMode>,
  );
}, PROMPTS);
