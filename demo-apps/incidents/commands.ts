/** The incident table's commands and state. */
import { useAppState, useCommand } from "tabwire/react";
import { distanceKm, insidePolygon, type Point, parsePoint } from "../shared/geometry";
import { count } from "../shared/wording";
import { COLUMNS, type Filter, type Incident, type Patch, SEVERITIES, type Sheet, type Sort, STATUSES } from "./sheet";

const object = (properties: Record<string, object> = {}, required: string[] = []) => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});
const severity = { type: "string", enum: SEVERITIES };
const status = { type: "string", enum: STATUSES };
const flagged = { type: "boolean" };
const latLon = { type: "string", description: 'As "lat, lon"' };

function coordinates(text: string): Point {
  const point = parsePoint(text);
  if (!point) throw new Error(`"${text}" is not coordinates. Give "lat, lon", as the map returns for a shape.`);
  return point;
}

interface Editing<Args> {
  name: string;
  title: string;
  description: string;
  input: object;
  dependsOn?: string[];
  plan(args: Args): [rows: Incident[], patch: Patch];
}

/** A command that sets fields on rows. It leaves alone, and does not count, rows that have those values already. */
function useEditing<Args>(sheet: Sheet, verb: string, { plan, ...declaration }: Editing<Args>) {
  const changes = (args: Args) => {
    const [rows, patch] = plan(args);
    const differs = (row: Incident) => Object.entries(patch).some(([key, value]) => row[key as keyof Patch] !== value);
    return { matched: rows.length, targets: rows.filter(differs), patch };
  };
  useCommand<Args>({
    ...declaration,
    undoable: true,
    preview(args, { signal }) {
      const { targets } = changes(args);
      sheet.preview(targets, signal);
      return `${verb} ${count(targets.length, "incident")}.`;
    },
    run(args, call) {
      const { matched, targets, patch } = changes(args);
      call.undo(sheet.edit(targets, patch), { changed: () => sheet.changedSince(targets, patch) });
      return { matched, changed: targets.length };
    },
  });
}

export function useIncidentCommands(sheet: Sheet): void {
  const { rows, shown, selected, selection, filter, sort } = sheet;
  useAppState("selected_rows", selected);
  useAppState("filter", filter);
  useAppState("sort", sort);
  useAppState("total_count", rows.length);
  useAppState("shown_count", shown.length);
  useAppState("selected_count", selected.length);
  useAppState("flagged_count", sheet.flagged.length);

  function byId(ids: string[]): Incident[] {
    const known = new Map(rows.map((row) => [row.id, row]));
    return [...new Set(ids.map((id) => id.trim().toUpperCase()))].map((id) => {
      const row = known.get(id);
      if (!row) throw new Error(`There is no incident ${id}. Ids run from ${rows[0]?.id} to ${rows.at(-1)?.id}.`);
      return row;
    });
  }

  useCommand<Filter>({
    name: "filter_rows",
    title: "Filter the table",
    description: "Show only the incidents that match, in place of the last filter. With no arguments, show all.",
    input: object({ severity, status, flagged, search: { type: "string", description: "A town, type or id" } }),
    undoable: true,
    preview: (args) => `Shows ${count(sheet.matching(args).length, "incident")}.`,
    run(args, call) {
      sheet.setFilter(args);
      call.undo(() => sheet.setFilter(filter), { dependsOn: ["filter"] });
      return { shown: sheet.matching(args).length };
    },
  });

  useCommand<Sort>({
    name: "sort_rows",
    title: "Sort the table",
    description: "Sort the incidents by a column.",
    input: object({ column: { type: "string", enum: COLUMNS }, descending: { type: "boolean" } }, ["column"]),
    undoable: true,
    run(args, call) {
      sheet.setSort(args);
      call.undo(() => sheet.setSort(sort), { dependsOn: ["sort"] });
      return args;
    },
  });

  useCommand<{ ids?: string[] }>({
    name: "select_rows",
    title: "Select rows",
    description: "Select incidents by id. Without ids, select all that the filter shows. An empty list selects none.",
    input: object({ ids: { type: "array", items: { type: "string" } } }),
    undoable: true,
    run({ ids }, call) {
      const chosen = ids ? byId(ids) : shown;
      sheet.setSelection(chosen.map(({ id }) => id));
      call.undo(() => sheet.setSelection(selection), { dependsOn: ["selection"] });
      return { selected: chosen.length };
    },
  });

  useCommand<{ which: "selected" | "shown" | "flagged" | "all" }>({
    name: "list_rows",
    title: "List rows",
    description: "Get incidents with all their fields, such as lat and lon.",
    input: object({ which: { type: "string", enum: ["selected", "shown", "flagged", "all"] } }, ["which"]),
    readOnly: true,
    run: ({ which }) => (which === "all" ? rows : sheet[which]),
  });

  useEditing<Patch & { id: string }>(sheet, "Changes", {
    name: "edit_row",
    title: "Edit an incident",
    description: "Flag or unflag one incident by its id, or change its severity or status.",
    input: object({ id: { type: "string" }, severity, status, flagged }, ["id"]),
    plan: ({ id, ...patch }) => [byId([id]), patch],
  });

  useEditing(sheet, "Flags", {
    name: "flag_selected",
    title: "Flag the selected rows",
    description: "Flag all the incidents that are selected in the table.",
    input: object(),
    dependsOn: ["selection"],
    plan: () => [selected, { flagged: true }],
  });

  useEditing<{ center: string; radius_km: number }>(sheet, "Flags", {
    name: "flag_in_circle",
    title: "Flag all inside a circle",
    description: "Flag every incident inside a circle, shown or not. Use the center and radius that were really drawn.",
    input: object({ center: latLon, radius_km: { type: "number", title: "Radius (km)", exclusiveMinimum: 0 } }, [
      "center",
      "radius_km",
    ]),
    plan({ center, radius_km }) {
      const point = coordinates(center);
      return [rows.filter((row) => distanceKm(point, row) <= radius_km), { flagged: true }];
    },
  });

  useEditing<{ corners: string[] }>(sheet, "Flags", {
    name: "flag_in_polygon",
    title: "Flag all inside a polygon",
    description: "Flag every incident inside a polygon, shown or not. Use the corners that were really drawn.",
    input: object({ corners: { type: "array", items: latLon, minItems: 3 } }, ["corners"]),
    plan: ({ corners }) => [rows.filter(insidePolygon(corners.map(coordinates))), { flagged: true }],
  });

  useEditing(sheet, "Takes the flag off", {
    name: "clear_flags",
    title: "Clear all flags",
    description: "Take the flag off every incident.",
    input: object(),
    dependsOn: ["flagged_count"],
    plan: () => [rows, { flagged: false }],
  });
}
