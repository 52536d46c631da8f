/** Showing what a change will do to stored data, such as a type's objects, before it is made. */

import { Notice } from "../../ui/controls";
import { ApiError } from "../api";
import type { Effect } from "../api-types";
import { Cancelled, confirm } from "../parts/dialog";

function Effects({ effects }: { effects: Effect[] }) {
  const several = new Set(effects.map(({ kind, name }) => `${kind}/${name}`)).size > 1;
  return (
    <>
      {effects.map(({ name, message, needs_confirmation }) => (
        <Notice key={name + message} tone={needs_confirmation ? "warning" : undefined}>
          {several && <span class="strong">{name}: </span>}
          {message}
        </Notice>
      ))}
    </>
  );
}

/**
 * Makes a change, whose request passes on `confirm`. If it would touch stored data, the author is first shown how, and
 * may cancel. `action` is the word on the button: "Publish".
 */
export async function confirmingEffects<T>(action: string, change: (confirm: string) => Promise<T>): Promise<T> {
  for (let seen = "nothing"; ; ) {
    try {
      return await change(seen);
    } catch (error) {
      if (!(error instanceof ApiError) || error.code !== "unconfirmed") throw error;
      const { effects, confirm: shown } = error.body as { effects: Effect[]; confirm: string };
      const harmless = !effects.some((each) => each.needs_confirmation);
      const question = { title: "This changes stored data", text: <Effects effects={effects} />, action, harmless };
      if (!(await confirm(question))) throw new Cancelled();
      seen = shown;
    }
  }
}
