/** Tables that scroll inside their own frame. */

import type { ComponentChildren } from "preact";
import { isNumber } from "../core/numbers";
import type { Table } from "../protocol";
import { SCROLLS } from "./controls";
import { reveal } from "./invisible";
import { cellText } from "./value-text";
import { useFirst } from "./values";
import { useT } from "./words";

interface GridProps {
  columns: ComponentChildren[];
  rows: ComponentChildren[][];
  align?: ("left" | "center" | "right" | null)[];
}

export function Grid({ columns, rows, align = [] }: GridProps) {
  return (
    <div class="table" {...SCROLLS}>
      <table>
        <thead>
          <tr>
            {columns.map((cell, at) => (
              <th key={at} scope="col" class={align[at] ?? undefined}>
                {cell}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {row.map((cell, at) => (
                <td key={at} class={align[at] ?? undefined}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function TableView({ table }: { table: Pick<Table, "title" | "columns" | "rows"> }) {
  const t = useT();
  const [rows, more] = useFirst(table.rows, 50);
  const align = table.columns.map((_, at) => (rows.some((row) => isNumber(row[at])) ? "right" : null));
  return (
    <figure class="field">
      {table.title && <figcaption class="field-label">{reveal(table.title)}</figcaption>}
      <Grid
        columns={table.columns.map(reveal)}
        rows={rows.map((row) => row.map((cell) => cellText(t, cell ?? "")))}
        align={align}
      />
      {more}
    </figure>
  );
}
