/** Files: exporting every definition, and importing files after a look at what they would change. */

import { Download, FolderSync, Upload } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import type { DefinitionFile, Imported } from "../../api-types";
import { confirmingEffects } from "../../definitions/effects";
import {
  api,
  attempt,
  Badge,
  Button,
  type Contribution,
  Dialog,
  download,
  Notice,
  Page,
  Section,
  Table,
  toast,
  useAction,
} from "../../kit";
import { Lacks } from "./lacks";

const CHANGES = {
  new: <Badge tone="success">New</Badge>,
  changed: <Badge tone="accent">Changed</Badge>,
  unchanged: <Badge>Unchanged</Badge>,
};

/** As bytes, since it is for the hub to say how a file is encoded. */
function encoded(file: File): Promise<DefinitionFile> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, content: String(reader.result).split("base64,")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}

interface Plan {
  files: DefinitionFile[];
  effects: Imported[];
}

const LISTED = 100;

const review = (files: DefinitionFile[]) => api("POST /import", { body: { files, dry_run: true } });

function Review({ files, onClose, ...first }: Plan & { onClose: () => void }) {
  const [effects, setEffects] = useState(first.effects);
  async function store() {
    await confirmingEffects("Import", (confirm) => api("POST /import", { body: { files }, confirm }));
    toast("Imported");
  }
  // However many there are, each one that would overwrite edits is shown.
  const listed = effects.filter((row, at) => at < LISTED || row.replaces_draft);
  const change = (row: Imported) => (
    <span class="row wrap">
      {CHANGES[row.change]}
      {row.replaces_draft && <Badge tone="warning">Replaces unpublished edits</Badge>}
    </span>
  );
  return (
    <Dialog wide title="Import these?" submit="Import" onSubmit={store} onClose={onClose}>
      <Lacks rows={effects} onAdded={() => attempt(() => review(files).then(setEffects))} />
      <Table
        label="Definitions"
        rows={listed}
        columns={[
          { title: "Name", cell: (row) => row.name },
          { title: "Kind", cell: (row) => row.kind.replace("_", " ") },
          { title: "As", cell: (row) => (row.draft ? "Draft" : "Published") },
          { title: "Change", cell: change },
        ]}
      />
      {effects.length > listed.length && <p class="hint">And {effects.length - listed.length} more.</p>}
    </Dialog>
  );
}

function Files() {
  const input = useRef<HTMLInputElement>(null);
  const [plan, setPlan] = useState<Plan>();
  const { run, busy, error } = useAction();
  async function check(element: HTMLInputElement) {
    const files = await Promise.all([...(element.files ?? [])].map(encoded));
    element.value = ""; // So that the same file can be chosen again once it is mended.
    if (files.length) setPlan({ files, effects: await review(files) });
  }
  return (
    <Page title="Files" about="Keep definitions in version control, or move them to another hub.">
      <Section
        title="Export"
        hint="Every bot, test and other definition as a YAML file, with its draft. Secrets are never exported. Stored objects are not in it: export those under Objects."
        actions={
          <Button icon={Download} onClick={() => attempt(() => download("GET /export", {}, "tabwire.zip"))}>
            Download a zip
          </Button>
        }
      />
      <Section
        title="Import"
        hint="A zip, or YAML files. You see what would change first, and then all of it is stored or none."
        actions={
          <Button icon={busy ? "spinner" : Upload} onClick={() => input.current?.click()}>
            Choose files
          </Button>
        }
      >
        <input
          ref={input}
          hidden
          multiple
          type="file"
          accept=".yaml,.yml,.zip"
          onChange={({ currentTarget }) => run(() => check(currentTarget))}
        />
        {error && (
          <Notice tone="danger">
            <p class="strong">Nothing was imported.</p>
            {error.split("\n").map((line) => (
              <p key={line}>{line}</p>
            ))}
          </Notice>
        )}
      </Section>
      {plan && <Review {...plan} onClose={() => setPlan(undefined)} />}
    </Page>
  );
}

export default {
  screens: [{ path: "files", title: "Files", icon: FolderSync, group: "Hub", order: 84, scope: "author", view: Files }],
} satisfies Contribution;
