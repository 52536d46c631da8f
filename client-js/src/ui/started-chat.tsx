/** Chats that last as long as a component: for the Studio, the side panel and the small elements. */

import { useLayoutEffect, useMemo } from "preact/hooks";
import { type Chat, type ChatOptions, type ChatState, createChat } from "../chat";
import type { Connection } from "../core/connection";
import type { Card, Receipt } from "../protocol";
import { Allowed } from "./chat/allowed";
import { InboxCards } from "./chat/card";
import { ChatProvider } from "./chat/context";
import { ReceiptRows } from "./chat/receipts";
import { useStore } from "./hooks";
import { useChatLanguage } from "./words";

/** A new chat is made when `inputs` change. */
export function useStartedChat(options: ChatOptions, inputs: unknown[]): Chat {
  const chat = useMemo(() => createChat({ ...options, autoStart: false }), inputs);
  useChatLanguage(chat);
  useLayoutEffect(() => {
    chat.start();
    return chat.close;
  }, [chat]);
  return chat;
}

const useInboxChat = (connection: Connection) => useStartedChat({ connection, inboxOnly: true }, [connection]);

/** The connection's status, the open apps and the inbox. */
export const useInbox = (connection: Connection): ChatState => useStore(useInboxChat(connection));

/** Cards from the inbox, and receipts, for a screen that has no chat. */
export function StandaloneCards({
  connection,
  cards,
  receipts,
}: {
  connection: Connection;
  cards: Card[];
  receipts?: Receipt[];
}) {
  return (
    <ChatProvider chat={useInboxChat(connection)}>
      <ReceiptRows receipts={receipts} />
      <InboxCards cards={cards} />
    </ChatProvider>
  );
}

/** What has been allowed to callers, for a screen that has no chat. */
export function StandaloneAllowed({
  connection,
  commands,
}: {
  connection: Connection;
  commands?: (string | undefined)[];
}) {
  return (
    <ChatProvider chat={useInboxChat(connection)}>
      <Allowed boxed commands={commands} />
    </ChatProvider>
  );
}
