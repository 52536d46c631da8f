/** What imported definitions need and this hub lacks. An admin can add it on the spot. */

import { useState } from "preact/hooks";
import type { Imported, Lack } from "../../api-types";
import { api, attempt, Button, Notice, SecretDialog, useStudio } from "../../kit";
import { ProviderDialog } from "../settings/provider-dialog";

const OFFERS: Record<string, string> = { secret: "Add secret", provider: "Add provider", origin: "Allow site" };
const NAMED = 4;

export function Lacks({ rows, onAdded }: { rows: Imported[]; onAdded: () => void }) {
  const isAdmin = useStudio().session.scopes.includes("admin");
  const [adding, setAdding] = useState<Lack>();
  const all = rows.flatMap((row) => (row.lacks ?? []).map((lack) => ({ ...lack, user: row.name })));
  if (!all.length) return null;
  const alike = Map.groupBy(all, ({ message }) => message);
  const add = (lack: Lack) =>
    lack.kind === "origin"
      ? attempt(() => api("POST /origins", { body: { origin: lack.name ?? "" } }).then(onAdded))
      : setAdding(lack);
  const dialog = { name: adding?.name ?? undefined, onSaved: onAdded, onClose: () => setAdding(undefined) };
  return (
    <section class="stack" aria-label="What this hub lacks">
      <h3>What this hub lacks</h3>
      {[...alike].map(([message, lacks]) => {
        const [lack, users] = [lacks[0] as Lack, [...new Set(lacks.map(({ user }) => user))]];
        const offer = isAdmin && OFFERS[lack.kind ?? ""];
        const action = offer && (
          <Button small aria-label={`${offer} ${lack.name}`} onClick={() => add(lack)}>
            {offer}
          </Button>
        );
        return (
          <Notice key={message} tone={lacks.some(({ breaks }) => breaks) ? "warning" : undefined} action={action}>
            <p>{message}</p>
            <p class="hint">
              For {users.slice(0, NAMED).join(", ")}
              {users.length > NAMED && ` and ${users.length - NAMED} more`}
            </p>
          </Notice>
        );
      })}
      {all.some(({ breaks }) => breaks) && (
        <p class="hint">You can import now. What lacks something is marked Broken until that is added.</p>
      )}
      {adding?.kind === "secret" && <SecretDialog {...dialog} />}
      {adding?.kind === "provider" && <ProviderDialog {...dialog} taken={[]} />}
    </section>
  );
}
