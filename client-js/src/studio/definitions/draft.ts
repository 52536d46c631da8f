/** A draft in an editor. It saves itself over the revision that it last saw, and never over someone else's. */

import { Observable } from "../../chat/observable";
import { messageOf } from "../../core/errors";
import { ApiError, api } from "../api";
import type { CheckedDraft, Fault, SavedDraft } from "../api-types";
import { confirmingEffects } from "./effects";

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
  /** Saves and publishes, and tells the author how that went. */
  publish(): void;
}

interface DraftState {
  draft?: object;
  stored?: CheckedDraft;
  status: "saved" | "unsaved" | "invalid" | "conflict" | "failed";
  problem?: Fault;
}

const PAUSE = 500;
const RETRY = 4000;

/** A draft outlives its editor, so that what could not be saved is still there on coming back. */
const drafts = new Map<string, Draft>();
addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some(({ state }) => state.status !== "saved")) event.preventDefault();
});

export class Draft extends Observable<DraftState> {
  private timer: ReturnType<typeof setTimeout> | undefined;
  private saving: Promise<unknown> = Promise.resolve();

  private constructor(readonly key: { kind: string; name: string }) {
    super({ status: "saved" });
  }

  static of(kind: string, name: string): Draft {
    const known = drafts.get(`${kind}/${name}`);
    const draft = known && known.state.status !== "saved" ? known : new Draft({ kind, name });
    drafts.set(`${kind}/${name}`, draft);
    return draft;
  }

  static forget(kind: string, name: string): void {
    clearTimeout(drafts.get(`${kind}/${name}`)?.timer);
    drafts.delete(`${kind}/${name}`);
  }

  /** Takes what the hub has, in place of what is here. */
  async load(): Promise<void> {
    this.adopt(await api("GET /definitions/{kind}/{name}", this.key));
  }

  adopt(stored: CheckedDraft): void {
    this.update({ stored, draft: stored.draft, status: "saved", problem: undefined });
  }

  set(patch: object): void {
    const { draft, status } = this.state;
    this.update({ draft: { ...draft, ...patch }, status: status === "conflict" ? status : "unsaved" });
    this.saveIn(PAUSE);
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
