/** Running a draft, and watching each block's input, output and time. */

import { Play } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { StandaloneCards, useInbox } from "../../../ui/started-chat";
import type { BlockReport, ObjectEdit, RunOptions, RunReport, Typed } from "../../api-types";
import {
  api,
  attempt,
  Badge,
  Button,
  counted,
  Disclosure,
  type Editor,
  Failure,
  Icon,
  type IconName,
  lasting,
  SchemaForm,
  Switch,
  Table,
  type Tone,
  useAction,
  useQuery,
  useStudio,
  Values,
} from "../../kit";
import { schemaOfAll } from "../objects/datatypes";
import { cellText } from "../objects/importing";

const SIGNS: Record<RunReport["status"] | BlockReport["status"], [words: string, IconName, Tone]> = {
  running: ["Running", "spinner", "accent"],
  waiting: ["Waiting for you", "clock", "warning"],
  done: ["Done", "done", "success"],
  reused: ["Reused", "retry", "neutral"],
  not_sent: ["Not sent", "skipped", "neutral"],
  stopped: ["Stopped", "stop", "neutral"],
  failed: ["Failed", "failed", "danger"],
};

const isOpen = (report?: RunReport) => report?.status === "running" || report?.status === "waiting";

function Shown({ label, value }: { label: string; value: unknown }) {
  return (
    <div>
      <p class="hint">{label}</p>
      {typeof value === "string" ? <p class="flow-text">{value}</p> : <Values value={value} />}
    </div>
  );
}

function BlockRow({ block, open }: { block: BlockReport; open: boolean }) {
  const [words, icon, tone] = SIGNS[block.status === "running" && !open ? "stopped" : block.status];
  const skipped = block.status === "reused" || block.status === "not_sent";
  const steps = block.path.split("/");
  const elements = steps.filter((step) => /^\d+$/.test(step)).map((index) => `[${index}]`);
  const summary = (
    <>
      <span class={`flow-sign tone-${tone}`} role="img" aria-label={words}>
        <Icon name={icon} />
      </span>
      <span class="grow clip">
        {block.name} <span class="hint">{elements.join("")}</span>
      </span>
      <span class="hint">{skipped ? words : block.milliseconds == null ? "" : lasting(block.milliseconds)}</span>
    </>
  );
  const details = () => (
    <div class="stack flow-details">
      {block.input != null && <Shown label="Input" value={block.input} />}
      {block.error ? (
        <Failure error={block.error} />
      ) : block.status === "not_sent" ? (
        <p class="hint">This writes, so it was left out and gave nothing. Switch on “Send writes” to run it.</p>
      ) : (
        block.status !== "running" && <Shown label="Output" value={block.output} />
      )}
    </div>
  );
  return (
    <li style={{ paddingLeft: `${Math.min(steps.length - 1, 12) * 8}px` }}>
      <Disclosure summary={summary}>{details}</Disclosure>
    </li>
  );
}

function changeOf({ before, after }: ObjectEdit): string {
  if (!after) return "Deleted";
  const changed = Object.keys(after).filter((name) => cellText(after[name]) !== cellText(before?.[name]));
  const said = (name: string) =>
    `${name}: ${before ? `${cellText(before[name]) || "empty"} → ` : ""}${cellText(after[name]) || "empty"}`;
  return `${before ? "" : "Created with "}${changed.map(said).join("; ")}`;
}

function Report({ report }: { report: RunReport }) {
  const { connection } = useStudio();
  const cards = useInbox(connection).inbox.filter(({ conversation }) => conversation === report.id);
  const [words, icon, tone] = SIGNS[report.status];
  const { edits = [], blocks = [] } = report;
  const top = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (cards.length) top.current?.scrollIntoView({ block: "start" });
  }, [cards.length]);
  return (
    <section ref={top} class="stack roomy" aria-label="This run">
      <div class="row" role="status">
        <Badge tone={tone} icon={icon}>
          {words}
        </Badge>
      </div>
      <Failure error={report.error} />
      <StandaloneCards connection={connection} cards={cards} />
      {report.status === "done" && <Shown label="Output" value={report.output} />}
      {edits.length > 0 && (
        <div class="stack">
          <p class="hint">{counted(edits.length, "edit")}, not applied</p>
          <Table
            label="Edits"
            rows={edits.slice(0, 200)}
            columns={[
              { title: "Object", cell: ({ type, key }) => `${type} ${key}` },
              { title: "Change", cell: changeOf },
            ]}
          />
        </div>
      )}
      <ol class="flow-trace" aria-label="Blocks that ran">
        {blocks.map((block) => (
          <BlockRow key={block.path} block={block} open={isOpen(report)} />
        ))}
      </ol>
    </section>
  );
}

interface PaneProps {
  kind: string;
  editor: Editor<{ name: string }>;
  inputs: Typed[] | undefined;
  /** Given the id of the last run, if there was one. */
  options?: (last?: string) => Partial<RunOptions>;
  children?: ComponentChildren;
}

export function RunPane({ kind, editor, inputs = [], options, children }: PaneProps) {
  const [values, setValues] = useState<Record<string, unknown>>({});
  const [apply, setApply] = useState(false);
  const [send, setSend] = useState(false);
  const [started, setStarted] = useState<RunReport>();
  const [ended, setEnded] = useState<string>();
  const starting = useAction();
  const watched = useQuery(
    () =>
      started &&
      api("GET /runs/{id}", { id: started.id, wait: 0.2 }).then((found) => {
        if (!isOpen(found)) setEnded(found.id);
        return found;
      }),
    [started?.id],
    started && ended !== started.id ? 150 : undefined,
  );
  const report = watched.value?.id === started?.id ? watched.value : started;
  function submit(event: Event) {
    event.preventDefault();
    void starting.run(async () => {
      await editor.flush();
      const input = Object.fromEntries(inputs.flatMap(({ name }) => (name in values ? [[name, values[name]]] : [])));
      const body = { input, draft: true, test: !apply, send_writes: send && !apply, ...options?.(started?.id) };
      setStarted(await api("POST /run/{name}", { name: `${kind}:${editor.draft.name}`, wait: 0, body }));
    });
  }
  return (
    <div class="flow-pane stack roomy">
      <h2>Try it</h2>
      <form class="stack roomy" aria-label="Run the draft" onSubmit={submit}>
        {inputs.length > 0 && <SchemaForm schema={schemaOfAll(inputs)} value={values} onChange={setValues} />}
        {children}
        <Switch
          label="Apply object edits"
          hint="When on, this is a real run, which sends its writes too. When off, the edits are only shown."
          checked={apply}
          onChange={setApply}
        />
        {!apply && (
          <Switch
            label="Send writes"
            hint="When off, commands and plugin calls that write are left out."
            checked={send}
            onChange={setSend}
          />
        )}
        <div class="row">
          <Button type="submit" look="primary" icon={Play} disabled={starting.busy || isOpen(report)}>
            Run
          </Button>
          {report && isOpen(report) && (
            <Button icon="stop" onClick={() => attempt(() => api("POST /runs/{id}/stop", { id: report.id }))}>
              Stop
            </Button>
          )}
        </div>
        <Failure error={starting.error ?? watched.error} />
      </form>
      {report ? <Report report={report} /> : <p class="hint">Run the draft to see each input, output and time here.</p>}
    </div>
  );
}
