/** Running a draft, and watching it. */

import { Play } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { webStorage } from "../../../core/identity";
import { fromJson, toJson } from "../../../core/numbers";
import type { RunOptions, Typed } from "../../api-types";
import {
  ApiError,
  api,
  attempt,
  Button,
  type Editor,
  Failure,
  HUB,
  href,
  SchemaForm,
  Switch,
  useAction,
  useQuery,
} from "../../kit";
import { schemaOfAll } from "../objects/datatypes";
import { isOpen, Report } from "./report";

const { tab } = webStorage(HUB);

/** What the pane shows again when the author comes back to it, or reloads. */
interface Kept {
  values: Record<string, unknown>;
  last?: string;
  /** The last run that was not a test. Only its outputs may stand in for the steps that a real run skips. */
  lastReal?: string;
}

function useKept(key: string): [Kept, (patch: Partial<Kept>) => void] {
  const [kept, show] = useState(() => fromJson(tab.get(key) ?? '{"values":{}}', String) as Kept);
  const keep = (patch: Partial<Kept>) =>
    show((before) => {
      const next = { ...before, ...patch };
      tab.set(key, toJson(next));
      return next;
    });
  return [kept, keep];
}

interface PaneProps {
  kind: string;
  editor: Editor<{ name: string }>;
  inputs: Typed[] | undefined;
  /** Given the id of the last run whose outputs this one may reuse. */
  options?: (last?: string) => Partial<RunOptions>;
  children?: ComponentChildren;
}

function Pane({ kind, editor, inputs = [], options, children }: PaneProps) {
  const flow = `${kind}:${editor.draft.name}`;
  const [{ values, last, lastReal }, keep] = useKept(`run ${flow}`);
  const [apply, setApply] = useState(false);
  const [send, setSend] = useState(false);
  const [ended, setEnded] = useState<string>();
  const starting = useAction();
  async function watch(id: string) {
    try {
      const found = await api("GET /runs/{id}", { id, wait: 0.2 });
      if (!isOpen(found)) setEnded(id);
      return found;
    } catch (error) {
      if (!(error instanceof ApiError && error.code === "not_found")) throw error;
      keep({ last: undefined, lastReal: undefined }); // It has expired, and so has any before it.
    }
  }
  const watched = useQuery(() => (last ? watch(last) : undefined), [last], last && ended !== last ? 150 : undefined);
  const report = watched.value?.id === last ? watched.value : undefined;
  function submit(event: Event) {
    event.preventDefault();
    void starting.run(async () => {
      await editor.flush();
      const input = Object.fromEntries(inputs.flatMap(({ name }) => (name in values ? [[name, values[name]]] : [])));
      const more = options?.(apply ? (lastReal ?? last) : last);
      const body = { input, draft: true, test: !apply, send_writes: send && !apply, ...more };
      const { id } = await api("POST /run/{name}", { name: flow, wait: 0, body });
      keep({ last: id, ...(apply && { lastReal: id }) });
    });
  }
  return (
    <div class="flow-pane stack roomy">
      <div class="row">
        <h2 class="grow">Try it</h2>
        <a href={href("runs", flow)}>Past runs</a>
      </div>
      <form class="stack roomy" aria-label="Run the draft" onSubmit={submit}>
        {inputs.length > 0 && (
          <SchemaForm schema={schemaOfAll(inputs)} value={values} onChange={(values) => keep({ values })} />
        )}
        {children}
        <Switch
          label="Apply object edits"
          hint="When on, this is a real run, which sends its writes too. When off, the edits are only shown."
          checked={apply}
          onChange={setApply}
        />
        {!apply && kind !== "action" && (
          <Switch
            label="Send writes"
            hint="When off, commands and plugin calls that write are left out."
            checked={send}
            onChange={setSend}
          />
        )}
        <div class="row">
          <Button type="submit" look="primary" icon={Play} disabled={starting.busy || (!!last && ended !== last)}>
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

export const RunPane = (props: PaneProps) => <Pane key={`${props.kind}:${props.editor.draft.name}`} {...props} />;
