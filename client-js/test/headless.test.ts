import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { createChat } from "../src/chat";
import type { Call, Event } from "../src/protocol";
import { fakeHub } from "./fake-hub";

async function openedChat(t: TestContext) {
  const hub = fakeHub(t);
  const chat = createChat({ connection: hub.connection });
  const asked = (type: string) => hub.sent("request").filter(({ body }) => body.type === type);
  const answer = (type: string, result?: unknown) =>
    hub.say({ type: "reply", ref: asked(type).at(-1)?.ref ?? 0, result });
  const opened = () => answer("open", { conversation: { id: "c" }, bot: {}, seq: 0 });
  let seq = 0;
  const log = (...events: Event[]) => hub.say({ type: "events", conversation: "c", after: seq, seq: ++seq, events });
  await hub.accept();
  await opened();
  return { hub, chat, asked, answer, opened, log };
}

const STARTED: Event = { type: "run_started", run: "r", kind: "turn" };
const waits = (interrupt: string, more: Partial<Call> = {}): Event => ({
  type: "call",
  call: {
    ...{ id: "k", run: "r", batch: "b", status: "waiting", arguments: { n: 1 }, handles: {}, ...more },
    interrupt: { kind: "approval", id: interrupt, input: {}, locked: [], changes: [] },
  } as Call,
});

test("messages hold what is being sent, what is being written, and the calls that follow a reply", async (t) => {
  const { hub, chat, log } = await openedChat(t);
  const lines = () => chat.state.messages.map(({ role, text, status, calls }) => [role, text, status, calls.length]);
  const { send } = chat;
  send("Hi");
  assert.deepEqual(lines(), [["user", "Hi", "sending", 0]]);
  const counts: number[] = [];
  chat.subscribe(({ messages }) => counts.push(messages.length));
  await log({ type: "message", id: chat.state.messages[0]?.id ?? "", role: "user", text: "Hi", run: "r" }, STARTED);
  assert.deepEqual(new Set(counts), new Set([1]));
  await hub.say({ type: "delta", conversation: "c", run: "r", message: "m", text: "On", reset: true });
  assert.deepEqual(lines()[1], ["assistant", "On", "streaming", 0]);
  await log({ type: "message", id: "m", role: "assistant", text: "On it", run: "r" }, waits("i"));
  assert.deepEqual(lines(), [
    ["user", "Hi", "done", 0],
    ["assistant", "On it", "done", 1],
  ]);
});

test("the state is plain and frozen, and keeps the parts that did not change", async (t) => {
  const { hub, chat, log } = await openedChat(t);
  await log(STARTED, waits("i"));
  const before = chat.state;
  assert.equal(chat.state, before);
  assert.deepEqual(structuredClone(before), before);
  assert.throws(() => Object.assign(before.waiting[0]?.arguments ?? {}, { n: 2 }), TypeError);
  await hub.say({ type: "apps", apps: [] });
  assert.deepEqual([before.apps, chat.state.apps], [undefined, []]);
  assert.ok(chat.state.messages === before.messages && chat.state.waiting === before.waiting);
});

test("an approval names the card that was shown, so it cannot cover the call once that has changed", async (t) => {
  const { chat, asked, log } = await openedChat(t);
  await log(STARTED, waits("first"));
  const shown = chat.state.waiting[0]?.id ?? "";
  await log(waits("second", { arguments: { n: 100 } }));
  chat.approve(shown).catch(() => {});
  const decisions = [{ interrupt: "first", action: "approve" }];
  assert.deepEqual(asked("decide")[0]?.body, { type: "decide", conversation: "c", decisions });
});

test("a card from elsewhere is answered in its own conversation, and a lost answer rejects", async (t) => {
  const { hub, chat, asked } = await openedChat(t);
  const { call } = waits("i") as { call: Call };
  await hub.say({ type: "inbox", cards: [{ conversation: "other", requested_by: "A script", call }] });
  assert.equal(chat.state.waiting[0]?.requestedBy, "A script");
  const rejected = assert.rejects(chat.reject("i", "No"), { code: "offline" });
  await hub.close();
  await rejected;
  assert.equal(Reflect.get(asked("decide")[0]?.body ?? {}, "conversation"), "other");
});

test("a socket leaves a conversation only when its last chat closes", async (t) => {
  const { hub, chat, asked, opened } = await openedChat(t);
  const next = createChat({ connection: hub.connection });
  chat.close();
  await opened();
  assert.equal(asked("leave").length, 0);
  next.close();
  assert.equal(asked("leave").length, 1);
});

test("no listener sees the last user's messages after a sign-out", async (t) => {
  const { hub, chat, log } = await openedChat(t);
  await log(STARTED, waits("i"));
  const seen: number[] = [];
  chat.subscribe(({ messages, waiting }) => seen.push(messages.length + waiting.length));
  hub.connection.signOut();
  assert.deepEqual(new Set(seen), new Set([0]));
});

test("on a server a chat does nothing, and an action says why", async () => {
  const chat = createChat();
  assert.deepEqual([chat.state.messages, chat.state.waiting, chat.connection], [[], [], undefined]);
  await assert.rejects(chat.stop(), /needs a connection/);
});
