/** What a tab keeps of a chat across reloads: which conversation is open, and what the hub has yet to acknowledge. */

import type { Shelf } from "../core/identity";
import type { Options, Attachment as StoredAttachment, Translatable } from "../protocol";

/**
 * A file of a message, or of the draft. `kind`, `rows` and `notes` are known once the hub has read it.
 *
 * @example
 * const busy = chat.state.attachments.some((file: Attachment) => file.status === "uploading");
 */
export interface Attachment extends Omit<StoredAttachment, "kind">, Partial<Pick<StoredAttachment, "kind">> {
  /** Unset once its message is stored. A file that failed with no `error` was cut off by a reload. */
  status?: "uploading" | "ready" | "failed";
  /** From 0 to 1. At 1, the hub is reading it. */
  progress?: number;
  error?: string;
  error_phrase?: Partial<Translatable>;
}

export interface Outgoing {
  id: string;
  text: string;
  options?: Options;
  attachments?: Attachment[];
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
  /** The files that go with the next message. */
  attachments: Attachment[];
  /** The options that the person has changed. They go with each message. */
  options?: Options;
}

export function load(shelf: Shelf, key: string): Saved {
  try {
    // An upload ends with the page that held its file.
    const saved = JSON.parse((shelf.get(key) ?? "").replaceAll('"status":"uploading"', '"status":"failed"'));
    if (Array.isArray(saved.outbox)) return { attachments: [], ...saved };
  } catch {
    // Nothing was saved, or the host page wrote over it.
  }
  return { outbox: [], attachments: [] };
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
