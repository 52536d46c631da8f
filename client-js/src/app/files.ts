/** Puts a `File` in place of each reference to one in a call's arguments. It is fetched when a call first has any. */

import type { Connection } from "../core/client";
import { downloadArgument, FILE_REFERENCE } from "../core/file-parts";

/** A call's preview, its card and its handler each need the file. This is on the connection, which all parts share. */
const FETCHED = Symbol.for("tabwire.files");
const KEPT_MS = 60_000;

function fileOf(connection: Connection & { [FETCHED]?: Map<string, Promise<File>> }, reference: string): Promise<File> {
  connection[FETCHED] ??= new Map();
  const fetched = connection[FETCHED];
  let file = fetched.get(reference);
  if (!file) {
    // With `toJSON`, the hub sees that the page's schema has left this argument as it was.
    file = downloadArgument(connection, reference).then((whole) =>
      Object.defineProperty(whole, "toJSON", { value: () => reference }),
    );
    const forget = () => fetched.delete(reference);
    file.then(() => setTimeout(forget, KEPT_MS), forget);
    fetched.set(reference, file);
  }
  return file;
}

export async function withFiles<Value>(connection: Connection, value: Value): Promise<Value> {
  const references = new Set<string>();
  replaced(value, (reference) => references.add(reference));
  const files = await Promise.all([...references].map(async (each) => [each, await fileOf(connection, each)] as const));
  const byReference = new Map(files);
  return replaced(value, (reference) => byReference.get(reference)) as Value;
}

function replaced(value: unknown, replace: (reference: string) => unknown): unknown {
  if (typeof value === "string") return FILE_REFERENCE.test(value) ? replace(value) : value;
  if (Array.isArray(value)) return value.map((item) => replaced(item, replace));
  if (!value || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, replaced(part, replace)]));
}
