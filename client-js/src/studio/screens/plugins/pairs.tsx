/** An object, edited as rows of a name and a value. A row joins the object once it has a name of its own. */

import { useState } from "preact/hooks";
import { same } from "../../../ui/schema";
import { TextField } from "../../kit";
import { Repeated } from "./repeated";

interface PairsProps {
  noun: string;
  /** Values are masked, and a stored one is never given. */
  secret?: boolean;
  value: Record<string, string>;
  onChange: (value: Record<string, string>) => void;
  fault?: (name: string) => string | undefined;
}

type Row = { name: string; text: string };

const rowsOf = (value: Record<string, string>) => Object.entries(value).map(([name, text]) => ({ name, text }));
const isTaken = (rows: Row[], at: number) => rows.findIndex(({ name }) => name === rows[at]?.name) < at;
const objectOf = (rows: Row[]) =>
  Object.fromEntries(rows.flatMap(({ name, text }, at) => (name && !isTaken(rows, at) ? [[name, text]] : [])));

export function Pairs({ noun, secret, value, onChange, fault }: PairsProps) {
  const [typed, setTyped] = useState<Row[]>([]);
  const rows = same(objectOf(typed), value) ? typed : rowsOf(value);
  function change(next: Row[]) {
    setTyped(next);
    onChange(objectOf(next));
  }
  return (
    <Repeated noun={noun} items={rows} blank={{ name: "", text: "" }} onChange={change}>
      {({ name, text }, set, at) => (
        <div class="columns">
          <TextField
            hideLabel
            label="Name"
            placeholder="Name"
            value={name}
            error={name && isTaken(rows, at) ? "This name is taken." : fault?.(name)}
            onChange={(name) => set({ name })}
          />
          <TextField
            hideLabel
            type={secret ? "password" : undefined}
            label="Value"
            placeholder="Value"
            value={text}
            onChange={(text) => set({ text })}
          />
        </div>
      )}
    </Repeated>
  );
}
