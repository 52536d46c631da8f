/** Tries a model as `tabwire check` does, and lists what works. */

import { useState } from "preact/hooks";
import type { Finding, ModelReport } from "../../api-types";
import { api, Badge, Button, Failure, lasting, Notice, Section, Table, TextField, useAction } from "../../kit";

function Verdict({ status, needed }: Finding) {
  if (status === "works") return <Badge tone="success">Works</Badge>;
  if (status === "skipped") return <Badge>Not tried</Badge>;
  return needed ? <Badge tone="danger">Fails</Badge> : <Badge tone="warning">Missing</Badge>;
}

function Report({ model, ready, findings, context }: ModelReport) {
  return (
    <div class="part">
      <Notice tone={ready ? "success" : "warning"} icon={ready ? "done" : undefined}>
        {model} is {ready ? "ready" : "not ready"} for a chat. {context}
      </Notice>
      <Table
        label="Results"
        rows={findings}
        idOf={({ title }) => title}
        columns={[
          {
            title: "Check",
            cell: ({ title, detail }) => (
              <>
                <span class="strong">{title}</span>
                {detail && <p class="hint">{detail}</p>}
              </>
            ),
          },
          { title: "Result", cell: (finding) => <Verdict {...finding} /> },
          {
            title: "Time",
            cell: ({ status, milliseconds = 0 }) =>
              status === "works" && lasting(milliseconds).replaceAll(" ", "\u00a0"),
          },
        ]}
      />
    </div>
  );
}

export function ConnectionTest({ models }: { models: string[] }) {
  const [typed, setTyped] = useState<string>();
  const [report, setReport] = useState<ModelReport>();
  const { run, busy, error } = useAction();
  const model = (typed ?? models[0] ?? "").trim();
  function test(event: Event) {
    event.preventDefault();
    setReport(undefined);
    void run(async () => setReport(await api("POST /models/test", { body: { model } })));
  }
  return (
    <Section
      title="Connection test"
      hint={`It sends up to seven short requests. Bots that name no model use ${models[0]}.`}
    >
      <form class="with-button" onSubmit={test}>
        <TextField mono required label="Model" suggestions={models} value={model} onChange={setTyped} />
        <Button type="submit" icon={busy ? "spinner" : undefined} disabled={busy}>
          Test connection
        </Button>
      </form>
      <Failure error={error} />
      <div role="status">{report && <Report {...report} />}</div>
    </Section>
  );
}
