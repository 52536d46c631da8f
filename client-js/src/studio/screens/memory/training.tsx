/** Giving a bot files, texts and sites, and following its progress. */

import { FileUp, Globe, Type } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import type { Training } from "../../api-types";
import { api, attempt, Badge, Button, Dialog, EncodingField, IconButton, SelectField, TextField } from "../../kit";

export interface Place {
  bot: string;
  collection: number;
}

const KINDS = ".pdf,.docx,.md,.markdown,.txt,.html,.htm,.csv,.tsv,.xlsx";
const DEPTHS = [
  ["0", "This page only"],
  ["1", "And the pages that it links to"],
  ["2", "Up to two links away"],
  ["3", "Up to three links away"],
] as const;

function LessonDialog({ site, place, onClose }: { site: boolean; place: Place; onClose: () => void }) {
  const [name, setName] = useState("");
  const [text, setText] = useState("");
  const [depth, setDepth] = useState("0");
  const body = site ? { url: name.trim(), depth: +depth } : { title: name.trim(), text };
  return (
    <Dialog
      title={site ? "Learn from a website" : "Learn from text"}
      submit="Train"
      onClose={onClose}
      onSubmit={() => api("POST /bots/{bot}/memory/{collection}/lessons", { ...place, body })}
    >
      <TextField
        required
        label={site ? "Address" : "Title"}
        type={site ? "url" : "text"}
        placeholder={site ? "https://example.org/help" : undefined}
        hint={`Training on the same ${site ? "address" : "title"} again replaces what was learned.`}
        value={name}
        onChange={setName}
      />
      {site ? (
        <SelectField label="Pages" hint="It stays on the site." value={depth} options={DEPTHS} onChange={setDepth} />
      ) : (
        <TextField required label="Text" lines={8} value={text} onChange={setText} />
      )}
    </Dialog>
  );
}

export function Teach({ place, onStarted }: { place: Place; onStarted: () => void }) {
  const [asking, setAsking] = useState<"text" | "site">();
  const [sending, setSending] = useState<string>();
  const [encoding, setEncoding] = useState("");
  const picker = useRef<HTMLInputElement>(null);
  async function upload(files: File[]) {
    for (const file of files) {
      setSending(file.name);
      await attempt(() =>
        api("PUT /bots/{bot}/memory/{collection}/files/{name}", {
          ...place,
          name: file.name,
          encoding: encoding || null,
          body: file,
        }).catch((error: Error) => Promise.reject(new Error(`${file.name}: ${error.message}`))),
      );
      onStarted();
    }
    setSending(undefined);
    setEncoding(""); // Unicode would be misread in it, with no error.
  }
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: dropping does what the first button does
    <div
      class="memory-drop"
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => {
        event.preventDefault();
        void upload([...(event.dataTransfer?.files ?? [])]);
      }}
    >
      <div class="row">
        <Button icon={FileUp} onClick={() => picker.current?.click()}>
          Upload files
        </Button>
        <Button icon={Type} onClick={() => setAsking("text")}>
          Add text
        </Button>
        <Button icon={Globe} onClick={() => setAsking("site")}>
          Add website
        </Button>
      </div>
      <p class="hint" role="status">
        {sending ? `Uploading ${sending}…` : "Or drop files here: PDF, Word, Markdown, text, HTML, CSV or xlsx."}
      </p>
      <EncodingField label="Encoding of the next text or CSV files" value={encoding} onChange={setEncoding} />
      <input
        ref={picker}
        hidden
        multiple
        type="file"
        accept={KINDS}
        onChange={({ currentTarget: input }) => {
          void upload([...(input.files ?? [])]);
          input.value = "";
        }}
      />
      {asking && (
        <LessonDialog
          site={asking === "site"}
          place={place}
          onClose={() => {
            setAsking(undefined);
            onStarted();
          }}
        />
      )}
    </div>
  );
}

export const isGoing = ({ status }: Training) => status === "waiting" || status === "running";

/** A training that went well needs no line: what it learned is listed. */
export function Trainings({ trainings, onChange }: { trainings: Training[]; onChange: () => void }) {
  const shown = trainings.filter(({ status, message }) => status !== "done" || message);
  if (!shown.length) return null;
  return (
    <ul class="rows" aria-label="Training">
      {shown.map((training) => {
        const { id, bot, name, status, done, total, message, standing } = training;
        const going = isGoing(training);
        return (
          <li key={id}>
            <div class="grow memory-training">
              <p class="clip strong">{name}</p>
              {going && <progress aria-label={name} max={total || 1} value={done} />}
              {message && <p class="hint">{message}</p>}
            </div>
            {going && (
              <span class="hint">{total ? `${done} of ${total}` : status === "waiting" ? "Waiting" : "Reading"}</span>
            )}
            {status === "failed" && <Badge tone="danger">Not learned</Badge>}
            {status === "done" && <Badge tone="warning">Learned, with notes</Badge>}
            <IconButton
              icon={standing ? "retry" : "close"}
              label={`${standing ? "Train again on" : going ? "Cancel" : "Dismiss"} ${name}`}
              onClick={() => attempt(() => api("DELETE /bots/{bot}/trainings/{id}", { bot, id })).then(onChange)}
            />
          </li>
        );
      })}
    </ul>
  );
}
