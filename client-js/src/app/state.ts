/** An app's published state: what it holds, what has changed, and when. It does no I/O. */

import { same, serialise } from "../core/json";
import type { Publish, Shared } from "../protocol";

/** The hub's limit. */
const MOST_KEYS = 256;

interface Entry {
  /** Undefined once removed. */
  value: unknown;
  bytes: number;
  /** The value of `State.rev` when this app last changed it. */
  rev: number;
  /** The value of `State.taken` when another app last changed it. */
  taken: number;
}

export class State {
  /** Counts this app's own changes. */
  rev = 0;
  /** Counts the changes to shared keys that came from other apps. */
  taken = 0;
  private readonly entries = new Map<string, Entry>();
  private readonly pendingChanges = new Map<string, unknown>();

  constructor(private readonly warn: (problem: string) => void) {}

  /** Only the last value set before a `commit` is ever serialised. */
  set(key: string, value: unknown): void {
    this.pendingChanges.set(key, value);
  }

  clear(): void {
    this.pendingChanges.clear();
    for (const key of this.entries.keys()) this.set(key, undefined);
  }

  values(): Record<string, unknown> {
    return Object.fromEntries(this.held().map(([key, { value }]) => [key, value]));
  }

  /** Applies what was set, keeping all values together within `budget` bytes, and returns what changed. */
  commit(budget: number): Pick<Publish, "rev" | "values" | "removed"> | undefined {
    // State set before the first welcome was fitted to a guess at the hub's limit.
    if (this.bytes() > budget) {
      for (const [key, entry] of this.held()) {
        if (!this.pendingChanges.has(key)) this.set(key, entry.value);
        entry.bytes = 0;
      }
    }
    const changed: [string, unknown][] = [];
    const removed: string[] = [];
    const batch = [...this.pendingChanges];
    this.pendingChanges.clear();
    for (const [key, raw] of batch) {
      const entry = this.entry(key);
      if (raw !== undefined && entry.value === undefined && this.held().length >= MOST_KEYS) {
        this.warn(`An app can publish ${MOST_KEYS} state keys. The rest are left out.`);
        continue;
      }
      entry.bytes = 0;
      let value: unknown;
      if (raw !== undefined) {
        // A value gets at most three quarters of the room that is left, so that later keys still fit.
        const fitted = serialise(raw, Math.floor((budget - this.bytes()) * 0.75));
        if (fitted.cut) this.warn(`State "${key}" is too large, so its end is cut off. Publish less.`);
        value = fitted.value;
        entry.bytes = fitted.bytes;
      }
      if (same(value, entry.value)) continue;
      entry.value = value;
      entry.rev = this.rev + 1;
      if (value === undefined) removed.push(key);
      else changed.push([key, value]);
    }
    if (changed.length || removed.length) return { rev: ++this.rev, values: Object.fromEntries(changed), removed };
  }

  /** Takes another app's value for a shared key. False if that changes nothing, or this app's value is newer. */
  take({ key, value = null, seen }: Shared): boolean {
    const entry = this.entry(key);
    if (entry.rev > seen || same(value, entry.value)) return false;
    const copy = serialise(value, Number.MAX_SAFE_INTEGER);
    Object.assign(entry, { value: copy.value, bytes: copy.bytes, taken: ++this.taken });
    return true;
  }

  changedSince(keys: readonly string[], rev: number, taken: number): boolean {
    return keys.some((key) => this.entry(key).rev > rev || this.entry(key).taken > taken);
  }

  private entry(key: string): Entry {
    const entry = this.entries.get(key) ?? { value: undefined, bytes: 0, rev: 0, taken: 0 };
    this.entries.set(key, entry);
    return entry;
  }

  private held(): [string, Entry][] {
    return [...this.entries].filter(([, entry]) => entry.value !== undefined);
  }

  private bytes(): number {
    return this.held().reduce((sum, [, entry]) => sum + entry.bytes, 0);
  }
}
