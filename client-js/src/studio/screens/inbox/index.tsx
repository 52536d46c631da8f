/** Calls from outside the person's own chats that wait for their decision. */

import { Inbox } from "lucide-preact";
import { StandaloneAllowed, StandaloneCards, useInbox } from "../../../ui/started-chat";
import { type Contribution, Empty, Loading, Notice, Page, useStudio } from "../../kit";

function Waiting() {
  const { inbox: cards } = useInbox(useStudio().connection);
  return cards.length ? <span class="side-count">{cards.length}</span> : null;
}

function InboxScreen() {
  const { connection } = useStudio();
  const { inbox: cards, apps, problem } = useInbox(connection);
  return (
    <Page title="Inbox" about="Calls that wait for you: from API tokens, MCP clients, and bots that ask for your role.">
      {problem && <Notice tone="warning">{problem}</Notice>}
      {!apps && !problem && <Loading />}
      {apps && !cards.length && (
        <Empty icon={Inbox} title="Nothing is waiting">
          A call appears here the moment that it needs your approval.
        </Empty>
      )}
      <div class="stack roomy narrow">
        <StandaloneCards connection={connection} cards={cards} />
        <StandaloneAllowed connection={connection} />
      </div>
    </Page>
  );
}

export default {
  screens: [
    {
      path: "inbox",
      title: "Inbox",
      icon: Inbox,
      group: "Use",
      order: 1,
      scope: "approve",
      view: InboxScreen,
      badge: Waiting,
    },
  ],
} satisfies Contribution;
