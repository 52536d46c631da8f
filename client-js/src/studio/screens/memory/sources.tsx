/** What a collection holds: listing, reading, searching and deleting it. */

import { BookOpen } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Learned, Passage } from "../../api-types";
import {
  api,
  attempt,
  Badge,
  Button,
  confirm,
  Dialog,
  Empty,
  IconButton,
  Loaded,
  Table,
  Time,
  useQuery,
} from "../../kit";
import type { Place } from "./training";

const PAGE = 50;

function Pager({ offset, total, onChange }: { offset: number; total: number; onChange: (offset: number) => void }) {
  if (total <= PAGE && !offset) return null;
  return (
    <div class="row">
      <span class="grow hint">
        {offset + 1} to {Math.min(offset + PAGE, total)} of {total.toLocaleString()}
      </span>
      <Button small disabled={!offset} onClick={() => onChange(offset - PAGE)}>
        Previous
      </Button>
      <Button small disabled={offset + PAGE >= total} onClick={() => onChange(offset + PAGE)}>
        Next
      </Button>
    </div>
  );
}

function Passages({ found }: { found: { passage: Passage; score?: number }[] }) {
  return (
    <ul class="rows" aria-label="Passages">
      {found.map(({ passage: { source, number, title, location, text }, score }) => (
        <li key={`${source} ${number}`}>
          <div class="grow">
            <div class="row">
              <span class="grow clip strong">{[title, location].filter(Boolean).join(", ")}</span>
              {score !== undefined && <Badge>Score {score.toFixed(2)}</Badge>}
            </div>
            <p class="literal muted">{text}</p>
          </div>
        </li>
      ))}
    </ul>
  );
}

function SourceDialog({ place, source, onClose }: { place: Place; source: Learned; onClose: () => void }) {
  const [offset, setOffset] = useState(0);
  const passages = useQuery(
    () => api("GET /bots/{bot}/memory/{collection}/sources/{id}", { ...place, id: source.id, offset, limit: PAGE }),
    [offset],
  );
  return (
    <Dialog wide title={source.title} onClose={onClose}>
      {source.notes.length > 0 && <p class="hint">{source.notes.join(" ")}</p>}
      <Loaded query={passages}>{(found) => <Passages found={found.map((passage) => ({ passage }))} />}</Loaded>
      <Pager offset={offset} total={source.chunks} onChange={setOffset} />
    </Dialog>
  );
}

/** `revision` changes whenever the collection may have. */
export function Found({ place, question, revision }: { place: Place; question: string; revision: string }) {
  const found = useQuery(
    () => api("GET /bots/{bot}/memory/{collection}/search", { ...place, q: question }),
    [question, revision],
  );
  return (
    <Loaded query={found}>
      {(hits) => (hits.length ? <Passages found={hits} /> : <p class="hint">Nothing here is close enough to that.</p>)}
    </Loaded>
  );
}

export function Sources(props: { place: Place; total: number; revision: string; onChange: () => void }) {
  const { place, total, revision, onChange } = props;
  const [offset, setOffset] = useState(0);
  const [open, setOpen] = useState<Learned>();
  const sources = useQuery(
    () => api("GET /bots/{bot}/memory/{collection}/sources", { ...place, offset, limit: PAGE }),
    [offset, revision],
  );
  async function remove({ id, title }: Learned) {
    if (!(await confirm({ title: `Forget ${title}?`, text: "The bot will no longer recall it.", action: "Forget" })))
      return;
    await attempt(() => api("DELETE /bots/{bot}/memory/{collection}/sources/{id}", { ...place, id }));
    onChange();
  }
  const entry = (source: Learned) => (
    <button type="button" class="entry memory-source" onClick={() => setOpen(source)}>
      <span class="clip strong">{source.title}</span>
      {source.url && <span class="clip hint">{source.url}</span>}
    </button>
  );
  return (
    <Loaded query={sources}>
      {(rows) =>
        rows.length || offset ? (
          <>
            <Table
              label="Sources"
              rows={rows}
              idOf={({ id }) => id}
              columns={[
                { title: "Source", cell: entry },
                { title: "Passages", cell: ({ chunks }) => chunks.toLocaleString() },
                { title: "Learned", cell: ({ learned_at }) => <Time at={learned_at} /> },
                {
                  title: "Actions",
                  hidden: true,
                  cell: (row) => <IconButton icon="trash" label={`Forget ${row.title}`} onClick={() => remove(row)} />,
                },
              ]}
            />
            <Pager offset={offset} total={total} onChange={setOffset} />
            {open && <SourceDialog place={place} source={open} onClose={() => setOpen(undefined)} />}
          </>
        ) : (
          <Empty icon={BookOpen} title="Nothing learned yet">
            Upload a file, and the bot answers from it and cites the page.
          </Empty>
        )
      }
    </Loaded>
  );
}
