/** Past and waiting runs of functions and chains. `#/runs/<flow>` lists only one's. */

import { History } from "lucide-preact";
import { useState } from "preact/hooks";
import type { PastRun, RunDetail } from "../../api-types";
import {
  api,
  attempt,
  Badge,
  Button,
  type Contribution,
  Dialog,
  dayRange,
  Empty,
  Loaded,
  lasting,
  Page,
  Pager,
  SelectField,
  Table,
  TextField,
  Time,
  useFilters,
  useQuery,
} from "../../kit";
import { isOpen, Report, RunBadge, Shown, SIGNS } from "../functions/report";

const STATUSES = ["waiting", "running", "done", "failed", "stopped"] as const;

const nameOf = ({ flow }: PastRun) => flow.replace(/^\w+:/, "");
const kindOf = ({ flow, bot }: PastRun) => `${flow.split(":")[0]}${bot && `, for ${bot}`}`;
const took = ({ started_at, ended_at }: PastRun) => (ended_at === null ? "" : lasting(ended_at - started_at));

function Detail({ run, onChange }: { run: RunDetail; onChange: () => void }) {
  const stop = () => attempt(() => api("POST /runs/{id}/stop", { id: run.id }).then(onChange));
  return (
    <div class="stack roomy">
      <div class="row">
        <p class="grow muted">
          {run.test ? "Tested" : "Run"} by {run.requested_by} on {new Date(run.started_at).toLocaleString()}
          {run.draft && ", as a draft"}
          {took(run) && `. It took ${took(run)}`}.
        </p>
        {run.may_stop && (
          <Button small icon="stop" onClick={stop}>
            Stop
          </Button>
        )}
      </div>
      {Object.keys(run.input ?? {}).length > 0 && <Shown label="Input" value={run.input} />}
      <Report report={run.report} />
    </div>
  );
}

function RunDialog({ run, onClose }: { run: PastRun; onClose: () => void }) {
  const [open, setOpen] = useState(true);
  async function load() {
    const found = await api("GET /runs/{id}/steps", { id: run.id });
    setOpen(isOpen(found.report));
    return found;
  }
  const query = useQuery(load, [run.id], open ? 1000 : undefined);
  return (
    <Dialog wide title={nameOf(run)} onClose={onClose}>
      <Loaded query={query}>{(found) => <Detail run={found} onChange={query.reload} />}</Loaded>
    </Dialog>
  );
}

function Runs({ flow }: { flow?: string }) {
  const { form, field, cursors, setCursors } = useFilters({ search: "", status: "", test: "", from: "", to: "" });
  const [open, setOpen] = useState<PastRun>();
  const filters = {
    flow,
    search: form.search.slice(0, 400),
    status: (form.status || null) as PastRun["status"] | null,
    test: form.test ? form.test === "test" : null,
    ...dayRange(form.from, form.to),
  };
  const page = useQuery(() => api("GET /runs", { ...filters, cursor: cursors.at(-1) }), [form, cursors], 3000);
  const entry = (run: PastRun) => (
    <button type="button" class="entry audit-call" onClick={() => setOpen(run)}>
      <span class="grow">
        <span class="strong clip">{nameOf(run)}</span>
        <span class="hint clip">{kindOf(run)}</span>
      </span>
    </button>
  );
  const status = (run: PastRun) => (
    <span class="row">
      <RunBadge status={run.status} />
      {run.test && <Badge>Test</Badge>}
    </span>
  );
  const filtered = Object.values(form).some(Boolean);
  return (
    <Page
      title={flow ? `Runs of ${flow.replace(":", " ")}` : "Runs"}
      about="Each run of a function or a chain, and each try of an action, with its steps. A run is kept for as long as its conversation."
      actions={flow && <a href="#/runs">All runs</a>}
    >
      <div class="audit-filters">
        <TextField type="search" label="Search" placeholder="Name or person" {...field("search")} />
        <SelectField
          label="Status"
          options={[["", "Any"], ...STATUSES.map((each) => [each, SIGNS[each][0]] as const)]}
          {...field("status")}
        />
        <SelectField
          label="Kind"
          options={[
            ["", "Any"],
            ["real", "Real runs"],
            ["test", "Tests"],
          ]}
          {...field("test")}
        />
        <TextField type="date" label="From" {...field("from")} />
        <TextField type="date" label="To" {...field("to")} />
      </div>
      <Loaded query={page}>
        {({ rows, older }) => (
          <>
            {rows.length ? (
              <Table
                label="Runs"
                rows={rows}
                idOf={({ id }) => id}
                columns={[
                  { title: "Run", cell: entry },
                  { title: "Status", cell: status },
                  { title: "Run by", cell: ({ requested_by }) => requested_by },
                  { title: "Took", cell: took },
                  { title: "Started", cell: ({ started_at }) => <Time at={started_at} /> },
                ]}
              />
            ) : (
              <Empty icon={History} title={filtered ? "No run matches" : "No runs yet"}>
                {filtered
                  ? "Widen the filters."
                  : "Run a function or a chain, or let a bot do it, and it appears here."}
              </Empty>
            )}
            <Pager cursors={cursors} older={older} onChange={setCursors} />
          </>
        )}
      </Loaded>
      {open && <RunDialog run={open} onClose={() => setOpen(undefined)} />}
    </Page>
  );
}

export default {
  screens: [
    {
      path: "runs",
      title: "Runs",
      icon: History,
      group: "Hub",
      order: 83,
      view: ({ path: [flow] }) => <Runs key={flow} flow={flow} />,
    },
  ],
} satisfies Contribution;
