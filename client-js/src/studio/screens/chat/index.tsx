/** The first screen: a chat across every app that the person has open. */

import { MessagesSquare } from "lucide-preact";
import { ChatView } from "../../../ui/chat/chat";
import { useStartedChat } from "../../../ui/started-chat";
import { type Contribution, useStudio } from "../../kit";

function ChatScreen() {
  const { connection } = useStudio();
  const chat = useStartedChat({ connection, botMenu: true, name: "home" }, [connection]);
  return (
    <div class="home">
      <h1 class="unseen">Chat</h1>
      <ChatView chat={chat} />
    </div>
  );
}

export default {
  screens: [
    { path: "chat", title: "Chat", icon: MessagesSquare, group: "Use", order: 0, scope: "chat", view: ChatScreen },
  ],
} satisfies Contribution;
