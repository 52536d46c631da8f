/** Uploads a chat's attachments, and reads them back. It is fetched when a file is first attached or shown. */

import type { Connection } from "../core/client";
import { base64, download, downloadArgument, FILE_REFERENCE, PART_BYTES, retrying } from "../core/file-parts";
import type { Attachment } from "../protocol";
import type { ChatStore } from "./store";

/** The files that go in one message with this one: the draft's, or those of a message that waits for them. */
function listWith({ state }: ChatStore, id: string) {
  const lists = [state.attachments, ...state.outbox.map(({ attachments }) => attachments)];
  return lists.find((list) => list?.some((file) => file.id === id));
}

/** Resolves with nothing if the file was removed on the way, or its conversation left. */
export async function upload(
  store: ChatStore,
  id: string,
  file: File,
  onProgress: (progress: number) => void,
): Promise<Attachment | undefined> {
  const connection = store.connection as Connection;
  // A file can be attached before the conversation is open.
  await new Promise<void>((resolve) => {
    const check = () => (store.state.info || !listWith(store, id)) && resolve(void stop());
    const stop = store.subscribe(check);
    check();
  });
  const message = store.state.outbox.find(({ attachments }) => attachments?.some((each) => each.id === id));
  const conversation = message?.conversation ?? store.state.conversation ?? "";
  const { name, size, type } = file;
  let part = 0;
  for (let list = listWith(store, id); list; list = listWith(store, id)) {
    const files = list.filter(({ status }) => status !== "failed").findIndex((each) => each.id === id) + 1;
    const data = await base64(file.slice(part * PART_BYTES, (part + 1) * PART_BYTES));
    // The last part is answered only once the file has been read.
    if ((part + 1) * PART_BYTES >= size) onProgress(1);
    const body = { type: "upload", conversation, id, name, media_type: type, size, part, data, files } as const;
    const { parts, attachment } = await retrying(connection, () => connection.request(body));
    if (attachment && listWith(store, id)) return attachment;
    part = parts;
    onProgress(Math.min((part * PART_BYTES) / size, 1));
  }
  // If this fails, the parts expire with their conversation.
  if (part) connection.request({ type: "remove_attachment", conversation, id }).catch(() => {});
}

export function read(store: ChatStore, id: string, thumbnail?: boolean): Promise<File> {
  const connection = store.connection as Connection;
  const { conversation = "" } = store.state;
  if (FILE_REFERENCE.test(id)) return downloadArgument(connection, id);
  return download(connection, (part) =>
    connection.request({ type: "read_attachment", conversation, id, part, thumbnail }),
  );
}
