/** The side panel: the owner's chat, aimed at the active tab. */

import { render } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import type { Chat } from "../chat";
import { webStorage } from "../core/identity";
import { ChatView } from "../ui/chat/chat";
import chatCss from "../ui/chat/chat.css";
import { useStore } from "../ui/hooks";
import { useStartedChat } from "../ui/started-chat";
import { adoptStyles } from "../ui/styles";
import { activeTab, Browser } from "./browser";
import { Enrol } from "./enrol";
import css from "./panel.css";
import { SiteBar } from "./site-bar";
import { appsIn, connectAsOwner, type Enrolment, keep, Stored } from "./stored";

const stored = new Stored();
const browser = new Browser();

function Enrolled({ enrolment }: { enrolment: Enrolment }) {
  const connection = useMemo(() => connectAsOwner(enrolment), [enrolment]);
  // Not sessionStorage, which goes when the panel is closed.
  const shelf = useMemo(() => webStorage(enrolment.hub).browser, [enrolment]);
  useLayoutEffect(() => () => connection.leave(), [connection]);
  const chat: Chat = useStartedChat({ connection, shelf, botMenu: true, tab: target }, [connection]);
  const { status, problem, apps, info } = useStore(chat);
  useLayoutEffect(() => void (info && keep({ conversation: info.id })), [info?.id]);
  const surroundings = useStore(browser);
  const inTab = appsIn(surroundings.tab, useStore(stored), apps);

  async function target(): Promise<string | undefined> {
    const here = appsIn(await activeTab(), await stored.latest(), chat.state.apps);
    // A message names one of the hub's tabs, and a page with both an app of its own and WebMCP tools is two.
    for (const { id, tab } of here) {
      const paired = chat.state.members.some((member) => member.id === id);
      if (tab !== here[0]?.tab && !paired) await chat.pair(id);
    }
    return here[0]?.tab;
  }

  if (status === "refused") return <Enrol before={enrolment} problem={problem} />;
  return (
    <>
      <SiteBar {...surroundings} enrolment={enrolment} apps={inTab} />
      <div class={inTab.length ? "talk aimed" : "talk"}>
        <ChatView chat={chat} />
      </div>
    </>
  );
}

function Panel() {
  const { loaded, enrolment } = useStore(stored);
  return (
    <main class="tabwire side">
      <h1 class="unseen">Tabwire</h1>
      {loaded && (enrolment ? <Enrolled key={enrolment.token} enrolment={enrolment} /> : <Enrol />)}
    </main>
  );
}

adoptStyles(document, chatCss, css);
render(<Panel />, document.body);
