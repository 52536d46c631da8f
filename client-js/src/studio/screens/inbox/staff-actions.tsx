/** The tools that staff run in someone's conversation. */

import { useRef, useState } from "preact/hooks";
import { randomId } from "../../../core/identity";
import { toJson } from "../../../core/numbers";
import type { StateAction } from "../../api-types";
import { api, attempt, Button, Dialog, SchemaForm } from "../../kit";

export function StaffAction({ conversation, action }: { conversation: string; action: StateAction }) {
  const [given, setGiven] = useState<Record<string, unknown>>();
  const [busy, setBusy] = useState(false);
  // A request keeps its id until the hub has answered, so sending it again cannot run the action twice.
  const unanswered = useRef<{ id: string; about: string } | null>(null);
  async function run(values = {}) {
    const about = toJson([conversation, values]);
    if (unanswered.current?.about !== about) unanswered.current = { id: randomId(), about };
    setBusy(true);
    const { call } = await api("POST /conversations/{conversation}/actions/{alias}", {
      conversation,
      alias: action.alias,
      wait: 1,
      body: { arguments: values, id: unanswered.current.id },
    }).finally(() => setBusy(false));
    unanswered.current = null;
    if (call.status !== "ok" && call.message) throw new Error(call.message);
  }
  const asks = Object.keys(action.input.properties ?? {}).length > 0;
  function press(event: MouseEvent) {
    // The hub may have answered the first click of a double click before the second arrives.
    if (event.detail > 1 || busy) return;
    if (asks) setGiven({});
    else attempt(() => run());
  }
  return (
    <>
      <Button small icon="bolt" aria-busy={busy} onClick={press}>
        {action.title}
      </Button>
      {given && (
        <Dialog title={action.title} submit="Run" onSubmit={() => run(given)} onClose={() => setGiven(undefined)}>
          <SchemaForm schema={action.input} value={given} onChange={setGiven} />
        </Dialog>
      )}
    </>
  );
}
