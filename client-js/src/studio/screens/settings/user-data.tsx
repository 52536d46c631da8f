/** Exporting or erasing all that the hub holds of a user or a tenant. */

import { Download } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Erased } from "../../api-types";
import { api, Button, Dialog, download, Failure, Notice, Section, useAction, useWhom } from "../../kit";

function Result({ done: { erased, stays } }: { done: Erased }) {
  const counts = Object.entries(erased).map(([kind, count]) => `${kind.replaceAll("_", " ")}: ${count}`);
  if (!counts.length)
    return <Notice tone="warning">The hub holds nothing of them. Check the spelling and the tenant.</Notice>;
  return (
    <>
      <Notice tone="success">The data is erased ({counts.join(", ")}).</Notice>
      <h3>What stays</h3>
      <ul class="hint">
        {stays.map((each) => (
          <li key={each}>{each}</li>
        ))}
      </ul>
    </>
  );
}

export function UserData() {
  const [done, setDone] = useState<Erased>();
  const [asking, setAsking] = useState(false);
  const { whom, fields, words } = useWhom(() => setDone(undefined));
  const { run, busy, error } = useAction();
  const save = () => whom && run(() => download("POST /user-data/export", { body: whom }, "user-data.zip"));
  return (
    <Section title="User data" hint="Export or erase all that the hub holds of one user, or of a tenant.">
      <div class="stack narrow">
        {fields}
        <div class="row">
          <Button icon={Download} disabled={!whom || busy} onClick={save}>
            {busy ? "Exporting…" : "Export"}
          </Button>
          <Button icon="trash" disabled={!whom || busy} onClick={() => setAsking(true)}>
            Erase
          </Button>
        </div>
        <Failure error={error} />
        {done && <Result done={done} />}
      </div>
      {asking && whom && (
        <Dialog
          title={`Erase ${words}?`}
          submit="Erase for good"
          danger
          onSubmit={() => api("POST /user-data/erase", { body: whom }).then(setDone)}
          onClose={() => setAsking(false)}
        >
          <p>
            Their conversations, files, memories, macros and feedback are deleted, and their name is taken out of
            Activity. This cannot be undone.
          </p>
        </Dialog>
      )}
    </Section>
  );
}
