/** The edits, regenerations and changes of version in the chaos run. */

import type { ChatStore } from "../../src/chat/store";
import { HubError } from "../../src/core/errors";
import { seen } from "./apps";
import { sleep } from "./wire";

type Request = Extract<Parameters<ChatStore["ask"]>[0], { type: "edit_message" | "regenerate" }>;

const shownTurns = ({ state }: ChatStore) =>
  state.log.pages.flat().filter(({ hidden, kind }) => !hidden && kind === "turn");

/** Asks by the same id until the hub answers. `chat` gives the present page's, which a reload replaces. */
async function insist(chat: () => ChatStore, request: Request): Promise<boolean> {
  const { conversation } = chat().state;
  for (; ; await sleep(50)) {
    try {
      const started = !(await chat().ask(request));
      seen.replacements.push({ conversation, id: request.id, started });
      return started;
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
      if (error.code !== "conflict") continue;
      seen.replacements.push({ conversation, id: request.id, started: false });
      return false;
    }
  }
}

/** Replaces one of the last turns, sometimes from two places at once. Gives the new message's text. */
export async function branch(chat: () => ChatStore, name: string, random: () => number): Promise<string | undefined> {
  const { run, entries: [message] = [] } = shownTurns(chat()).at(-Math.ceil(random() * 3)) ?? {};
  if (!run || message?.type !== "message") return undefined;
  const text = random() < 0.5 ? message.text : `work ${name}`;
  const changes = ([undefined, "keep", "undo", "undo"] as const)[Math.floor(random() * 4)];
  const what =
    text === message.text
      ? ({ type: "regenerate", run } as const)
      : ({ type: "edit_message", message: message.id, text } as const);
  const ids = random() < 0.3 ? [name, `${name} too`] : [name];
  const started = await Promise.all(ids.map((id) => insist(chat, { ...what, id, changes })));
  return started.includes(true) ? text : undefined;
}

/** Goes to another version of the last turn that has any. */
export async function flip(chat: ChatStore, random: () => number): Promise<void> {
  const { run, versions = [] } = shownTurns(chat).findLast(({ versions }) => versions) ?? {};
  const others = versions.filter((each) => each !== run);
  const other = others[Math.floor(random() * others.length)];
  if (other) await chat.ask({ type: "show_version", run: other }).catch(() => {});
}
