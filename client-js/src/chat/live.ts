/** What the hub does not store: replies being written, and what a run waits for. */

import type { Delta, Event, Progress } from "../protocol";
import { type Log, lastSection } from "./log";

export interface Live {
  drafts: Pick<Delta, "run" | "message" | "text">[];
  progress?: Progress;
}

export const NOTHING_LIVE: Live = { drafts: [] };

/** Adds streamed text. A delta can arrive after its finished message or the end of its run, and is then ignored. */
export function withDelta(live: Live, log: Log, { run, message, text, reset }: Delta): Live {
  const last = lastSection(log);
  if (last?.run === run && (last.ended || last.entries.some(({ id }) => id === message))) return live;
  const before = live.drafts.find((draft) => draft.message === message);
  const draft = { run, message, text: reset || !before ? text : before.text + text };
  return {
    drafts: before ? live.drafts.map((old) => (old === before ? draft : old)) : [...live.drafts, draft],
    progress: live.progress?.run === run ? undefined : live.progress,
  };
}

export function afterEvent(live: Live, event: Event): Live {
  if (!live.drafts.length && !live.progress) return live;
  const run = event.type === "call" ? event.call.run : "run" in event ? event.run : undefined;
  return {
    drafts: live.drafts.filter((draft) =>
      event.type === "message" ? draft.message !== event.id : event.type !== "run_ended" || draft.run !== run,
    ),
    progress: live.progress?.run === run ? undefined : live.progress,
  };
}
