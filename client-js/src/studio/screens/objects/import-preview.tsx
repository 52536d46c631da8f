/** What an import has read of a file, and what storing it would do. */

import type { ColumnReading, ImportPreview, ImportProblem } from "../../api-types";
import { Badge, Button, counted, Disclosure, Notice, SelectField, Table } from "../../kit";
import { Cell, cellText, type Row } from "./cells";
import { TYPE_WORDS } from "./datatypes";

/** The words for each value of an option that has few. */
export const CHOICES: Record<string, Record<string, string>> = {
  date_order: { dmy: "Day, month, year", mdy: "Month, day, year", ymd: "Year, month, day" },
  decimal: { point: "Point: 1,234.5", comma: "Comma: 1.234,5" },
  keep_totals: { true: "Keep them" },
};
const TYPES = ["string", "integer", "long", "double", "boolean", "date", "timestamp"] as const;

type Settle = (option: string, choice: string) => void;

export function Problem({ problem, onSettle }: { problem: ImportProblem; onSettle: Settle }) {
  const { option = "", choices = [] } = problem;
  if (!option) return <Notice tone="danger">{problem.message}</Notice>;
  const words = (choice: string) =>
    option === "empty" ? `Read "${choice}" as empty` : (CHOICES[option]?.[choice] ?? choice);
  return (
    <Notice tone="warning">
      <div class="stack">
        <p>
          {option === "encoding"
            ? "The file is not in this encoding. Choose another, until the text below reads right. Excel saves a plain CSV in that of the computer's language."
            : problem.message.replace(/ Set the option .*/, "")}
        </p>
        {choices.length > 0 && (
          <div class="row wrap">
            {choices.map((choice) => (
              <Button small key={choice} onClick={() => onSettle(option, choice)}>
                {words(choice)}
              </Button>
            ))}
          </div>
        )}
      </div>
    </Notice>
  );
}

interface ColumnsProps {
  readings: ColumnReading[];
  /** The types that the author has chosen, by header. */
  chosen: Record<string, string>;
  onChoose: (header: string, type: string) => void;
}

export function Columns({ readings, chosen, onChoose }: ColumnsProps) {
  const type = ({ header, type }: ColumnReading) => (
    <SelectField
      hideLabel
      label={`Type of ${header}`}
      options={TYPES.map((each): [string, string] => [each, TYPE_WORDS[each]])}
      value={chosen[header] ?? type}
      onChange={(type) => onChoose(header, type)}
    />
  );
  const why = ({ header, reason, doubtful, problem }: ColumnReading) => (
    <span class="import-reason">
      {problem ? <Badge tone="danger">Not readable yet</Badge> : doubtful && <Badge tone="warning">Check</Badge>}{" "}
      <span class="hint">{header in chosen ? "You chose it." : reason?.replace(`, column ${header}`, "")}</span>
    </span>
  );
  return (
    <Table
      label="Columns"
      rows={readings}
      idOf={({ header }) => header}
      columns={[
        { title: "Column", cell: ({ header }) => <Cell value={header} /> },
        { title: "Type", cell: type },
        { title: "Why", cell: why },
      ]}
    />
  );
}

function Replacements({ preview: { replacements = [], replaced = 0, readings = [] } }: { preview: ImportPreview }) {
  const headerOf = (name: string) => readings.find((each) => each.name === name)?.header ?? name;
  const changes = ({ changes }: (typeof replacements)[number]) =>
    Object.entries(changes).map(([name, [before, after]]) => (
      <Cell key={name} value={`${headerOf(name)}: ${cellText(before) || "empty"} → ${cellText(after) || "empty"}`} />
    ));
  return (
    <>
      <Table
        label="Replaced objects"
        rows={replacements}
        columns={[
          { title: "Key", cell: ({ key }) => <Cell value={key} /> },
          { title: "What changes", cell: changes },
        ]}
      />
      {replaced > replacements.length && (
        <p class="hint">And {(replaced - replacements.length).toLocaleString()} more.</p>
      )}
    </>
  );
}

export function Outcome({ preview }: { preview: ImportPreview }) {
  const { created = 0, replaced = 0, unchanged = 0, effects = [] } = preview;
  return (
    <>
      <p class="row wrap" role="status">
        <Badge tone="success">{created.toLocaleString()} new</Badge>
        <Badge tone={replaced ? "warning" : undefined}>{replaced.toLocaleString()} replaced</Badge>
        {unchanged > 0 && <Badge>{unchanged.toLocaleString()} unchanged</Badge>}
      </p>
      {effects.map(({ message }) => (
        <Notice key={message} tone="warning">
          {message}
        </Notice>
      ))}
      {replaced > 0 && <Replacements preview={preview} />}
    </>
  );
}

export function Rows({ preview: { readings = [], rows = [], notes = [], total = 0 } }: { preview: ImportPreview }) {
  const said = () => notes.map((note) => <Notice key={note}>{note}</Notice>);
  const columns = readings.map(({ header, name }) => ({
    title: header,
    cell: (row: Row) => <Cell value={row[name]} />,
  }));
  return (
    <>
      {rows.length > 0 && (
        <>
          <p class="strong">
            {total > rows.length ? `The first ${rows.length} of ` : ""}
            {counted(total, "row")}
          </p>
          <Table label="Preview" rows={rows} columns={columns} />
        </>
      )}
      {notes.length > 5 ? (
        <Disclosure summary={`${notes.length} notes on what was left out or assumed`}>{said}</Disclosure>
      ) : (
        said()
      )}
    </>
  );
}
