/** What a tab keeps of a chat across reloads: which conversation is open, and what the hub has yet to acknowledge. */

import type { Shelf } from "../core/identity";
import type { Options, Translatable } from "../protocol";

export interface Outgoing {
  id: string;
  text: string;
  options?: Options;
  /** Unset until there is a conversation for it. */
  conversation?: string;
  writtenAt: number;
  /** Why it is held back until the person tries again. */
  error?: string;
  error_phrase?: Translatable;
}

export interface Saved {
  conversation?: string;
  outbox: Outgoing[];
  /** The options that the person has changed. They go with each message. */
  options?: Options;
}

export function load(shelf: Shelf, key: string): Saved {
  try {
    const saved = JSON.parse(shelf.get(key) ?? "");
    if (Array.isArray(saved.outbox)) return saved;
  } catch {
    // Nothing was saved, or the host page wrote over it.
  }
  return { outbox: [] };
}

/** If a message's conversation has gone, it is sent in the new one only while it is younger than this. */
const FRESH_MS = 60_000;

export function orphaned(outbox: Outgoing[], conversation: string, now: number): Outgoing[] {
  return outbox.map((item) => {
    if (item.conversation !== conversation) return item;
    const error = now - item.writtenAt > FRESH_MS ? "Not sent: its conversation has ended." : item.error;
    return { ...item, conversation: undefined, error };
  });
}
