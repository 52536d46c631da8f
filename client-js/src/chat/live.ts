/** What the hub does not store: replies and calls being written, and what a run waits for. */

import type { Delta, Event, Progress, Streaming } from "../protocol";
import { callsOf, type Log, lastSection, put } from "./log";

/**
 * A call whose arguments the model is still writing. It keeps its `id` if it is then made.
 *
 * @example
 * const soFar = (call: StreamingCall) => `${call.title}: ${JSON.stringify(call.arguments)}`;
 */
export interface StreamingCall extends Required<Omit<Streaming, "type" | "conversation">> {
  status: "streaming";
}

export interface Live {
  streaming: StreamingCall[];
  drafts: Pick<Delta, "run" | "message" | "text" | "reasoning">[];
  progress?: Progress;
}

export const NOTHING_LIVE: Live = { drafts: [], streaming: [] };

/** Adds streamed text. A delta can arrive after its finished message or the end of its run, and is then ignored. */
export function withDelta(live: Live, log: Log, { run, message, text, reset, reasoning }: Delta): Live {
  const last = lastSection(log);
  if (last?.run === run && (last.ended || last.entries.some(({ id }) => id === message))) return live;
  const before = live.drafts.find((draft) => draft.message === message);
  const draft = { run, message, reasoning, text: reset || !before ? text : before.text + text };
  return {
    streaming: live.streaming,
    drafts: before ? live.drafts.map((old) => (old === before ? draft : old)) : [...live.drafts, draft],
    progress: live.progress?.run === run ? undefined : live.progress,
  };
}

/** Like a delta, the frame can arrive after the call itself or the end of its run. With no arguments it withdraws the call. */
export function withStreaming(live: Live, log: Log, { type: _, conversation: __, ...frame }: Streaming): Live {
  const last = lastSection(log);
  const late = last?.run === frame.run && (last.ended || callsOf(last).some(({ id }) => id === frame.id));
  if (late || !frame.arguments) return { ...live, streaming: live.streaming.filter(({ id }) => id !== frame.id) };
  return { ...live, streaming: put(live.streaming, { ...frame, arguments: frame.arguments, status: "streaming" }) };
}

export function afterEvent(live: Live, event: Event): Live {
  if (!live.drafts.length && !live.streaming.length && !live.progress) return live;
  const run = event.type === "call" ? event.call.run : "run" in event ? event.run : undefined;
  return {
    streaming: live.streaming.filter((call) =>
      event.type === "call" ? call.id !== event.call.id : event.type !== "run_ended" || call.run !== run,
    ),
    drafts: live.drafts.filter((draft) =>
      "id" in event ? draft.message !== event.id : event.type !== "run_ended" || draft.run !== run,
    ),
    progress: live.progress?.run === run ? undefined : live.progress,
  };
}
