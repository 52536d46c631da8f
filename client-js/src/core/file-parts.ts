/** Files travel on the socket in parts, so they need no CSP rule, cookie or second credential. Loaded on demand. */

import type { FilePart } from "../protocol";
import type { Connection } from "./client";

export const PART_BYTES = 512 * 1024;

/** How a file stands in a call's arguments: its conversation, and its key. */
export const FILE_REFERENCE = /^tabwire-file:([\da-f]+)\/([\da-f]+)$/;

export async function base64(blob: Blob): Promise<string> {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  let binary = "";
  // In pieces, because the number of arguments in one call is limited.
  for (let at = 0; at < bytes.length; at += 8192) binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(binary);
}

function bytesOf(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

/** Asks again after each break in the connection, so `ask` must be safe to repeat. */
export async function retrying<Reply>(connection: Connection, ask: () => Promise<Reply>): Promise<Reply> {
  for (;;) {
    await connection.ready();
    try {
      return await ask();
    } catch (error) {
      if ((error as { code?: string }).code !== "offline") throw error;
      // A socket that is closing still counts as online for a moment.
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  }
}

export async function download(connection: Connection, read: (part: number) => Promise<FilePart>): Promise<File> {
  const pieces: Uint8Array<ArrayBuffer>[] = [];
  for (;;) {
    const { name, media_type: type, parts, data } = await retrying(connection, () => read(pieces.length));
    if (pieces.push(bytesOf(data)) >= parts) return new File(pieces, name, { type });
  }
}

export function downloadArgument(connection: Connection, reference: string): Promise<File> {
  const [, conversation = "", key = ""] = FILE_REFERENCE.exec(reference) ?? [];
  return download(connection, (part) => connection.request({ type: "read_file", conversation, key, part }));
}
