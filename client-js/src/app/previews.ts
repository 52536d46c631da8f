/** Runs a command's preview for as long as its card is open. */

import type { Connection } from "../core/client";
import { messageOf } from "../core/errors";
import type { Preview, PreviewEnd } from "../protocol";
import { argumentsFor } from "./command";
import type { Registry } from "./registry";

const TEXT_CHARS = 2_000;

/** Returns the function that handles a preview's frames. */
export function servePreviews(connection: Connection, appNamed: (name: string) => Registry) {
  const cards = new Map<string, AbortController>();
  const end = (interrupt: string) => {
    cards.get(interrupt)?.abort();
    cards.delete(interrupt);
  };
  connection.onStatus(() => {
    for (const interrupt of cards.keys()) end(interrupt);
  });
  return async (frame: Preview | PreviewEnd): Promise<void> => {
    end(frame.interrupt);
    if (frame.type === "preview_end") return;
    const { interrupt, ref } = frame;
    const command = appNamed(frame.app).command(frame.command);
    if (!command) return;
    const card = new AbortController();
    const { signal } = card;
    cards.set(interrupt, card);
    const clipped = (text: unknown) => (typeof text === "string" ? text.slice(0, TEXT_CHARS) : undefined);
    let text: string | undefined;
    let problem: string | undefined;
    try {
      const args = await argumentsFor(command, frame.arguments, frame.files && connection);
      text = clipped(!signal.aborted && (await command.preview?.(args, { signal })));
    } catch (error) {
      problem = clipped(messageOf(error));
    }
    if (!signal.aborted && (text || problem || ref))
      connection.send({ type: "previewed", interrupt, ref, text, problem });
  };
}
