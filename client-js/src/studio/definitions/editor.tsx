/** The frame in which any kind of definition is edited: saving, conflicts, faults, publishing and tabs. */

import { Redo2, Undo2 } from "lucide-preact";
import type { ComponentType } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { Badge, Button, IconButton, Notice, SCROLLS } from "../../ui/controls";
import { useAction, useStore } from "../../ui/hooks";
import { Icon } from "../../ui/icon";
import { href } from "../address";
import type { CheckedDraft, Fault, Stored } from "../api-types";
import { inOrder, type Tab } from "../contributions";
import { attempt, confirm, toast } from "../parts/dialog";
import { TextField } from "../parts/fields";
import { Loaded, Page, Section, Tabs } from "../parts/layout";
import { useQuery } from "../query";
import { Draft, type Editor, type Named } from "./draft";
import { UsedBy } from "./uses";
import { Versions } from "./versions";
import { YamlView } from "./yaml-view";

const REFRESH = 4000;

export function Standing({ stored: { version, changed, broken } }: { stored: Stored }) {
  if (!version) return <Badge>Draft</Badge>;
  return (
    <span class="row">
      {changed ? (
        <Badge tone="warning">Changed since v{version}</Badge>
      ) : (
        <Badge tone="success">Published v{version}</Badge>
      )}
      {broken.length > 0 && (
        <span title={broken.map(({ message }) => message).join("\n")}>
          <Badge tone="danger">Broken</Badge>
        </span>
      )}
    </span>
  );
}

export function Identity<Definition extends Named>({ draft, set, fault }: Editor<Definition>) {
  const change = set as (patch: Partial<Named>) => void;
  return (
    <Section title="About">
      <TextField
        label="Title"
        placeholder={draft.name}
        value={draft.title}
        error={fault("title")}
        onChange={(title) => change({ title })}
      />
      <TextField
        label="Description"
        lines={2}
        value={draft.description}
        error={fault("description")}
        onChange={(description) => change({ description })}
      />
    </Section>
  );
}

/** Lists count from one, as people do. */
const placeOf = ({ path }: Fault) => path.map((part) => (typeof part === "number" ? part + 1 : part)).join(" › ");

function Faults({ faults }: { faults: Fault[] }) {
  return (
    <>
      {faults.map((fault, at) => (
        <p key={at}>
          {fault.path.length > 0 && `${placeOf(fault)}: `}
          {fault.message}
        </p>
      ))}
    </>
  );
}

/** What is wrong with the live version, and what may be with the draft. Neither stops the author. */
function Remarks({ stored: { broken, advice, changed, version } }: { stored: CheckedDraft }) {
  return (
    <>
      {broken.length > 0 && (
        <Notice tone="danger">
          <span class="strong">
            Version {version} is live, and broken. {changed && "Publish a draft that mends it."}
          </span>
          <Faults faults={broken} />
        </Notice>
      )}
      {advice.length > 0 && (
        <Notice>
          <Faults faults={advice} />
        </Notice>
      )}
    </>
  );
}

/** In a text field, a dialog or the pane beside the form, the keys keep their own meaning. */
function useUndoKeys(store: Draft): void {
  useLayoutEffect(() => {
    function pressed(event: KeyboardEvent) {
      const key = (event.ctrlKey || event.metaKey) && !event.altKey && event.key.toLowerCase();
      if (key !== "z" && key !== "y") return;
      const elsewhere = "textarea, input:not([type=checkbox], [type=radio]), .editor-aside";
      if (document.querySelector("dialog[open]") || (event.target as Element).closest(elsewhere)) return;
      event.preventDefault();
      store.move(key === "y" || event.shiftKey ? "redo" : "undo");
    }
    addEventListener("keydown", pressed);
    return () => removeEventListener("keydown", pressed);
  }, [store]);
}

function Steps({ store, stored }: { store: Draft; stored: Stored }) {
  useUndoKeys(store);
  async function discard() {
    const text = `The draft becomes version ${stored.version} again. You can undo this until you close the Studio.`;
    if (await confirm({ title: "Discard the draft?", text, action: "Discard draft" }))
      await attempt(() => store.discard(), "Draft discarded");
  }
  const { past, future } = store.history;
  return (
    <>
      <IconButton icon={Undo2} label="Undo" disabled={!past.length} onClick={() => store.move("undo")} />
      <IconButton icon={Redo2} label="Redo" disabled={!future.length} onClick={() => store.move("redo")} />
      {!!stored.version && stored.changed && (
        <Button look="quiet" onClick={discard}>
          Discard draft
        </Button>
      )}
    </>
  );
}

function Problems({ store, faults }: { store: Draft; faults: Fault[] }) {
  const { status, problem } = store.state;
  const button = (words: string, work: () => Promise<void>) => (
    <Button small onClick={() => attempt(work)}>
      {words}
    </Button>
  );
  if (status === "conflict") {
    const choices = [button("Load theirs", () => store.load()), button("Keep mine", () => store.overwrite())];
    return (
      <Notice tone="danger" action={choices}>
        {problem?.message} Your changes are not saved.
      </Notice>
    );
  }
  if (!faults.length) return null;
  const action =
    status === "failed" ? button("Try again", () => store.flush()) : button("Discard changes", () => store.load());
  return (
    <Notice tone={problem ? "danger" : "warning"} action={problem && action}>
      <span class="strong">{problem ? "Not saved." : "Fix this before publishing."}</span>
      <Faults faults={faults} />
    </Notice>
  );
}

export interface EditorProps<Definition> {
  kind: string;
  name: string;
  /** The address and title of the list that it belongs to. */
  path: string;
  title: string;
  tab?: string;
  tabs: Tab<Editor<Definition>>[];
  aside?: ComponentType<Editor<Definition>>;
}

export function DefinitionEditor<Definition extends Named>(props: EditorProps<Definition>) {
  const { kind, name, path, title, aside: Aside } = props;
  const store = useMemo(() => Draft.of(kind, name), [kind, name]);
  const { draft, stored, status, problem, yaml } = useStore(store);
  // What was saved on an earlier visit may be stale by now. What was not must show even with the hub out of reach.
  const [fresh, setFresh] = useState(status !== "saved");
  const loading = useQuery(() => store.refresh().then(() => setFresh(true)), [store], REFRESH);
  const publishing = useAction();
  if (!draft || !stored || !fresh) {
    return (
      <Page title={name}>
        <Loaded query={loading}>{() => null}</Loaded>
      </Page>
    );
  }

  const faults = problem ? [problem] : stored.faults;
  const typing = props.tab === "yaml" && !!yaml;
  async function applyAndPublish() {
    if (typing) await store.applyYaml();
    toast(`Published version ${(await store.publish()).version}`);
  }
  const publish = () => publishing.run(() => attempt(applyAndPublish));
  const savedWords = yaml ? "YAML not applied" : "Saved";
  const editor: Editor<Definition> = {
    draft: draft as Definition,
    stored,
    faults,
    set: (patch) => store.set(patch),
    flush: () => store.flush(),
    renamePart: (...names) => store.renamePart(...names),
    publish,
    fault: (...path) => faults.find((fault) => path.every((part, at) => fault.path[at] === part))?.message,
  };
  const own = inOrder(props.tabs);
  const tabs = [
    ...own,
    { id: "uses", title: "Used by" },
    { id: "versions", title: "Versions" },
    { id: "yaml", title: "YAML" },
  ];
  const current = (tabs.find(({ id }) => id === props.tab) ?? tabs[0])?.id;
  const View = own.find(({ id }) => id === current)?.view;
  return (
    <div class="editor">
      <div class="editor-bar">
        <a class="crumb" href={href(path)}>
          {title}
        </a>
        <Icon name="chevron" />
        <h1 class="clip">{editor.draft.title || name}</h1>
        <Standing stored={stored} />
        <span class="grow" />
        <span class="hint save-state" role="status" data-status={status}>
          {status === "saved" ? savedWords : status === "unsaved" ? "Saving…" : "Not saved"}
        </span>
        <Steps store={store} stored={stored} />
        <Button
          look="primary"
          disabled={publishing.busy || (status === "saved" && !stored.changed && !typing)}
          onClick={publish}
        >
          Publish
        </Button>
      </div>
      <div class="editor-panes">
        <div class="editor-main">
          <Tabs label={`Parts of ${name}`} tabs={tabs} current={current} link={(id) => href(path, name, id)} />
          <div class="editor-scroll" key={current} {...SCROLLS}>
            <div class="editor-form">
              {View && <View {...editor} />}
              {current === "uses" && <UsedBy kind={kind} name={name} />}
              {current === "versions" && <Versions store={store} stored={stored} />}
              {current === "yaml" && <YamlView store={store} />}
            </div>
          </div>
          <div class="editor-problems">
            {/* With no edits, the draft's faults are the live version's, which are told once. */}
            <Problems store={store} faults={problem || stored.changed ? faults : []} />
            <Remarks stored={stored} />
            {yaml && current !== "yaml" && (
              <Notice>
                You typed <a href={href(path, name, "yaml")}>YAML that is not applied</a>. It is kept, and is not part
                of the draft yet.
              </Notice>
            )}
          </div>
        </div>
        {Aside && (
          <div class="editor-aside">
            <Aside {...editor} />
          </div>
        )}
      </div>
    </div>
  );
}
