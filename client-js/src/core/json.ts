/** Turns any value into JSON that the hub accepts, within a size. It cannot throw. */

import { messageOf } from "./errors";
import { fitsHub, narrowed } from "./numbers";

/** The hub takes 64 levels, and a frame wraps a value in a few. */
const DEEPEST = 58;
/** No MessagePack number or header is longer. */
const HEADER_BYTES = 5;
const NUMBER_BYTES = 9;
const CUT = "[cut: too large]";

export interface Serialised {
  /** A copy that shares nothing with the original. */
  value: unknown;
  /** Never less than its size on the wire. */
  bytes: number;
  /** Its end was left out, with a note in its place. */
  cut: boolean;
}

const encoder = new TextEncoder();

/** What stands for an object that JSON would empty or refuse. */
function standIn(value: object): unknown {
  const { toJSON, nodeType, nodeName, id, window } = value as Record<string, unknown>;
  if (typeof toJSON === "function") return toJSON.call(value);
  if (Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) return value;
  if (value instanceof Map) {
    return [...value.keys()].every((key) => typeof key === "string") ? Object.fromEntries(value) : [...value];
  }
  if (value instanceof Set) return [...value];
  if (value instanceof Error) return { name: value.name, message: value.message };
  if (value instanceof RegExp) return String(value);
  if (value instanceof Number || value instanceof String || value instanceof Boolean) return value.valueOf();
  if (value instanceof Blob) return `[${value.type || "Blob"}, ${value.size} bytes]`;
  if (value instanceof ArrayBuffer || value instanceof DataView) return `[${value.byteLength} bytes]`;
  if (value instanceof Promise) return "[Promise]";
  if (window === value) return "[Window]";
  if (nodeType && typeof nodeName === "string") return `<${nodeName.toLowerCase()}${id ? ` id="${id}"` : ""}>`;
  return value;
}

export function serialise(root: unknown, limit: number): Serialised {
  const ancestors = new Set<unknown>();
  let bytes = 0;
  let cut = false;

  function text(raw: string): string {
    const room = Math.max(limit - bytes, 0);
    let kept = raw.slice(0, room + 1);
    let size = /[^ -~\n]/.test(kept) ? encoder.encode(kept).length : kept.length;
    if (size > room) {
      cut = true;
      kept = kept.slice(0, encoder.encodeInto(kept, new Uint8Array(room)).read) + CUT;
      size = room + CUT.length;
    }
    bytes += size + HEADER_BYTES;
    return kept;
  }

  function note(words: string): string {
    cut = true;
    bytes += words.length + HEADER_BYTES;
    return words;
  }

  function list(items: ArrayLike<unknown>): unknown[] {
    const copy: unknown[] = [];
    for (let index = 0; index < items.length; index++) {
      if (bytes >= limit) return [...copy, note(`[cut: ${items.length - index} more items]`)];
      copy.push(read(items, index) ?? null);
    }
    return copy;
  }

  function record(fields: object): object {
    const entries: [string, unknown][] = [];
    for (const key of Object.keys(fields)) {
      if (bytes >= limit) {
        entries.push([note("..."), note(CUT)]);
        break;
      }
      const name = text(key);
      const value = read(fields, key);
      if (value !== undefined) entries.push([name, value]);
    }
    // Unlike assignment, this keeps a key named __proto__ as data.
    return Object.fromEntries(entries);
  }

  function read(holder: object, key: string | number): unknown {
    let original: unknown;
    let entered = false;
    try {
      original = (holder as Record<string, unknown>)[key];
      const value = original && typeof original === "object" ? standIn(original) : original;
      if (typeof value === "string") return text(value);
      if (typeof value === "bigint" && !fitsHub(value)) return text(String(value));
      if (typeof value === "number" || typeof value === "bigint") {
        bytes += NUMBER_BYTES;
        if (typeof value === "bigint") return narrowed(value);
        return Number.isFinite(value) ? value : null;
      }
      bytes += HEADER_BYTES;
      if (value === null || typeof value === "boolean") return value;
      if (typeof value !== "object") return undefined;
      if (ancestors.has(original)) return text("[circular]");
      if (ancestors.size >= DEEPEST) return text("[nested too deeply]");
      ancestors.add(original);
      entered = true;
      return Array.isArray(value) || ArrayBuffer.isView(value) ? list(value as unknown[]) : record(value);
    } catch (error) {
      return text(`[unreadable: ${messageOf(error)}]`);
    } finally {
      if (entered) ancestors.delete(original);
    }
  }

  const value = read([root], 0) ?? null;
  return { value, bytes, cut };
}

/** Equality of JSON values, whatever the order of their keys. */
export function same(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (!a || !b || typeof a !== "object" || typeof b !== "object" || Array.isArray(a) !== Array.isArray(b)) return false;
  const fields = Object.entries(a);
  return (
    fields.length === Object.keys(b).length &&
    fields.every(([key, value]) => Object.hasOwn(b, key) && same(value, b[key as keyof object]))
  );
}
