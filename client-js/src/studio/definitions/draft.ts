/** A draft in an editor. It saves itself over the revision that it last saw, and never over someone else's. */

import { Observable } from "../../chat/observable";
import { messageOf } from "../../core/errors";
import { toJson } from "../../core/numbers";
import { ApiError, api, browser } from "../api";
import type { CheckedDraft, Fault, SavedDraft, YamlDraft } from "../api-types";
import { Cancelled, confirm } from "../parts/dialog";
import { confirmingEffects } from "./effects";
import { History } from "./history";

export interface Named {
  name: string;
  title?: string;
  description?: string;
}

export interface Editor<Definition> {
  /** Fields that have their default are missing. */
  draft: Definition;
  /** Merges, so a form keeps the fields that it does not know. */
  set(patch: Partial<Definition>): void;
  /** The first fault at this path or below it. */
  fault(...path: (string | number)[]): string | undefined;
  faults: Fault[];
  stored: CheckedDraft;
  /** Saves now, and fails if the draft cannot be saved. */
  flush(): Promise<void>;
  /** Renames a variable, a state or another part wherever the draft uses it, in templates and rules too. */
  renamePart(part: string, old: string, name: string): Promise<void>;
  /** Saves and publishes, and tells the author how that went. */
  publish(): void;
}

interface DraftState {
  draft?: object;
  stored?: CheckedDraft;
  status: "saved" | "unsaved" | "invalid" | "conflict" | "failed";
  problem?: Fault;
  /** Text that was typed in the YAML view and not applied, with the revision that it began from. */
  yaml?: YamlDraft;
}

const PAUSE = 500;
const RETRY = 4000;

const yamlKey = (kind: string, name: string) => `yaml:${kind}/${name}`;

/** A draft outlives its editor, so that what could not be saved, or can be undone, is still there on coming back. */
const drafts = new Map<string, Draft>();
addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some(({ state }) => state.status !== "saved")) event.preventDefault();
});

export class Draft extends Observable<DraftState> {
  history = new History();
  private timer: ReturnType<typeof setTimeout> | undefined;
  private saving: Promise<unknown> = Promise.resolve();

  private constructor(readonly key: { kind: string; name: string }) {
    const kept = browser.get(yamlKey(key.kind, key.name));
    super({ status: "saved", yaml: kept ? JSON.parse(kept) : undefined });
  }

  static of(kind: string, name: string): Draft {
    const draft = drafts.get(`${kind}/${name}`) ?? new Draft({ kind, name });
    drafts.set(`${kind}/${name}`, draft);
    return draft;
  }

  /** Unapplied YAML goes with a definition to its new name. */
  static renamed(kind: string, old: string, name: string): void {
    browser.set(yamlKey(kind, name), browser.get(yamlKey(kind, old)));
    drafts.delete(`${kind}/${name}`);
    Draft.forget(kind, old);
  }

  static forget(kind: string, name: string): void {
    clearTimeout(drafts.get(`${kind}/${name}`)?.timer);
    drafts.delete(`${kind}/${name}`);
    browser.set(yamlKey(kind, name), undefined);
  }

  /** Takes what the hub has, in place of what is here. */
  async load(): Promise<void> {
    this.adopt(await api("GET /definitions/{kind}/{name}", this.key));
  }

  /** Catches up with what others have saved or published, and with what has broken. Unsaved edits stay. */
  refresh(): Promise<void> {
    return this.inTurn(async () => {
      const latest = await api("GET /definitions/{kind}/{name}", this.key);
      const { stored, status } = this.state;
      const { version, broken } = latest;
      if (stored?.revision === latest.revision && stored.updated_at === latest.updated_at) {
        if (toJson(latest) !== toJson(stored)) this.update({ stored: latest });
      } else if (stored && status !== "saved") this.update({ stored: { ...stored, version, broken } });
      else {
        this.history = new History(); // Undo must not take back someone else's work.
        this.update({ stored: latest, draft: latest.draft });
      }
    });
  }

  /** Takes a draft that the hub has made, as one step that can be undone. */
  adopt(stored: CheckedDraft): void {
    this.history.endStep();
    if (this.state.draft) this.history.record(this.state.draft, stored.draft);
    this.history.endStep();
    this.update({ stored, draft: stored.draft, status: "saved", problem: undefined });
  }

  set(patch: object): void {
    const draft = { ...this.state.draft, ...patch };
    this.history.record(this.state.draft ?? {}, draft);
    this.show(draft);
  }

  move(way: "undo" | "redo"): void {
    const draft = this.history.move(way, this.state.draft ?? {});
    if (draft) this.show(draft);
  }

  /** Goes back to the published version. */
  discard(): Promise<void> {
    return this.replace((body) => api("POST /definitions/{kind}/{name}/discard", { ...this.key, body }));
  }

  async renamePart(part: string, old: string, name: string): Promise<void> {
    await this.flush();
    await this.replace((seen) =>
      api("POST /definitions/{kind}/{name}/rename-part", { ...this.key, body: { ...seen, part, old, name } }),
    );
  }

  typeYaml(yaml: YamlDraft | undefined): void {
    browser.set(yamlKey(this.key.kind, this.key.name), yaml && JSON.stringify(yaml));
    this.update({ yaml });
  }

  async applyYaml(): Promise<void> {
    const { yaml, stored, status } = this.state;
    if (!yaml) return;
    if (yaml.revision !== stored?.revision || status !== "saved") {
      const text = "The draft has changed since you began this text, which would take its place. You can undo that.";
      if (!(await confirm({ title: "Replace the newer draft?", text, action: "Replace" }))) throw new Cancelled();
    }
    await this.replace((seen) =>
      api("PUT /definitions/{kind}/{name}/yaml", { ...this.key, body: { ...yaml, ...seen } }),
    );
    if (this.state.yaml === yaml) this.typeYaml(undefined);
  }

  /** Has the hub replace the draft. `change` is given the revision that this editor has seen. */
  replace(change: (seen: { revision: number }) => Promise<CheckedDraft>): Promise<void> {
    return this.inTurn(async () => this.adopt(await change({ revision: this.state.stored?.revision ?? 0 })));
  }

  async flush(): Promise<void> {
    do await this.save();
    while (this.state.status === "unsaved");
    if (this.state.status !== "saved") throw new Error(`The draft is not saved. ${this.state.problem?.message}`);
  }

  async publish(): Promise<CheckedDraft> {
    await this.flush();
    const publishing = this.saving.then(async () => {
      const body = { revision: this.state.stored?.revision ?? 0 };
      const stored = await confirmingEffects("Publish", (confirm) =>
        api("POST /definitions/{kind}/{name}/publish", { ...this.key, body, confirm }),
      );
      this.update({ stored });
      return stored;
    });
    this.saving = publishing.catch((error) => error.code === "conflict" && this.fail(error));
    return publishing;
  }

  /** Ends a conflict in favour of what is here. */
  async overwrite(): Promise<void> {
    const stored = await api("GET /definitions/{kind}/{name}", this.key).catch((error) => {
      if (error.code !== "not_found") throw error;
      return api("POST /definitions/{kind}", { kind: this.key.kind, body: this.state.stored?.draft as never });
    });
    this.update({ stored, status: "unsaved", problem: undefined });
    await this.flush();
  }

  private show(draft: object): void {
    this.update({ draft, status: this.state.status === "conflict" ? "conflict" : "unsaved" });
    this.saveIn(PAUSE);
  }

  /** Requests about one draft go one at a time, since each needs the revision that the last one gave. */
  private inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.saving.then(work);
    this.saving = done.catch(() => {});
    return done;
  }

  private saveIn(milliseconds: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.save(), milliseconds);
  }

  private save(): Promise<unknown> {
    this.saving = this.saving.then(async () => {
      const { draft, stored, status } = this.state;
      if (!stored || (status !== "unsaved" && status !== "failed")) return;
      try {
        const body = { draft, revision: stored.revision } as SavedDraft;
        const saved = await api("PUT /definitions/{kind}/{name}", { ...this.key, body });
        this.update({ stored: saved, problem: undefined, status: this.state.draft === draft ? "saved" : "unsaved" });
      } catch (error) {
        // A refusal of what has been typed over since is no news.
        if (this.state.draft === draft || (error as ApiError).code !== "invalid") this.fail(error);
      }
    });
    return this.saving;
  }

  private fail(error: unknown): void {
    const { code, path = [] } = error instanceof ApiError ? error : { code: "internal", path: [] };
    const status = code === "conflict" || code === "invalid" ? code : "failed";
    this.update({ status, problem: { path, message: messageOf(error).replace(`${path.join(".")}: `, "") } });
    if (code === "offline") this.saveIn(RETRY);
  }
}
