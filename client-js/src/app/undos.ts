/** What an app's calls have changed, and how to take them back. ./undoing does that. */

import { same } from "../core/json";
import type { Touched } from "../protocol";
import type { Command, UndoBasis, Untyped } from "./command";
import type { Registry } from "./registry";

const WRITES_KEPT = 1_000;
/** The latest writes are watched across each new one. For an older one, any new write counts as touching it. */
const WRITES_WATCHED = 30;
/** The hub's limit. */
const WITHDRAWN_KEPT = 200;

/** A command that is declared again and again, as `useCommand`'s is, has under this key what stays the same. */
export const OWNER = Symbol.for("tabwire.owner");
export const ownerOf = (command: Command & { [OWNER]?: unknown }): unknown => command[OWNER] ?? command;

export interface UndoStep extends UndoBasis {
  takeBack: () => unknown;
}

/** A call that may have changed something, and has not been undone. */
export interface Write {
  call: string;
  owner: unknown;
  /** Empty if it cannot be undone. */
  steps: UndoStep[];
  /** It did not say what its undo depends on. */
  vague: boolean;
  /** The state that its undo depends on, as it left it. */
  left: Untyped;
  /** The earlier writes that it touched, or left alone. For one that is not here, it is not known. */
  touched: WeakMap<Write, boolean>;
  /** What the person was last told stands in its way, and the id of what they have accepted. */
  told?: Touched;
  accepted?: string;
}

export class Undos {
  /** The calls that offered an undo and no longer do. */
  withdrawn: string[] = [];
  /** Oldest first. */
  writes: Write[] = [];

  constructor(private readonly app: Registry) {}

  /** Call this before a handler starts, and the returned function once it has ended. */
  track(call: string, command: Command, steps: UndoStep[]): () => void {
    const touchedOf = this.watch(this.writes.slice(-WRITES_WATCHED));
    const before = this.app.state.values();
    return () => {
      const touched = touchedOf();
      const after = this.app.state.values();
      const all = Object.keys({ ...before, ...after });
      const changed = all.filter((key) => !same(before[key], after[key]));
      const named = ({ dependsOn, changed }: UndoStep) => dependsOn ?? (changed && []);
      const keys = steps.flatMap((step) => named(step) ?? (changed.length ? changed : all));
      const left = Object.fromEntries(keys.map((key) => [key, after[key]]));
      if (steps.length || (this.writes.length && !command.readOnly))
        this.writes.push({ call, owner: ownerOf(command), steps, vague: !steps.every(named), left, touched });
      if (this.writes.length > WRITES_KEPT) this.withdraw(this.writes.splice(0, 1));
      // The handler may have had its own command withdrawn.
      if (steps.length && this.app.command(command.name) !== command) this.app.recheckUndos();
    };
  }

  clear(): void {
    this.writes = [];
    this.withdrawn = [];
  }

  withdraw(writes: Write[]): void {
    const calls = writes.filter(({ steps }) => steps.splice(0).length).map(({ call }) => call);
    if (!calls.length) return;
    this.withdrawn = [...this.withdrawn, ...calls].slice(-WITHDRAWN_KEPT);
    this.app.changed();
  }

  /** The state that a write's undo depends on as it is now, and what its checks say. */
  look({ left, steps }: Write, state = this.app.state.values()): { values: Untyped; said: string[] } {
    const said = steps.flatMap(({ changed }) => {
      try {
        const answer = changed?.();
        return typeof answer === "string" ? answer || [] : answer ? "" : [];
      } catch {
        return "";
      }
    });
    return { values: Object.fromEntries(Object.keys(left).map((key) => [key, state[key]])), said };
  }

  /** The returned function says for each of these writes whether it has been touched in between. */
  watch(writes: Write[]): () => WeakMap<Write, boolean> {
    const watched = writes.filter(({ steps, vague }) => steps.length && !vague);
    const looks = () => {
      this.app.flush();
      const state = this.app.state.values();
      return watched.map((write) => this.look(write, state));
    };
    const before = looks();
    return () => new WeakMap(looks().map((now, at) => [watched[at] as Write, !same(now, before[at])]));
  }
}
