/** A method's sample response, and how a response is drawn. */

import { useState } from "preact/hooks";
import { messageOf } from "../../../core/errors";
import { fromJson, plainNumber } from "../../../core/numbers";
import { isRecord } from "../../../ui/schema";
import type { Display, DisplayColumn } from "../../api-types";
import { Button, Dialog, SelectField, TextField, Values } from "../../kit";
import type { MethodProps } from "./inputs";
import { Pairs } from "./pairs";
import { Group, Repeated } from "./repeated";

const LOOKS = [
  ["", "As it comes"],
  ["table", "A table"],
  ["line", "A line chart"],
  ["bar", "A bar chart"],
] as const;

const isFlat = (sample: unknown): sample is Record<string, string | number> =>
  isRecord(sample) && Object.values(sample).every((part) => typeof part === "string" || Number.isFinite(part));
const mapped = <From, To>(record: Record<string, From>, change: (value: From) => To) =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));
/** Only what reads back the same is a number, so 007 and 1.50 stay as they were typed. */
const typed = (text: string) => plainNumber(text) ?? text;

function PasteDialog({ onPaste, onClose }: { onPaste: (sample: unknown) => void; onClose: () => void }) {
  const [text, setText] = useState("");
  function read() {
    try {
      onPaste(fromJson(text, String));
    } catch (error) {
      throw new Error(`That is not JSON. ${messageOf(error)}`);
    }
  }
  return (
    <Dialog wide title="Paste a response" submit="Use it" onSubmit={read} onClose={onClose}>
      <TextField
        mono
        required
        lines={12}
        label="The response, as the API's documentation gives it"
        value={text}
        onChange={setText}
      />
    </Dialog>
  );
}

export function Sample({ method, set }: MethodProps) {
  const [pasting, setPasting] = useState(false);
  const sample = method.sample ?? {};
  const action = isFlat(sample) ? (
    <Button small onClick={() => setPasting(true)}>
      Paste a response
    </Button>
  ) : (
    <Button small onClick={() => set({ sample: undefined })}>
      Clear
    </Button>
  );
  return (
    <Group
      title="Sample response"
      action={action}
      hint="The method answers with this when you try it, and for as long as it has no endpoint."
    >
      {isFlat(sample) ? (
        <Pairs
          noun="field"
          value={mapped(sample, String)}
          onChange={(fields) => set({ sample: Object.keys(fields).length ? mapped(fields, typed) : undefined })}
        />
      ) : (
        <div class="box">
          <Values value={sample} />
        </div>
      )}
      {pasting && <PasteDialog onPaste={(pasted) => set({ sample: pasted })} onClose={() => setPasting(false)} />}
    </Group>
  );
}

export function Drawing({ method: { display }, set }: MethodProps) {
  const change = (patch: Partial<Display>) => set({ display: { ...display, ...patch } });
  const look = display ? (display.type ?? "table") : "";
  const hint =
    look === "line" || look === "bar" ? "The first column labels the others." : "The bot sums it up underneath.";
  return (
    <Group title="In the chat" hint={hint}>
      <div class="columns">
        <SelectField
          label="Show the response"
          options={LOOKS}
          value={look}
          onChange={(type) => (type ? change({ type }) : set({ display: undefined }))}
        />
        {display && (
          <TextField
            mono
            label="Path to the rows"
            placeholder="The whole response"
            value={display.rows}
            onChange={(rows) => change({ rows })}
          />
        )}
      </div>
      {display && !display.columns?.length && <p class="hint">Every field is shown, unless you add columns.</p>}
      {display && (
        <Repeated<DisplayColumn>
          noun="column"
          items={display.columns}
          blank={{}}
          onChange={(columns) => change({ columns })}
        >
          {({ field, title }, edit) => (
            <div class="columns">
              <TextField
                mono
                hideLabel
                label="Field"
                placeholder="wind.speed"
                value={field}
                onChange={(field) => edit({ field })}
              />
              <TextField
                hideLabel
                label="Heading"
                placeholder="Heading"
                value={title}
                onChange={(title) => edit({ title })}
              />
            </div>
          )}
        </Repeated>
      )}
    </Group>
  );
}
