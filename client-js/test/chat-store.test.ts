import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";
import { canUndo, type HubLink } from "../src/chat/discovery";
import { advance, apply, callsOf, EMPTY_LOG, type Log, lastSection } from "../src/chat/log";
import { ChatStore, type StoreOptions } from "../src/chat/store";
import type { Status } from "../src/core/connection";
import { HubError } from "../src/core/errors";
import { memoryShelf } from "../src/core/identity";
import { Listeners, Topics } from "../src/core/listeners";
import type { AppInfo, Call, Event, HubFrame, RequestBody } from "../src/protocol";

/** A connection whose requests the test answers one by one. */
class ScriptedLink {
  hub = "http://hub.test";
  status: Status = "online";
  problem: string | undefined;
  asked: { body: RequestBody; resolve: (value: unknown) => void; reject: (error: unknown) => void }[] = [];
  frames = new Topics<HubFrame>();
  statuses = new Listeners<Status>();
  on = (type: string, listener: (frame: HubFrame) => void) => this.frames.add(type, listener);
  onStatus = (listener: (status: Status) => void) => this.statuses.add(listener);
  certainty = "confirmed";
  onCertainty = () => () => {};
  onUserChange = () => () => {};
  request = (body: RequestBody) =>
    new Promise((resolve, reject) =>
      this.status === "online" ? this.asked.push({ body, resolve, reject }) : reject(new HubError("offline", "Away.")),
    );

  become(status: Status) {
    this.status = status;
    for (const { reject } of this.asked.splice(0)) reject(new HubError("offline", "Away."));
    this.statuses.tell(status);
  }

  async answer(type: RequestBody["type"], result?: unknown): Promise<Record<string, unknown>> {
    await settled();
    const request = this.asked.shift();
    assert.equal(request?.body.type, type);
    if (result instanceof Error) request.reject(result);
    else request.resolve(result);
    await settled();
    return { ...request.body };
  }

  opened = (id = "c1", seq = 0) => this.answer("open", { conversation: { id }, bot: {}, seq });

  events(after: number, ...events: Event[]) {
    this.frames.tell("events", { type: "events", conversation: "c1", after, seq: after + events.length, events });
  }

  delta(text: string) {
    this.frames.tell("delta", { type: "delta", conversation: "c1", run: "r", message: "m", text, reset: false });
  }
}

function chat(options: StoreOptions = {}) {
  const link = new ScriptedLink();
  const store = new ChatStore(link as unknown as HubLink, { shelf: memoryShelf(), ...options });
  store.start();
  return { link, store };
}

const said = (id: string, run?: string): Event => ({ type: "message", id, role: "user", text: id, run });
const ids = (log: Log) => log.pages.flat().flatMap(({ entries }) => entries.map(({ id }) => id));
const callOf = (changes: Partial<Call>) => ({ id: "k", run: "r0", batch: "b", status: "ok", ...changes }) as Call;
const missing = new HubError("not_found", "Gone.");

test("a repeated frame changes nothing, and a gap is fetched again", async () => {
  const { link, store } = chat();
  await link.opened();
  link.events(0, said("a"));
  link.events(0, said("a"));
  link.events(2, said("c"));
  link.events(3, said("d"));
  assert.equal(link.asked.length, 1);
  assert.equal((await link.opened("c1", 4)).after, 1);
  link.events(1, said("b"), said("c"), said("d"));
  assert.deepEqual(ids(store.state.log), ["a", "b", "c", "d"]);
});

test("the view is the same however the log is cut into frames", () => {
  const events = Array.from({ length: 120 }, (_, index): Event[] => {
    const run = `r${index}`;
    return [
      said(`m${index}`, run),
      { type: "run_started", run, kind: "turn" },
      { type: "call", call: callOf({ run }) },
      { type: "run_ended", run, status: "done" },
    ];
  }).flat();
  let log = EMPTY_LOG;
  for (const [after, event] of events.entries()) log = advance(log, { after, seq: after + 1, events: [event] }) as Log;
  assert.deepEqual(log, advance(EMPTY_LOG, { after: 0, seq: events.length, events }));
  assert.equal(log.pages.flat().length, 120);

  const undone = apply(log, { type: "call", call: callOf({ undo: "done" }) });
  assert.deepEqual(
    callsOf(undone.pages[0]?.[0]).map(({ undo }) => undo),
    ["done"],
  );
  assert.equal(lastSection(undone), lastSection(log));
});

test("a message added to 2,000 copies only the last page", () => {
  const log = Array.from({ length: 2001 }, (_, index) => said(`m${index}`)).reduce(apply, EMPTY_LOG);
  assert.equal(apply(log, said("more")).pages.filter((page, index) => page !== log.pages[index]).length, 1);
});

test("an unacknowledged message is resent with its id, after a reconnect and after a reload", async () => {
  const shelf = memoryShelf();
  const { link, store } = chat({ shelf });
  await link.opened();
  store.send("hello");
  await settled();
  const first = link.asked[0]?.body;
  link.become("offline");
  link.become("online");
  await link.opened();
  assert.deepEqual(link.asked[0]?.body, first);

  const reloaded = chat({ shelf });
  assert.equal((await reloaded.link.opened()).conversation, "c1");
  assert.deepEqual(await reloaded.link.answer("send"), first);
  reloaded.link.events(0, said(store.state.outbox[0]?.id as string));
  assert.deepEqual(reloaded.store.state.outbox, []);
});

test("a decision made offline fails and is never sent", async () => {
  const { link, store } = chat();
  await link.opened();
  link.become("offline");
  await assert.rejects(store.ask({ type: "decide", decisions: [{ interrupt: "i", action: "approve" }] }), /Away/);
  link.become("online");
  await link.opened();
  assert.deepEqual(link.asked, []);
});

test("a refused message is kept with its reason, and does not hold up the next", async () => {
  const { link, store } = chat();
  await link.opened();
  store.send("one");
  store.send("two");
  await link.answer("send", new HubError("rate_limited", "Slow down."));
  assert.equal((await link.answer("send")).text, "two");
  assert.match(store.state.outbox[0]?.error ?? "", /Slow down/);
});

test("a message to an expired conversation goes to a fresh one, after the page's variables", async () => {
  const { link, store } = chat();
  store.setVariables({ region: "North" });
  await link.opened();
  await link.answer("set_variables");
  link.events(0, said("old"));
  store.send("hello");
  await link.answer("send", missing);
  await link.answer("open", missing);
  assert.equal((await link.opened("c2")).conversation, undefined);
  assert.deepEqual((await link.answer("set_variables")).values, { region: "North" });
  assert.equal((await link.answer("send")).conversation, "c2");
  assert.deepEqual([ids(store.state.log), store.state.expired], [[], true]);
});

test("an old unsent message is not said in a new conversation without asking", async (context) => {
  context.mock.timers.enable({ apis: ["Date"] });
  const { link, store } = chat();
  await link.opened();
  link.become("offline");
  store.send("delete those");
  context.mock.timers.tick(86_400_000);
  link.become("online");
  await link.answer("open", missing);
  await link.opened("c2");
  assert.deepEqual(link.asked, []);
  assert.match(store.state.outbox[0]?.error ?? "", /Not sent/);
});

test("each bot keeps its own conversation", async () => {
  const shelf = memoryShelf();
  await chat({ shelf, bot: "guide" }).link.opened("c1");
  assert.equal((await chat({ shelf, bot: "other" }).link.opened("c2")).conversation, undefined);
  assert.equal((await chat({ shelf, bot: "guide" }).link.opened("c1")).conversation, "c1");
});

test("deltas give way to their message, and a late one is dropped", async () => {
  const { link, store } = chat();
  await link.opened();
  link.delta("Hel");
  link.delta("lo");
  assert.equal(store.state.live.drafts[0]?.text, "Hello");
  link.events(0, said("m", "r"));
  link.delta("!");
  assert.deepEqual(store.state.live.drafts, []);
});

test("listeners hear what happens now, and not the history", async () => {
  const { link, store } = chat();
  const heard: Event[] = [];
  store.onEvent((event) => heard.push(event));
  await link.opened("c1", 1);
  link.events(0, said("old"));
  link.events(1, said("new"));
  assert.deepEqual(heard, [said("new")]);
});

test("undo is offered only while the app is in the load that ran the call", () => {
  const app = { id: "a", load: "1" } as AppInfo;
  const calls = [callOf({ undo: "offered", app, load: "1" })];
  assert.deepEqual(
    [[app], [{ ...app, load: "2" }], []].map((apps) => canUndo(calls, apps)),
    [true, false, false],
  );
});
