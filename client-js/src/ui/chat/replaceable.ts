/** Whether a turn can still be edited or regenerated. The hub refuses that once staff have spoken or acted after it. */

import { useLayoutEffect, useState } from "preact/hooks";
import { callsOf, type Section } from "../../chat";
import { useChat } from "./context";

const settledByPages = new WeakMap<Section[][], Set<string | undefined>>();

const byStaff = (section: Section) => section.kind === "takeover" || callsOf(section).some(({ staff }) => staff);

/** The runs up to the last thing that staff did, and the bot's answer to what was said to them. */
function settled(pages: Section[][]): Set<string | undefined> {
  let runs = settledByPages.get(pages);
  if (!runs) {
    const sections = pages.flat();
    const count = sections.findLastIndex(byStaff) + 1;
    const answered = count > 0 && sections[count]?.run?.startsWith("turn:after:");
    runs = new Set(sections.slice(0, answered ? count + 1 : count).map(({ run }) => run));
    settledByPages.set(pages, runs);
  }
  return runs;
}

/** It draws its component again only when the answer changes. */
export function useReplaceable(run: string | null | undefined): boolean {
  const chat = useChat();
  const ask = () => !!run && !settled(chat.state.pages).has(run);
  const [, show] = useState(ask);
  useLayoutEffect(() => chat.subscribe(() => show(ask())), [chat, run]);
  return ask();
}
