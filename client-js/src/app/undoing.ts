/** Takes a call back, unless that would overwrite something done since. It is fetched at the first Undo. */

import { same, serialise } from "../core/json";
import type { Invoke, Touched, UndoTerms } from "../protocol";
import type { Registry } from "./registry";
import type { Undos, Write } from "./undos";

const find = ({ writes }: Undos, call: string) => writes.find((write) => write.call === call);

/** The result to give if the undo of `call` must not start. `bytes` is the most that a result may hold. */
export function refusal({ open, undos }: Registry, call: string, invoke: Invoke, bytes: number) {
  const status = "not_run" as const;
  if (!open || !find(undos, call)?.steps.length) return { status, message: "The page can no longer undo this call." };
  const touched = obstacle(undos, call, invoke.call, invoke.arguments);
  return touched && { status, message: "Something has changed since.", value: serialise(touched, bytes / 2).value };
}

/** What stands in the way of undoing this call and those that go with it, unless the person has accepted just that. */
function obstacle(
  undos: Undos,
  call: string,
  id: string,
  { together = [], overwrite }: Partial<UndoTerms>,
): Touched | undefined {
  const isOurs = (write: Write) => write.call === call || together.includes(write.call);
  const first = find(undos, call) as Write;
  if (overwrite && first.accepted === overwrite) return undefined;
  const ours = undos.writes.filter((write) => isOurs(write) && write.steps.length);
  const later = new Set<string>();
  const notes = new Set<string>();
  const state: Touched["state"] = {};
  for (const write of ours) {
    const touching = laterTouching(undos, write);
    for (const other of touching) if (!isOurs(other)) later.add(other.call);
    // Until those have been undone, what it depends on is not expected to be as it left it.
    if (touching.some((other) => ours.includes(other))) continue;
    const { values, said } = undos.look(write);
    for (const note of said) notes.add(note);
    for (const key in values) if (!same(values[key], write.left[key])) state[key] = [write.left[key], values[key]];
  }
  const found = { id, later: [...later], notes: [...notes], state };
  if (same({ ...found, id: overwrite }, first.told)) {
    for (const write of ours) write.accepted = overwrite;
  } else if (later.size || notes.size || Object.keys(state).length) {
    first.told = found;
    return found;
  }
}

/** `settled` waits for the app to show a change. */
export async function undo(undos: Undos, call: string, settled: () => Promise<unknown>): Promise<void> {
  const write = find(undos, call) as Write;
  const touching = laterTouching(undos, write);
  const later = undos.writes.slice(undos.writes.indexOf(write) + 1);
  const touchedOf = undos.watch(later);
  try {
    for (const { takeBack } of write.steps.splice(0).reverse()) await takeBack();
    undos.writes = undos.writes.filter((other) => other !== write);
  } finally {
    await settled();
    // Undoing one of these could bring back what has just been undone.
    const touched = touchedOf();
    undos.withdraw(later.filter((other) => touching.includes(other) || touched.get(other)));
  }
}

/** The later writes that touched what this one's undo depends on, or may have. */
function laterTouching(undos: Undos, write: Write): Write[] {
  return undos.writes
    .slice(undos.writes.indexOf(write) + 1)
    .filter((other) => write.vague || other.vague || other.touched.get(write) !== false);
}
