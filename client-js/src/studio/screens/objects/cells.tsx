/** How an object's values and its properties' names are shown. */

import { toJson } from "../../../core/numbers";
import type { ObjectType } from "../../api-types";

export type Row = Record<string, unknown>;

export const cellText = (value: unknown) =>
  value == null ? "" : typeof value === "object" ? toJson(value) : String(value);

export const titleOf = ({ name, title }: { name: string; title?: string }) => title || name;

/** A definition leaves out the fields that have their default. */
export const propertiesOf = ({ properties = [{ name: "id" }] }: ObjectType) => properties;

export function Cell({ value }: { value: unknown }) {
  return (
    <span class="flow-cell clip" title={cellText(value)}>
      {cellText(value)}
    </span>
  );
}
