/** The conversations that staff may take over. */

import { MessagesSquare } from "lucide-preact";
import type { StaffedChat } from "../../api-types";
import { api, Badge, Empty, href, Loaded, Page, Table, Time, useQuery } from "../../kit";
import { Thread } from "./thread";

const POLL_MS = 3000;

export const useStaffedChats = (every = false) => useQuery(() => api("GET /takeovers", { every }), [every], POLL_MS);

function Standing({ chat: { status, staff, waiting_since } }: { chat: StaffedChat }) {
  if (status === "bot") return <Badge>With the bot</Badge>;
  if (status === "requested") return <Badge tone="warning">Needs a person</Badge>;
  return (
    <Badge tone={waiting_since ? "warning" : "accent"}>{waiting_since ? `Waits for ${staff}` : `With ${staff}`}</Badge>
  );
}

const placeOf = ({ bot, channel }: StaffedChat) => `${bot}, on ${channel ?? "the web"}`;

export function ChatTable({ chats }: { chats: StaffedChat[] }) {
  const entry = ({ conversation, name, reason, title }: StaffedChat) => (
    <a class="entry thread-entry" href={href("inbox", "conversations", conversation)}>
      <span class="grow">
        <span class="strong clip">{name || "Someone"}</span>
        <span class="hint clip">{reason ?? title}</span>
      </span>
    </a>
  );
  return (
    <Table
      label="Conversations"
      rows={chats}
      idOf={({ conversation }) => conversation}
      columns={[
        { title: "Person", cell: entry },
        { title: "Status", cell: (chat) => <Standing chat={chat} /> },
        { title: "Bot", cell: placeOf },
        { title: "Since", cell: ({ waiting_since, active_at }) => <Time at={waiting_since ?? active_at} /> },
      ]}
    />
  );
}

export function Conversations() {
  return (
    <Loaded query={useStaffedChats(true)}>
      {(chats) =>
        chats.length ? (
          <ChatTable chats={chats} />
        ) : (
          <Empty icon={MessagesSquare} title="No conversation to take over">
            Channels' conversations appear here, and web chats if their bot allows it under Staff.
          </Empty>
        )
      }
    </Loaded>
  );
}

export function ConversationPage({ conversation }: { conversation: string }) {
  const chat = useQuery(
    () => api("GET /conversations/{conversation}/takeover", { conversation }),
    [conversation],
  ).value;
  const back = <a href={href("inbox")}>Back to the Inbox</a>;
  return (
    <Page title={chat?.name || "Conversation"} about={chat && `With ${placeOf(chat)}`} actions={back}>
      <div class="thread thread-framed">
        <Thread conversation={conversation} />
      </div>
    </Page>
  );
}
