/** How the small elements find the page's chat, which may come, go or change its bot at any time. */

import { useLayoutEffect, useState } from "preact/hooks";
import type { Chat } from "../chat";
import type { Connection } from "../core/connection";
import { Listeners } from "../core/listeners";

/** A global, because chat.js and elements.js each carry a copy of this module. */
const CHATS = Symbol.for("tabwire.chats");
const page = globalThis as { [CHATS]?: { chats: Map<Element, Chat>; changes: Listeners } };
page[CHATS] ??= { chats: new Map(), changes: new Listeners() };
const { chats, changes } = page[CHATS];

export function setPageChat(element: Element, chat: Chat | undefined): void {
  if (chat) chats.set(element, chat);
  else chats.delete(element);
  changes.tell();
}

/** The chat with this id or, with no id, the first chat on this connection. */
export function usePageChat(connection: Connection, id?: string): Chat | undefined {
  const [, redraw] = useState({});
  useLayoutEffect(() => changes.add(() => redraw({})), []);
  return [...chats].find(([element, chat]) => (id ? element.id === id : chat.connection === connection))?.[1];
}
