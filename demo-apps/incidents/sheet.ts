/** The table's data, filter and order, with the ways to change them that the person and the commands share. */
import { useEffect, useMemo, useRef, useState } from "react";
import { useSharedState } from "tabwire/react";
import { sessionSlot } from "../shared/session";
import { count, fold } from "../shared/wording";

export const SEVERITIES = ["low", "medium", "high", "critical"] as const;
export const STATUSES = ["open", "assigned", "resolved"] as const;
export const COLUMNS = ["id", "type", "town", "severity", "status", "reported"] as const;

export interface Incident {
  id: string;
  type: string;
  town: string;
  severity: (typeof SEVERITIES)[number];
  status: (typeof STATUSES)[number];
  reported: string;
  lat: number;
  lon: number;
  flagged: boolean;
}
export type Patch = Partial<Pick<Incident, "severity" | "status" | "flagged">>;
export type Filter = Patch & { search?: string };
export interface Sort {
  column: (typeof COLUMNS)[number];
  descending?: boolean;
}
export type Sheet = ReturnType<typeof useSheet>;

const saved = sessionSlot<{ edits: Record<string, Patch>; filter: Filter; sort: Sort; selection: string[] }>(
  "incidents",
);
const collator = new Intl.Collator("en");

function passes({ search = "", ...fields }: Filter): (row: Incident) => boolean {
  const words = fold(search).split(" ").filter(Boolean);
  const wanted = Object.entries(fields).filter(([, value]) => value !== undefined);
  return (row) =>
    wanted.every(([field, value]) => row[field as keyof Patch] === value) &&
    words.every((word) => fold(`${row.id} ${row.type} ${row.town}`).includes(word));
}

function ordered({ column, descending }: Sort): (a: Incident, b: Incident) => number {
  const ranks: readonly string[] | undefined = { severity: SEVERITIES, status: STATUSES }[column as string];
  const compare = ranks ? (a: string, b: string) => ranks.indexOf(a) - ranks.indexOf(b) : collator.compare;
  return (a, b) => compare(a[column], b[column]) * (descending ? -1 : 1);
}

export function useSheet(generated: Incident[]) {
  const [last] = useState(saved.load);
  const [edits, setEdits] = useState(last?.edits ?? {});
  const [filter, setFilter] = useState(last?.filter ?? {});
  const [sort, setSort] = useState<Sort>(last?.sort ?? { column: "id" });
  const [selection, setSelection] = useSharedState<string[]>("selection", last?.selection ?? []);
  /** For each open card, the rows that its call would change. */
  const [previews, setPreviews] = useState<Incident[][]>([]);
  useEffect(() => saved.save({ edits, filter, sort, selection }), [edits, filter, sort, selection]);

  const rows = useMemo(() => generated.map((row) => ({ ...row, ...edits[row.id] })), [generated, edits]);
  const shown = useMemo(() => rows.filter(passes(filter)).sort(ordered(sort)), [rows, filter, sort]);
  const selectedIds = useMemo(() => new Set(selection), [selection]);
  const selected = useMemo(() => rows.filter(({ id }) => selectedIds.has(id)), [rows, selectedIds]);
  const flagged = useMemo(() => rows.filter((row) => row.flagged), [rows]);
  const pendingIds = useMemo(() => new Set(previews.flat().map(({ id }) => id)), [previews]);

  /** Returns the way back, which restores only these fields of these rows. */
  function edit(targets: Incident[], patch: Patch): () => void {
    const apply = (patchOf: (row: Incident) => Patch) =>
      setEdits((all) => ({
        ...all,
        ...Object.fromEntries(targets.map((row) => [row.id, { ...all[row.id], ...patchOf(row) }])),
      }));
    apply(() => patch);
    const fields = Object.keys(patch) as (keyof Patch)[];
    return () => apply((row) => Object.fromEntries(fields.map((field) => [field, row[field]])));
  }

  // An undo's check runs long after the render that made it.
  const latest = useRef(edits);
  useEffect(() => {
    latest.current = edits;
  });

  /** Says which of these rows no longer have the values of the patch, if any. */
  function changedSince(targets: Incident[], patch: Patch): string {
    const changes = targets.flatMap(({ id }) => {
      const now = latest.current[id] ?? {};
      const fields = (Object.keys(patch) as (keyof Patch)[]).filter((field) => now[field] !== patch[field]);
      return fields.map((field) =>
        field === "flagged" ? `${id} is now ${now.flagged ? "flagged" : "unflagged"}.` : `${id} is now ${now[field]}.`,
      );
    });
    const more = changes.length > 3 ? ` And ${count(changes.length - 3, "more change")}.` : "";
    return changes.slice(0, 3).join(" ") + more;
  }

  function preview(targets: Incident[], signal: AbortSignal): void {
    setPreviews((all) => [...all, targets]);
    signal.addEventListener("abort", () => setPreviews((all) => all.filter((other) => other !== targets)));
  }

  const matching = (other: Filter) => rows.filter(passes(other));
  return {
    ...{ rows, shown, selected, flagged, selection, selectedIds, pendingIds, filter, sort },
    ...{ setFilter, setSort, setSelection, edit, changedSince, preview, matching },
  };
}
