/** The frame in which any kind of definition is edited: saving, conflicts, faults, publishing and tabs. */

import type { ComponentType } from "preact";
import { useMemo } from "preact/hooks";
import { Badge, Button, Notice, SCROLLS } from "../../ui/controls";
import { useAction, useStore } from "../../ui/hooks";
import { Icon } from "../../ui/icon";
import { href } from "../address";
import type { Fault, Stored } from "../api-types";
import { inOrder, type Tab } from "../contributions";
import { attempt, toast } from "../parts/dialog";
import { TextField } from "../parts/fields";
import { Loaded, Page, Section, Tabs } from "../parts/layout";
import { useQuery } from "../query";
import { Draft, type Editor, type Named } from "./draft";
import { Versions } from "./versions";
import { YamlView } from "./yaml-view";

export function Standing({ stored: { version, changed } }: { stored: Stored }) {
  if (!version) return <Badge>Draft</Badge>;
  return changed ? (
    <Badge tone="warning">Changed since v{version}</Badge>
  ) : (
    <Badge tone="success">Published v{version}</Badge>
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
      {faults.map((fault, at) => (
        <p key={at}>
          {fault.path.length > 0 && `${placeOf(fault)}: `}
          {fault.message}
        </p>
      ))}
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
  const { draft, stored, status, problem } = useStore(store);
  const loading = useQuery(() => (stored ? undefined : store.load()), [store]);
  const publishing = useAction();
  if (!draft || !stored) {
    return (
      <Page title={name}>
        <Loaded query={loading}>{() => null}</Loaded>
      </Page>
    );
  }

  const faults = problem ? [problem] : stored.faults;
  const publish = () =>
    publishing.run(() => attempt(async () => toast(`Published version ${(await store.publish()).version}`)));
  const editor: Editor<Definition> = {
    draft: draft as Definition,
    stored,
    faults,
    set: (patch) => store.set(patch),
    flush: () => store.flush(),
    publish,
    fault: (...path) => faults.find((fault) => path.every((part, at) => fault.path[at] === part))?.message,
  };
  const own = inOrder(props.tabs);
  const tabs = [...own, { id: "versions", title: "Versions" }, { id: "yaml", title: "YAML" }];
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
          {status === "saved" ? "Saved" : status === "unsaved" ? "Saving…" : "Not saved"}
        </span>
        <Button look="primary" disabled={publishing.busy || (status === "saved" && !stored.changed)} onClick={publish}>
          Publish
        </Button>
      </div>
      <div class="editor-panes">
        <div class="editor-main">
          <Tabs label={`Parts of ${name}`} tabs={tabs} current={current} link={(id) => href(path, name, id)} />
          <div class="editor-scroll" key={current} {...SCROLLS}>
            <div class="editor-form">
              {View && <View {...editor} />}
              {current === "versions" && <Versions store={store} stored={stored} />}
              {current === "yaml" && <YamlView store={store} />}
            </div>
          </div>
          <div class="editor-problems">
            <Problems store={store} faults={faults} />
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
