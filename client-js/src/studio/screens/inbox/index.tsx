/** What waits for the person: calls from outside their own chats, and conversations that need staff. */

import { Inbox } from "lucide-preact";
import { StandaloneAllowed, StandaloneCards, useInbox } from "../../../ui/started-chat";
import { type Contribution, Empty, Loading, Notice, TabbedPage, useStudio } from "../../kit";
import { ChatTable, ConversationPage, Conversations, useStaffedChats } from "./conversations";
import css from "./inbox.css";
import { LookUp } from "./look-up";
import { StaffSettings } from "./staff-settings";

function Count() {
  const { inbox: cards } = useInbox(useStudio().connection);
  const chats = useStaffedChats().value?.filter(({ waiting_since }) => waiting_since) ?? [];
  const count = cards.length + chats.length;
  return count ? <span class="side-count">{count}</span> : null;
}

function Waiting() {
  const { connection } = useStudio();
  const { inbox: cards, apps, problem } = useInbox(connection);
  const { value: chats, error } = useStaffedChats();
  return (
    <>
      {(problem ?? error) && <Notice tone="warning">{problem ?? error}</Notice>}
      {!(apps && chats) && !(problem ?? error) && <Loading />}
      {apps && chats && !cards.length && !chats.length && (
        <Empty icon={Inbox} title="Nothing is waiting">
          A call appears here the moment that it needs your approval, and a conversation when it needs a person.
        </Empty>
      )}
      {!!chats?.length && <ChatTable chats={chats} />}
      <div class="stack roomy narrow">
        <StandaloneCards connection={connection} cards={cards} />
        <StandaloneAllowed connection={connection} />
      </div>
    </>
  );
}

function InboxScreen({ path: [tab, conversation] }: { path: string[] }) {
  const { session } = useStudio();
  if (conversation) return <ConversationPage key={conversation} conversation={conversation} />;
  return (
    <TabbedPage
      path="inbox"
      title="Inbox"
      about="Calls that wait for your approval, and people who wait for staff."
      tab={tab}
      tabs={[
        { id: "waiting", title: "Waiting", view: Waiting },
        { id: "conversations", title: "Conversations", view: Conversations },
        ...(session.support ? [{ id: "look-up", title: "Look up", view: LookUp }] : []),
      ]}
    />
  );
}

export default {
  css,
  botTabs: [{ id: "staff", title: "Staff", order: 37, view: StaffSettings }],
  screens: [
    {
      path: "inbox",
      title: "Inbox",
      icon: Inbox,
      group: "Use",
      order: 1,
      scope: "approve",
      view: InboxScreen,
      badge: Count,
    },
  ],
} satisfies Contribution;
