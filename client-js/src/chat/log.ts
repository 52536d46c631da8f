/** A conversation as a pure reduction of its event log. */

import type {
  BranchChanged,
  Call,
  Event,
  Member,
  MessageAdded,
  Rated,
  ReasoningAdded,
  RunEnded,
  TakeoverChanged,
} from "../protocol";

export type Entry = MessageAdded | ReasoningAdded | { type: "batch"; id: string; calls: Call[] };

/**
 * What one run said and did. A message that belongs to no run is a section by itself.
 *
 * @example
 * const lastTurn: Section | undefined = chat.state.pages.at(-1)?.at(-1);
 */
export interface Section {
  run?: string;
  kind?: string;
  entries: Entry[];
  ended?: RunEnded;
  /** Once a turn has been edited or regenerated: the runs of all its versions, oldest first. `run` is one of them. */
  versions?: string[];
  /** It is not on the present branch, and so not in a chat's `state`. */
  hidden?: boolean;
  suggestions?: string[];
  /** What the person thinks of it. */
  rated?: Rated;
  /** The model has been given a summary in place of this section and those before it. */
  summarized?: boolean;
}

export interface Log {
  seq: number;
  /** Sections, in pages: an event copies one page, and a view draws only that page again. */
  pages: Section[][];
  /** The position of the section of each run that has not ended. */
  running: ReadonlyMap<string, number>;
  members: Member[];
  variables: Record<string, unknown>;
  state?: string;
  takeover?: TakeoverChanged;
}

export const EMPTY_LOG: Log = { seq: 0, pages: [], running: new Map(), members: [], variables: {} };

const PAGE = 20;

function countOf({ pages }: Log): number {
  return pages.length && (pages.length - 1) * PAGE + (pages.at(-1)?.length ?? 0);
}

function sectionAt(log: Log, position: number): Section | undefined {
  return log.pages[Math.floor(position / PAGE)]?.[position % PAGE];
}

export function lastSection(log: Log): Section | undefined {
  return log.pages.at(-1)?.at(-1);
}

/**
 * All the calls of a section, in order.
 *
 * @example
 * const undoable = chat.canUndo(callsOf(section));
 */
export function callsOf(section: Section | undefined): Call[] {
  return section?.entries.flatMap((entry) => (entry.type === "batch" ? entry.calls : [])) ?? [];
}

export function runningSections(log: Log): Section[] {
  return [...log.running.values()].flatMap((position) => sectionAt(log, position) ?? []);
}

/** The calls that wait for a person. */
export function waitingCalls(log: Log): Call[] {
  return runningSections(log)
    .flatMap(callsOf)
    .filter((call) => call.status === "waiting");
}

/** Where a run's section is, looking at most `depth` sections back, or else where a new section goes. */
function positionOf(log: Log, run: string | null | undefined, depth: number): number {
  const count = countOf(log);
  if (!run) return count;
  const known = log.running.get(run);
  if (known !== undefined) return known;
  for (let position = count - 1; position >= Math.max(count - depth, 0); position--) {
    if (sectionAt(log, position)?.run === run) return position;
  }
  return count;
}

function change(
  log: Log,
  position: number,
  run: string | null | undefined,
  edit: (section: Section) => Partial<Section>,
): Log {
  const section = sectionAt(log, position) ?? { run: run ?? undefined, entries: [] };
  const pages = [...log.pages];
  const index = Math.floor(position / PAGE);
  const page = [...(pages[index] ?? [])];
  page[position % PAGE] = { ...section, ...edit(section) };
  pages[index] = page;
  return { ...log, pages };
}

/** The list with `item` in place of the one with the same id, or else at the end. */
export function put<Item extends { id: string }>(items: Item[], item: Item): Item[] {
  return items.some(({ id }) => id === item.id)
    ? items.map((old) => (old.id === item.id ? item : old))
    : [...items, item];
}

function branched(log: Log, { hidden, shown = [], versions = [] }: BranchChanged): Log {
  const changes = new Map<string | undefined, Partial<Section>>();
  for (const run of hidden) changes.set(run, { hidden: true });
  for (const run of shown) changes.set(run, { hidden: false });
  for (const run of versions) changes.set(run, { ...changes.get(run), versions });
  const isChanged = ({ run }: Section) => changes.has(run);
  const changed = (section: Section) => (isChanged(section) ? { ...section, ...changes.get(section.run) } : section);
  const next = { ...log, pages: log.pages.map((page) => (page.some(isChanged) ? page.map(changed) : page)) };
  return versions.length ? change(next, countOf(next), versions.at(-1), () => ({ versions })) : next;
}

/** Suggestions are the output of a run with this before their turn's id. A chat is not busy while they are written. */
const SUGGESTIONS = "suggestions:";

export const isSuggesting = (event: object): boolean => "run" in event && `${event.run}`.startsWith(SUGGESTIONS);

export function apply(log: Log, event: Event): Log {
  if (isSuggesting(event)) {
    if (event.type !== "run_ended") return log;
    const run = event.run.slice(SUGGESTIONS.length);
    return change(log, positionOf(log, run, Infinity), run, () => ({ suggestions: event.output as string[] }));
  }
  switch (event.type) {
    case "branch":
      return branched(log, event);
    case "reasoning":
    case "message":
      return change(log, positionOf(log, event.run, 1), event.run, ({ entries }) => ({ entries: put(entries, event) }));
    case "run_started": {
      const position = positionOf(log, event.run, 1);
      const running = new Map(log.running).set(event.run, position);
      return { ...change(log, position, event.run, () => ({ kind: event.kind, ended: undefined })), running };
    }
    case "run_ended": {
      const running = new Map(log.running);
      running.delete(event.run);
      return { ...change(log, positionOf(log, event.run, Infinity), event.run, () => ({ ended: event })), running };
    }
    case "call": {
      // An undo changes calls of a run that ended long ago.
      const { call } = event;
      return change(log, positionOf(log, call.run, Infinity), call.run, ({ entries }) => {
        const id = `batch ${call.batch}`;
        const batch = entries.find((entry) => entry.id === id);
        return {
          entries: put(entries, { type: "batch", id, calls: put(batch?.type === "batch" ? batch.calls : [], call) }),
        };
      });
    }
    case "rated":
      return change(log, positionOf(log, event.run, Infinity), event.run, () => ({ rated: event }));
    case "summarized":
      return change(log, positionOf(log, event.through, Infinity), event.through, () => ({ summarized: true }));
    case "group":
      return { ...log, members: event.members };
    case "takeover":
      return { ...log, takeover: event.status === "bot" ? undefined : event };
    case "variables":
      return { ...log, variables: { ...log.variables, ...event.values } };
    case "state":
      return { ...log, state: event.state };
    default:
      // A newer hub may log kinds that this page has not heard of.
      return log;
  }
}

/** The log after a frame: the same one if the frame is a repeat, and undefined if events are missing. */
export function advance(log: Log, frame: { after: number; seq: number; events: Event[] }): Log | undefined {
  if (frame.seq <= log.seq) return log;
  if (frame.after !== log.seq && frame.after !== 0) return undefined;
  return { ...frame.events.reduce(apply, frame.after === 0 ? EMPTY_LOG : log), seq: frame.seq };
}
