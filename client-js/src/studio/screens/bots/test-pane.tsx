/** The draft in a live chat, and the inspector of that chat. */

import { useLayoutEffect, useState } from "preact/hooks";
import { ChatView } from "../../../ui/chat/chat";
import { useStartedChat } from "../../../ui/started-chat";
import type { Bot } from "../../api-types";
import { type Editor, Tabs, useStore, useStudio } from "../../kit";
import { Inspector } from "./inspector";

const TABS = [
  { id: "chat", title: "Test" },
  { id: "inspector", title: "Inspector" },
];

export function TestPane({ draft: { name }, stored, flush }: Editor<Bot>) {
  const { connection, contributions } = useStudio();
  const [tab, setTab] = useState("chat");
  const chat = useStartedChat({ connection, bot: name, draft: true }, [name]);
  const { conversation, pages, seq, running, loaded, error } = useStore(chat);
  // Opening again fetches the title and the prompts that were just saved.
  useLayoutEffect(() => void ((loaded || error) && chat.reload()), [stored.revision]);
  const actions = contributions.flatMap(({ conversationActions }) => conversationActions ?? []);
  return (
    // What is tested must be what is on the screen. If it cannot be saved, the editor says so.
    <section class="test-pane" aria-label="Test" onFocusIn={() => flush().catch(() => {})}>
      <div class="test-bar">
        <Tabs label="Test views" tabs={TABS} current={tab} onChange={setTab} />
        {conversation &&
          pages.length > 0 &&
          actions.map((Action, at) => <Action key={at} bot={name} conversation={conversation} />)}
      </div>
      <div class="test-view" hidden={tab !== "chat"}>
        <ChatView chat={chat} />
      </div>
      {tab === "inspector" && conversation && (
        <Inspector key={conversation} conversation={conversation} seq={seq} running={running} />
      )}
    </section>
  );
}
