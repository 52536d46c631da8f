/** What a page does for a call's card: its preview, and the values that exist only here. It is fetched on first use. */

import type { Connection } from "../core/client";
import type { Invoke, Prepare, Preview, PreviewEnd } from "../protocol";
import { Preparations } from "./preparing";
import { servePreviews } from "./previews";
import type { Registry } from "./registry";

export type CardFrame = Prepare | Preview | PreviewEnd;
export type Cards = ReturnType<typeof serveCards>;

export function serveCards(connection: Connection, appNamed: (name: string) => Registry) {
  const preparations = new Preparations(connection, appNamed);
  const preview = servePreviews(connection, appNamed);
  return {
    hear: (frame: CardFrame) => void (frame.type === "prepare" ? preparations.answer(frame) : preview(frame)),
    preparedFor: (invoke: Invoke) => preparations.take(invoke),
  };
}
