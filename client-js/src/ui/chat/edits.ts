/** The person's unfinished edits of cards, which the tab keeps across reloads until the page changes hands. */

import { useState } from "preact/hooks";
import { chatKey } from "../../core/identity";
import { fromJson, toJson } from "../../core/numbers";
import type { Fields } from "../schema";
import { useChat } from "./context";

/** By the id of the card's interrupt. */
type Edits = Record<string, Fields | undefined>;

const KEY = chatKey("edits");
/** A card that is answered elsewhere leaves its edit behind, so only the latest are kept. */
const KEPT = 20;

export function useEdits(): [Edits, (interrupt: string, edited?: Fields) => void] {
  const shelf = useChat().connection?.storage.tab;
  function saved(): Edits {
    try {
      return { ...fromJson(shelf?.get(KEY) ?? "{}") };
    } catch {
      return {};
    }
  }
  const [edits, setEdits] = useState(saved);
  function edit(interrupt: string, edited?: Fields) {
    const others = Object.entries(saved()).filter(([id]) => id !== interrupt);
    const all = edited ? [...others.slice(-KEPT), [interrupt, edited]] : others;
    shelf?.set(KEY, all.length ? toJson(Object.fromEntries(all)) : undefined);
    setEdits((old) => ({ ...old, [interrupt]: edited }));
  }
  return [edits, edit];
}
