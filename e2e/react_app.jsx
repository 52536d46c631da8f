// An app for test_react.py. The same tree is rendered on a server and hydrated in the browser.
/** @jsxRuntime automatic @jsxImportSource react */
import { createContext, StrictMode, useContext, useEffect, useState } from "react";
import { CallView, TabwireChat, TabwireProvider, useChat, useCommand } from "./src/react";

const Currency = createContext("none");
const input = { type: "object", properties: { body: { type: "string" }, total: { type: "integer" } } };

function Receipt({ result }) {
  useEffect(() => {
    window.mounted++;
    return () => void window.mounted--;
  }, []);
  return <output className="ours">{`${result} ${useContext(Currency)}`}</output>;
}

function Commands() {
  const [bonus, setBonus] = useState(0);
  useCommand({
    name: "bill",
    description: "Bill.",
    input,
    run: ({ total }) => ++window.runs && total,
    // It throws until `total` has arrived.
    card({ args }) {
      const [likes, setLikes] = useState(0);
      return <button onClick={() => setLikes(likes + 1)}>{`Total ${args.total.toFixed(2)} +${bonus} ♥${likes}`}</button>;
    },
    render: ({ status, result }) => status === "done" && <Receipt result={result} />,
  });
  useCommand({ name: "plain", description: "Plain.", run: () => 7 });
  useCommand({ name: "broken", description: "Break.", input, run() {}, card: () => window.no.such.thing });
  useCommand({
    name: "pick",
    description: "Pick.",
    input,
    ask: ({ args, respond }) => (
      <button disabled={!respond} onClick={() => respond("Tuesday")}>{`Pick ${args.body?.slice(0, 4)}`}</button>
    ),
  });
  return <button onClick={() => setBonus(bonus + 1)}>Bonus</button>;
}

function Composer() {
  const { send } = useChat();
  return <button onClick={() => send("From mine")}>My send</button>;
}

function Own() {
  const { chat, messages, waiting, approve } = useChat();
  return (
    <>
      {messages.map(({ id, text }) => <p key={id}>{text}</p>)}
      {waiting.map((call) => (
        <div key={call.id}>
          <CallView chat={chat} call={call} />
          <button onClick={() => approve(call.id)}>My approve</button>
        </div>
      ))}
      <Composer />
    </>
  );
}

const First = () => (
  <TabwireChat
    prompts={["Bill them"]}
    renderers={{ plain: (result) => <Receipt result={result} /> }}
    onCall={({ status }) => window.statuses.push(status)}
  />
);
const Second = () => <TabwireChat composer={<Composer />} />;

function Routes() {
  const [route, setRoute] = useState(0);
  const Route = [First, Second, Own][route];
  return (
    <>
      <button onClick={() => setRoute(route + 1)}>Next route</button>
      <Route />
    </>
  );
}

export const app = (
  <StrictMode>
    <TabwireProvider name="desk" title="Desk" hub="HUB_URL" token={() => null}>
      <Currency.Provider value="EUR">
        <Commands />
        <Routes />
      </Currency.Provider>
    </TabwireProvider>
  </StrictMode>
);
