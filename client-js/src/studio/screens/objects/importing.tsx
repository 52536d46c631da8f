/** Importing a file, into a type or as a new one. Nothing is stored until its preview has been confirmed. */

import { Upload } from "lucide-preact";
import { useState } from "preact/hooks";
import { confirmingEffects } from "../../definitions/effects";
import {
  api,
  Button,
  Dialog,
  Disclosure,
  EncodingField,
  Failure,
  Field,
  go,
  Loading,
  Notice,
  SelectField,
  TextField,
  toast,
  useQuery,
} from "../../kit";
import { NameField } from "./datatypes";
import { CHOICES, Columns, Outcome, Problem, Rows } from "./import-preview";

type Options = Record<string, string | undefined>;

const GENERATED = "(generated)";
const OPTIONS = {
  date_order: "Order in dates",
  decimal: "Decimal mark",
  keep_totals: "Rows of totals",
  time_zone: "Time zone",
  header_line: "Line of the header",
  separator: "Separator",
  empty: "Texts to read as empty, with | between",
};

const nameFor = (file: File) =>
  file.name
    .replace(/\.\w+$/, "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "_")
    .replace(/^[^a-z]+|_$/g, "")
    .slice(0, 64) || "objects";

function MoreOptions({ options, onChange }: { options: Options; onChange: (options: Options) => void }) {
  return (
    <div class="columns">
      {Object.entries(OPTIONS).map(([name, label]) => {
        const field = { label, value: options[name], onChange: (value: string) => onChange({ [name]: value }) };
        const choices = CHOICES[name];
        return choices ? (
          <SelectField key={name} {...field} options={[["", "As the file shows"], ...Object.entries(choices)]} />
        ) : (
          <TextField key={name} {...field} />
        );
      })}
    </div>
  );
}

function ImportDialog({ into, onDone, onClose }: { into?: string; onDone: () => void; onClose: () => void }) {
  const [type, setType] = useState(into);
  const existing = useQuery(() => api("GET /definitions/{kind}", { kind: "object_type" }), []).value ?? [];
  const [file, setFile] = useState<File>();
  const [options, setOptions] = useState<Options>({});
  const [types, setTypes] = useState<Record<string, string>>({});
  const [name, setName] = useState("objects");
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value));
  const column = Object.entries(types).map((pair) => pair.join(":"));
  const upload = file && { ...given, column, file: file.name, body: file };
  const asked = [file, options, types, type];
  const preview = useQuery(
    () => upload && api("POST /object-previews", { ...upload, type }).then((found) => ({ found, asked })),
    asked,
  );
  // The last reading of this file stays in view while the next is made, so that its controls keep their focus.
  const found = preview.value?.asked[0] === file ? preview.value?.found : undefined;
  const current = !!found && !!preview.value?.asked.every((each, at) => each === asked[at]);
  const { readings = [], sheets = [], replaced = 0, problem } = found ?? {};
  const key = options.key ?? readings.find(({ name }) => name === found?.key)?.header ?? GENERATED;

  function change(more: Options) {
    // With another sheet, header or encoding, the columns are others.
    const anew = ["sheet", "header_line", "separator", "encoding"].some((option) => option in more);
    if (anew) setTypes({});
    setOptions({ ...options, ...(anew && { key: undefined }), ...more });
  }
  const settle = (option: string, choice: string) =>
    change({ [option]: option === "empty" && options.empty ? `${options.empty}|${choice}` : choice });
  function choose(chosen: File | undefined) {
    setFile(chosen);
    setType(into);
    setOptions({});
    setTypes({});
    if (chosen) setName(nameFor(chosen));
  }
  async function submit() {
    if (!upload || !found) return;
    const { created, updated, unchanged } = await confirmingEffects(
      "Import",
      (confirm) =>
        type
          ? api("POST /objects/{type}/import", { ...upload, type, confirm })
          : api("POST /object-imports", { ...upload, name, key, confirm }),
      found.confirm ?? undefined,
    );
    toast(`Imported: ${created.toLocaleString()} new, ${(updated - unchanged).toLocaleString()} replaced`);
    if (into) onDone();
    else go("objects", name, "objects");
  }
  function addToExisting() {
    setType(name);
    setTypes({});
    setOptions({ ...options, key: undefined });
  }
  const taken = !type && existing.some(({ draft, version }) => version && draft.name === name);
  const keys = readings.filter(({ unique }) => unique).map(({ header }) => [header, header] as const);
  return (
    <Dialog
      wide
      title={type ? `Import into ${type}` : "Import objects"}
      submit={replaced ? `Import and replace ${replaced.toLocaleString()}` : "Import"}
      disabled={!current || !!problem || taken}
      onSubmit={submit}
      onClose={onClose}
    >
      <div class="columns">
        <Field label="File" hint="CSV, xlsx or JSON. Nothing is stored until you press Import.">
          {(links) => (
            <input
              {...links}
              class="input"
              type="file"
              accept=".csv,.tsv,.txt,.xlsx,.xlsm,.json,.jsonl"
              onChange={(event) => choose(event.currentTarget.files?.[0])}
            />
          )}
        </Field>
        {file && !/\.xls[xm]$/i.test(file.name) && (
          <EncodingField label="Encoding" value={options.encoding} onChange={(encoding) => change({ encoding })} />
        )}
        {(sheets.length > 1 || options.sheet) && (
          <SelectField
            label="Sheet"
            options={[["", "The first with a table"], ...sheets.map((each) => [each, each] as const)]}
            value={options.sheet}
            onChange={(sheet) => change({ sheet })}
          />
        )}
      </div>
      {file && !type && (
        <div class="columns">
          <NameField label="Name of the new type" value={name} onChange={setName} />
          <SelectField
            label="Key"
            hint={
              key === GENERATED
                ? "Each row is a new object, in later files too."
                : `A later row with the same ${key} replaces the earlier.`
            }
            options={[[GENERATED, "Generate one for each row"], ...keys]}
            value={key}
            onChange={(key) => change({ key })}
          />
        </div>
      )}
      {file && taken && (
        <Notice
          tone="warning"
          action={
            <Button small onClick={addToExisting}>
              Import into it
            </Button>
          }
        >
          There is a type named {name} already. Import these rows into it, or choose another name.
        </Notice>
      )}
      {file && (
        <Disclosure class="hint" summary="More on how the file is read">
          {() => <MoreOptions options={options} onChange={change} />}
        </Disclosure>
      )}
      <Failure error={preview.error} />
      {file && !found && !preview.error && <Loading />}
      {found && (
        <div class="stack roomy" aria-busy={!current}>
          {problem ? <Problem problem={problem} onSettle={settle} /> : <Outcome preview={found} />}
          {!type && readings.length > 0 && (
            <Columns
              readings={readings}
              chosen={types}
              onChoose={(header, type) => setTypes({ ...types, [header]: type })}
            />
          )}
          <Rows preview={found} />
        </div>
      )}
    </Dialog>
  );
}

export function ImportButton({ type, reload }: { type?: string; reload: () => void }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button icon={Upload} onClick={() => setOpen(true)}>
        Import a file
      </Button>
      {open && <ImportDialog into={type} onDone={reload} onClose={() => setOpen(false)} />}
    </>
  );
}
