/** What a run has done: each block's input, output and time. */

import { useLayoutEffect, useRef } from "preact/hooks";
import { StandaloneCards, useInbox } from "../../../ui/started-chat";
import type { BlockReport, ObjectEdit, RunReport } from "../../api-types";
import {
  Badge,
  counted,
  Disclosure,
  Failure,
  Icon,
  type IconName,
  lasting,
  Table,
  type Tone,
  useStudio,
  Values,
} from "../../kit";
import { cellText } from "../objects/cells";

export const SIGNS: Record<RunReport["status"] | BlockReport["status"], [words: string, IconName, Tone]> = {
  running: ["Running", "spinner", "accent"],
  waiting: ["Waiting", "clock", "warning"],
  done: ["Done", "done", "success"],
  reused: ["Reused", "retry", "neutral"],
  not_sent: ["Not sent", "skipped", "neutral"],
  stopped: ["Stopped", "stop", "neutral"],
  failed: ["Failed", "failed", "danger"],
};

export const isOpen = (report?: RunReport) => report?.status === "running" || report?.status === "waiting";

export function Shown({ label, value }: { label: string; value: unknown }) {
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

export function RunBadge({ status }: { status: RunReport["status"] }) {
  const [words, icon, tone] = SIGNS[status];
  return (
    <Badge tone={tone} icon={icon}>
      {words}
    </Badge>
  );
}

export function Report({ report }: { report: RunReport }) {
  const { connection } = useStudio();
  const cards = useInbox(connection).inbox.filter(({ conversation }) => conversation === report.id);
  const { edits = [], blocks = [] } = report;
  const top = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (cards.length) top.current?.scrollIntoView({ block: "start" });
  }, [cards.length]);
  return (
    <section ref={top} class="stack roomy" aria-label="This run">
      <div class="row" role="status">
        <RunBadge status={report.status} />
      </div>
      <Failure error={report.error} />
      <StandaloneCards connection={connection} cards={cards} />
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
      {report.status === "done" && <Shown label="Output" value={report.output} />}
      <ol class="flow-trace" aria-label="Blocks that ran">
        {blocks.map((block) => (
          <BlockRow key={block.path} block={block} open={isOpen(report)} />
        ))}
      </ol>
    </section>
  );
}
