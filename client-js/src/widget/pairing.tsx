/** `<tabwire-pairing>`: the group of the page's chat or, with no chat, of a conversation of its own. */

import { useEffect, useMemo } from "preact/hooks";
import { createChat } from "../chat";
import type { Connection } from "../core/connection";
import { ChatProvider } from "../ui/chat/context";
import { GroupControl } from "../ui/chat/group";
import { Failure } from "../ui/controls";
import { useStore } from "../ui/hooks";
import { useChatLanguage } from "../ui/words";
import { usePageChat } from "./page-chat";

export function Pairing({ connection, chat, bot }: { connection: Connection; chat?: string; bot?: string }) {
  const shared = usePageChat(connection, chat);
  const own = useMemo(() => createChat({ connection, bot, name: "pairing", autoStart: false }), [connection, bot]);
  useChatLanguage(own);
  const shown = shared ?? own;
  // This effect runs late, which gives a chat further down the page time to appear first.
  useEffect(() => {
    if (!shared && !chat) own.start();
    return own.close;
  }, [shared, chat, own]);
  const { problem, error } = useStore(shown);
  return (
    <div class="metric stack">
      <Failure error={chat && !shared ? `This page has no <tabwire-chat id="${chat}">.` : (problem ?? error)} />
      <ChatProvider chat={shown}>
        <GroupControl />
      </ChatProvider>
    </div>
  );
}
