/** A suite's cases, and how each came out when it was last run. */

import { FlaskConical, Play } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { toJson } from "../../../core/numbers";
import type { Bot, Case, CaseResult, Expected, Suite } from "../../api-types";
import {
  api,
  attempt,
  Badge,
  Button,
  Code,
  DefinitionPicker,
  Disclosure,
  type Editor,
  Empty,
  Failure,
  IconButton,
  Identity,
  removed,
  replaced,
  Section,
  Snippet,
  Switch,
  useQuery,
} from "../../kit";
import { CaseDialog, lastSaid } from "./case-dialog";

const BLANK: Case = { messages: [{ role: "user" }], expectedCall: null };
const BADGES = {
  running: <Badge icon="spinner">Running</Badge>,
  passed: <Badge tone="success">Passed</Badge>,
  failed: <Badge tone="danger">Failed</Badge>,
  error: <Badge tone="warning">Error</Badge>,
};

const titleOf = (each: Case) => each.name || each.messages[lastSaid(each)]?.content || "";
const namesIn = (calls: Expected[] | null | undefined): string[] =>
  (calls ?? []).flatMap((call) => call.functionName ?? namesIn(call.ordered ?? call.unordered));

function Happened({ reason, calls = [], reply }: CaseResult) {
  const lines = [...calls.map((call) => `${call.name}(${toJson(call.arguments)})`), reply].filter(Boolean);
  return (
    <>
      {reason && <p class="field-error">{reason}</p>}
      {lines.length > 0 && (
        <Disclosure class="hint" summary="What the model did">
          {() => <Code text={lines.join("\n")} />}
        </Disclosure>
      )}
    </>
  );
}

function useToolNames(name: string | null | undefined): string[] {
  const { value } = useQuery(
    () => (name ? api("GET /definitions/{kind}/{name}", { kind: "bot", name }) : undefined),
    [name],
  );
  return ((value?.draft as Bot | undefined)?.bindings ?? []).map(
    ({ alias, tool }) => alias ?? tool.replace(/.*[:/]/, ""),
  );
}

export function Cases(editor: Editor<Suite>) {
  const { draft: suite, set, fault, flush } = editor;
  const cases = suite.cases ?? [];
  const tools = useToolNames(suite.bot);
  const [onDraft, setOnDraft] = useState(true);
  const [editing, setEditing] = useState<number>();
  const [results, setResults] = useState(new Map<Case, CaseResult>());
  const [running, setRunning] = useState<Case>();
  const stopped = useRef(false);
  function stop() {
    stopped.current = true;
  }
  useLayoutEffect(() => stop, []);
  useLayoutEffect(() => setResults(new Map()), [suite.bot, onDraft]);

  async function run(chosen: Case[]) {
    stopped.current = false;
    setResults((known) => new Map([...known].filter(([each]) => !chosen.includes(each))));
    await attempt(async () => {
      for (const each of chosen) {
        if (stopped.current) break;
        setRunning(each);
        await flush();
        const given = { name: suite.name, number: cases.indexOf(each), draft: onDraft };
        const result = await api("POST /suites/{name}/cases/{number}/run", given);
        setResults((known) => new Map(known).set(each, result));
      }
    });
    setRunning(undefined);
  }

  function row(each: Case, at: number) {
    const [title, result, busy] = [titleOf(each), results.get(each), !!running];
    return (
      <li key={at} class="tests-case">
        <div class="grow">
          <p class="strong clip">{title}</p>
          <p class="hint clip">Expects {namesIn(each.expectedCall).join(", ") || "no call"}</p>
          {result && <Happened {...result} />}
        </div>
        {running === each ? BADGES.running : result && BADGES[result.status]}
        <IconButton icon={Play} label={`Run ${title}`} disabled={busy} onClick={() => run([each])} />
        <IconButton icon="pencil" label={`Edit ${title}`} disabled={busy} onClick={() => setEditing(at)} />
        <IconButton
          icon="trash"
          label={`Remove ${title}`}
          disabled={busy}
          onClick={() => set({ cases: removed(cases, at) })}
        />
      </li>
    );
  }

  const judged = cases.flatMap((each) => results.get(each) ?? []);
  const score = `${judged.filter(({ status }) => status === "passed").length} of ${judged.length} passed.`;
  const actions = (
    <>
      <Button icon="plus" disabled={!!running} onClick={() => setEditing(cases.length)}>
        Add case
      </Button>
      <Button icon={running ? "stop" : Play} disabled={!cases.length} onClick={running ? stop : () => run(cases)}>
        {running ? "Stop" : "Run all"}
      </Button>
    </>
  );
  return (
    <>
      <Section
        title="Cases"
        hint={<span role="status">{judged.length ? score : "The model is asked, but no tool is run."}</span>}
        actions={actions}
      >
        <Failure error={fault("cases")} />
        {cases.length ? (
          <ul class="rows">{cases.map(row)}</ul>
        ) : (
          <Empty icon={FlaskConical} title="No cases yet">
            Chat with the bot in its test pane and press “Save as test”, or add a case here.
          </Empty>
        )}
      </Section>
      <Section title="Under test">
        <DefinitionPicker kind="bot" label="Bot" value={suite.bot} onChange={(bot) => set({ bot })} />
        <Switch
          label="Test its draft"
          hint="Otherwise, its published version."
          checked={onDraft}
          onChange={setOnDraft}
        />
        <Snippet label="Command" text={`tabwire test ${suite.name}${onDraft ? " --draft" : ""}`} />
      </Section>
      <Identity {...editor} />
      {editing !== undefined && (
        <CaseDialog
          value={cases[editing] ?? BLANK}
          tools={tools}
          onSave={(each) => set({ cases: editing < cases.length ? replaced(cases, editing, each) : [...cases, each] })}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  );
}
