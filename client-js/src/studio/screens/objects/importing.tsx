/** Importing a file, after a preview: into a type, or as a new one. */

import { Upload } from "lucide-preact";
import { useState } from "preact/hooks";
import { toJson } from "../../../core/numbers";
import type { ImportPreview } from "../../api-types";
import {
  api,
  Button,
  counted,
  Dialog,
  Disclosure,
  Failure,
  Field,
  go,
  Loading,
  Notice,
  SelectField,
  Table,
  TextField,
  toast,
  useQuery,
} from "../../kit";
import { NameField } from "./datatypes";

type Options = Record<string, string | undefined>;

const OPTIONS: [name: string, label: string, choices?: [string, string][]][] = [
  [
    "date_order",
    "Order in dates",
    [
      ["dmy", "Day, month, year"],
      ["mdy", "Month, day, year"],
      ["ymd", "Year, month, day"],
    ],
  ],
  [
    "decimal",
    "Decimal mark",
    [
      ["point", "Point: 1,234.5"],
      ["comma", "Comma: 1.234,5"],
    ],
  ],
  ["keep_totals", "Rows of totals", [["true", "Keep them"]]],
  ["time_zone", "Time zone"],
  ["sheet", "Sheet"],
  ["header_line", "Line of the header"],
  ["separator", "Separator"],
  ["encoding", "Encoding"],
];

export const cellText = (value: unknown) =>
  value == null ? "" : typeof value === "object" ? toJson(value) : String(value);

function Preview({ preview, onSettle }: { preview: ImportPreview; onSettle: (options: Options) => void }) {
  const { problem, columns = [], rows = [], notes = [], total = 0 } = preview;
  if (problem) {
    const words = (choice: string) =>
      OPTIONS.find(([name]) => name === problem.option)?.[2]?.find(([each]) => each === choice)?.[1];
    return (
      <>
        <Notice tone={problem.option ? "warning" : "danger"}>{problem.message}</Notice>
        <div class="row wrap">
          {problem.choices?.map((choice) => (
            <Button key={choice} onClick={() => onSettle({ [problem.option ?? ""]: choice })}>
              {words(choice) ?? choice}
            </Button>
          ))}
        </div>
      </>
    );
  }
  return (
    <>
      <p class="strong">
        {total > rows.length ? `The first ${rows.length} of ` : ""}
        {counted(total, "row")}
      </p>
      <Table
        label="Preview"
        rows={rows}
        columns={columns.map((title) => ({
          title,
          cell: (row: Record<string, unknown>) => <span class="flow-cell clip">{cellText(row[title])}</span>,
        }))}
      />
      {notes.map((note) => (
        <Notice key={note}>{note}</Notice>
      ))}
    </>
  );
}

function ImportDialog({ type, onDone, onClose }: { type?: string; onDone: () => void; onClose: () => void }) {
  const [file, setFile] = useState<File>();
  const [options, setOptions] = useState<Options>({});
  const [name, setName] = useState("objects");
  const upload = file && { ...options, file: file.name, body: file };
  const asked = [file, options];
  const preview = useQuery(
    () => upload && api("POST /object-previews", { ...upload, type }).then((found) => ({ found, asked })),
    asked,
  );
  const found = preview.value?.asked.every((each, at) => each === asked[at]) ? preview.value.found : undefined;
  const settle = (more: Options) => setOptions({ ...options, ...more });

  async function submit() {
    if (!upload || !found) return;
    if (!type) {
      const [kind, body] = ["object_type", { name, key: found.key, properties: found.properties } as never];
      const { revision } = await api("POST /definitions/{kind}", { kind, body });
      await api("POST /definitions/{kind}/{name}/publish", { kind, name, body: { revision } });
    }
    const { created, updated } = await api("POST /objects/{type}/import", { ...upload, type: type ?? name });
    toast(`Added ${counted(created, "object")} and updated ${updated.toLocaleString()}`);
    if (type) onDone();
    else go("objects", name, "objects");
  }
  function choose(chosen: File | undefined) {
    setFile(chosen);
    setOptions({});
    setName(
      chosen?.name
        .replace(/\.\w+$/, "")
        .toLowerCase()
        .replace(/[^a-z0-9]+/g, "_")
        .replace(/^[^a-z]+/, "")
        .slice(0, 64) || "objects",
    );
  }
  const optionFields = () => (
    <div class="columns">
      {OPTIONS.map(([name, label, choices]) => {
        const field = {
          label,
          value: options[name],
          onChange: (value: string) => settle({ [name]: value || undefined }),
        };
        return choices ? (
          <SelectField key={name} {...field} options={[["", "As the file shows"], ...choices]} />
        ) : (
          <TextField key={name} {...field} />
        );
      })}
    </div>
  );
  return (
    <Dialog
      wide
      title="Import objects"
      submit="Import"
      disabled={!found || !!found.problem}
      onSubmit={submit}
      onClose={onClose}
    >
      <Field
        label="File"
        hint="CSV, xlsx or JSON. A row whose key exists already updates that object. One bad row stops the whole import."
      >
        {(links) => (
          <input
            {...links}
            class="input"
            type="file"
            accept=".csv,.tsv,.txt,.xlsx,.json,.jsonl"
            onChange={(event) => choose(event.currentTarget.files?.[0])}
          />
        )}
      </Field>
      {file && !type && <NameField label="Name of the new type" value={name} onChange={setName} />}
      {file && (
        <Disclosure class="hint" summary="How the file is read">
          {optionFields}
        </Disclosure>
      )}
      <Failure error={preview.error} />
      {found ? <Preview preview={found} onSettle={settle} /> : file && !preview.error && <Loading />}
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
      {open && <ImportDialog type={type} onDone={reload} onClose={() => setOpen(false)} />}
    </>
  );
}
