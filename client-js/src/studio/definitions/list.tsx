/** The list of one kind's definitions, and the screen that joins it to their editor. */

import { Copy } from "lucide-preact";
import type { ComponentType } from "preact";
import { useState } from "preact/hooks";
import { avatarOf } from "../../ui/chat/header";
import { Button, IconButton, Notice } from "../../ui/controls";
import { Icon, type IconName } from "../../ui/icon";
import { go, href } from "../address";
import { api } from "../api";
import type { Stored } from "../api-types";
import type { Screen } from "../contributions";
import { Dialog } from "../parts/dialog";
import { TextField } from "../parts/fields";
import { Empty, Loaded, Page, Table } from "../parts/layout";
import { Time } from "../parts/text";
import { useQuery } from "../query";
import { Draft, type Named } from "./draft";
import { DefinitionEditor, type EditorProps, Standing } from "./editor";
import { confirmingEffects } from "./effects";
import { removeUsed } from "./uses";

interface Listed {
  kind: string;
  path: string;
  title: string;
  /** One of them, in a sentence: "bot". */
  noun: string;
  icon: IconName;
  about: string;
  renamable?: boolean;
  /** The fields that a new one starts with. */
  blank?: object;
  /** Stands beside the "New" button. */
  actions?: ComponentType<{ reload: () => void }>;
}

const PAGE = 50;

const titleOf = ({ draft }: Stored) => String(draft.title || draft.name);

function nameFor(title: string, noun: string): string {
  const plain = title.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const name = plain.replace(/[^a-z0-9]+/g, "_").replace(/^[^a-z]+|_$/g, "");
  return name.slice(0, 64) || (title && noun.toLowerCase().replaceAll(" ", "_"));
}

function NameField({ note, ...field }: { note?: string; value: string; onChange: (name: string) => void }) {
  const hint = `What pages, files and the API call it: a letter, then letters, digits, - or _. ${note ?? ""}`;
  return <TextField mono required label="Name" pattern="[a-zA-Z][a-zA-Z0-9_\-]{0,63}" hint={hint} {...field} />;
}

function RenameDialog({ kind, row, onClose }: { kind: string; row: Stored; onClose: () => void }) {
  const old = String(row.draft.name);
  const [name, setName] = useState(old);
  async function rename() {
    await api("POST /definitions/{kind}/{name}/rename", { kind, name: old, body: { name, revision: row.revision } });
    Draft.renamed(kind, old, name);
  }
  return (
    <Dialog
      title={`Rename ${titleOf(row)}`}
      submit="Rename"
      disabled={name === old}
      onSubmit={rename}
      onClose={onClose}
    >
      <NameField value={name} onChange={setName} />
      <p class="muted">
        Definitions that use it follow, and those that are published get a new version. Scripts, pages and conversations
        that have begun still ask for the old name.
      </p>
    </Dialog>
  );
}

function NewDialog(props: Listed & { from?: Stored; onClose: () => void }) {
  const { kind, path, noun, blank, renamable, from, onClose } = props;
  const [title, setTitle] = useState(from ? `${titleOf(from)} copy` : "");
  const [typed, setTyped] = useState<string>();
  const name = typed ?? nameFor(title, noun);
  async function create() {
    if (from)
      await api("POST /definitions/{kind}/{name}/copy", { kind, name: String(from.draft.name), body: { name, title } });
    else await api("POST /definitions/{kind}", { kind, body: { ...blank, name, title } as never });
    go(path, name);
  }
  return (
    <Dialog title={from ? `Copy ${titleOf(from)}` : `New ${noun}`} submit="Create" onSubmit={create} onClose={onClose}>
      <TextField label="Title" value={title} onChange={setTitle} />
      <NameField note={renamable ? undefined : "It cannot change later."} value={name} onChange={setTyped} />
    </Dialog>
  );
}

export function DefinitionList(props: Listed) {
  const { kind, path, title, noun, icon, about, actions: Actions } = props;
  const found = useQuery(() => api("GET /definitions/{kind}", { kind, brief: true }), [kind]);
  const [making, setMaking] = useState<{ from?: Stored }>();
  const [renaming, setRenaming] = useState<Stored>();
  const [sought, setSought] = useState("");
  const [most, setMost] = useState(PAGE);
  async function remove(row: Stored) {
    const name = String(row.draft.name);
    const work = () =>
      confirmingEffects("Delete", (confirm) => api("DELETE /definitions/{kind}/{name}", { kind, name, confirm }));
    if (await removeUsed({ kind, name }, titleOf(row), work)) Draft.forget(kind, name);
    found.reload();
  }
  const matches = (row: Stored) =>
    `${titleOf(row)} ${row.draft.name} ${row.broken.length ? "broken" : ""}`
      .toLowerCase()
      .includes(sought.toLowerCase());
  const matching = found.value?.filter(matches) ?? [];
  const broken = found.value?.filter((row) => row.broken.length).length ?? 0;
  const entry = (row: Stored) => (
    <a class="entry" href={href(path, String(row.draft.name))}>
      <span class="tile" aria-hidden="true">
        {row.draft.avatar ? avatarOf(String(row.draft.avatar)) : <Icon name={icon} />}
      </span>
      <span class="grow">
        <span class="strong clip">{titleOf(row)}</span>
        <span class="hint clip">{String(row.draft.description || row.draft.name)}</span>
      </span>
    </a>
  );
  const tools = (row: Stored) => (
    <>
      {props.renamable && (
        <IconButton icon="pencil" label={`Rename ${titleOf(row)}`} onClick={() => setRenaming(row)} />
      )}
      <IconButton icon={Copy} label={`Copy ${titleOf(row)}`} onClick={() => setMaking({ from: row })} />
      <IconButton icon="trash" label={`Delete ${titleOf(row)}`} onClick={() => remove(row)} />
    </>
  );
  const actions = (
    <>
      {Actions && <Actions reload={found.reload} />}
      <Button look="primary" icon="plus" onClick={() => setMaking({})}>
        New {noun}
      </Button>
    </>
  );
  return (
    <Page title={title} about={about} actions={actions}>
      {(sought || (found.value?.length ?? 0) > 8) && (
        <TextField
          hideLabel
          type="search"
          label={`Search ${title}`}
          placeholder="Search…"
          value={sought}
          onChange={setSought}
        />
      )}
      {broken > 0 && matching.length > most && (
        <Notice
          tone="danger"
          action={
            <Button small onClick={() => setSought("broken")}>
              Show
            </Button>
          }
        >
          {broken === 1 ? `One live ${noun} is` : `${broken} live ${noun}s are`} broken.
        </Notice>
      )}
      <Loaded query={found}>
        {(rows) =>
          rows.length ? (
            <Table
              label={title}
              rows={matching.slice(0, most)}
              idOf={({ draft }) => draft.name}
              columns={[
                { title: "Name", cell: entry },
                { title: "Status", cell: (row) => <Standing stored={row} /> },
                { title: "Edited", cell: (row) => <Time at={row.updated_at} /> },
                { title: "Actions", hidden: true, cell: tools },
              ]}
            />
          ) : (
            <Empty
              icon={icon}
              title={`No ${noun}s yet`}
              action={<Button onClick={() => setMaking({})}>Make your first {noun}</Button>}
            >
              It stays a private draft until you publish it.
            </Empty>
          )
        }
      </Loaded>
      {matching.length > most && (
        <Button onClick={() => setMost(most + 4 * PAGE)}>Show more ({matching.length - most} left)</Button>
      )}
      {making && <NewDialog {...props} from={making.from} onClose={() => setMaking(undefined)} />}
      {renaming && (
        <RenameDialog
          kind={kind}
          row={renaming}
          onClose={() => {
            setRenaming(undefined);
            found.reload();
          }}
        />
      )}
    </Page>
  );
}

export type DefinitionScreen<Definition> = Omit<Listed, "blank"> &
  Pick<EditorProps<Definition>, "tabs" | "aside"> & { order: number; blank?: Partial<Definition> };

export function definitionScreen<Definition extends Named>(options: DefinitionScreen<Definition>): Screen {
  const { kind, path, title, icon, order } = options;
  const view = ({ path: [name, tab] }: { path: string[] }) =>
    name ? <DefinitionEditor key={name} {...options} name={name} tab={tab} /> : <DefinitionList {...options} />;
  return { kind, path, title, icon, order, group: "Build", scope: "author", view };
}
