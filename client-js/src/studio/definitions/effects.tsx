/** Showing what a change will do to stored data, such as a type's objects, and to other definitions, before it is made. */

import { Notice } from "../../ui/controls";
import { ApiError } from "../api";
import type { Effect } from "../api-types";
import { Cancelled, confirm } from "../parts/dialog";

function Effects({ effects }: { effects: Effect[] }) {
  const several = new Set(effects.map(({ kind, name }) => `${kind}/${name}`)).size > 1;
  return (
    <>
      {effects.map(({ name, message, needs_confirmation, breaks }) => (
        <Notice key={name + message} tone={needs_confirmation || breaks ? "warning" : undefined}>
          {several && <span class="strong">{name}: </span>}
          {message}
        </Notice>
      ))}
    </>
  );
}

/**
 * Makes a change, whose request passes on `confirm`. If it would touch anything else, the author is first shown how, and
 * may cancel. `action` is the word on the button: "Publish". `seen` stands for effects that have been shown already.
 */
export async function confirmingEffects<T>(
  action: string,
  change: (confirm: string) => Promise<T>,
  seen = "nothing",
): Promise<T> {
  for (;;) {
    try {
      return await change(seen);
    } catch (error) {
      if (!(error instanceof ApiError) || error.code !== "unconfirmed") throw error;
      const { effects, confirm: shown } = error.body as { effects: Effect[]; confirm: string };
      const harmless = !effects.some((each) => each.needs_confirmation || each.breaks);
      const question = {
        title: effects.some((each) => each.needs_confirmation)
          ? "This affects stored data"
          : "This changes other things too",
        text: <Effects effects={effects} />,
        action,
        harmless,
      };
      if (!(await confirm(question))) throw new Cancelled();
      seen = shown;
    }
  }
}
