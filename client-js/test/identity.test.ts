import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { connect } from "../src/app";
import { ChatStore } from "../src/chat/store";
import { compareUsers } from "../src/core/tokens";
import { CloseCode } from "../src/protocol";
import { fakeHub, invoke, never, settled } from "./fake-hub";

const jwt = (claims: object) => `head.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.signature`;

async function signedIn(t: TestContext) {
  const hub = fakeHub(t, { token: () => "first" });
  const app = connect({ name: "app", connection: hub.connection });
  await hub.accept({ role: "user", user: "ada" });
  /** The hub turns down the new token on the open socket, and then says whose it is. */
  async function becomeBob() {
    await hub.close(CloseCode.UNAUTHENTICATED);
    await hub.accept({ role: "user", user: "bob" });
    await hub.accept({ role: "user", user: "bob" });
  }
  return { hub, app, becomeBob };
}

test("two tokens are compared in the page only where that is certain", () => {
  const ada = jwt({ sub: "ada", org: "a", name: "???>>>", exp: 1 });
  assert.equal(compareUsers(ada, jwt({ sub: "ada", org: "a", name: "???>>>", exp: 2, jti: "x" })), "same");
  assert.equal(compareUsers(ada, jwt({ sub: "bob", org: "a" })), "other");
  for (const unsure of [jwt({ sub: "ada", org: "b" }), "opaque", "a.b.c", undefined]) {
    assert.equal(compareUsers(ada, unsure), "unknown");
  }
});

test("a request waits until the hub has said that a new opaque token is the same user's", async (t) => {
  const { hub } = await signedIn(t);
  hub.connection.signIn(() => "second", false);
  void hub.connection.request({ type: "discover" });
  await settled();
  assert.deepEqual([hub.sent("renew").length, hub.sent("request").length], [1, 0]);
  await hub.say({ type: "renewed" });
  assert.deepEqual([hub.sent("request").length, hub.wires.length, hub.connection.userChanges], [1, 1, 0]);
});

test("the next user has a new instance and load, and none of the last one's calls, results or undos", async (t) => {
  const { hub, app, becomeBob } = await signedIn(t);
  const ran: string[] = [];
  app.command({ name: "pay", run: (_, call) => call.undo(() => ran.push("undo")) });
  app.command({
    name: "hang",
    run: (_, { signal }) => new Promise(() => signal.addEventListener("abort", () => ran.push("abort"))),
  });
  app.command({ name: "queued", run: () => ran.push("queued") });
  await hub.say(invoke("a", "pay"), invoke("b", "hang"), invoke("c", "queued"));
  hub.connection.signIn("second");
  hub.frames.splice(1);
  await becomeBob();
  await hub.say(invoke("d", "pay", { undo: "a" }));
  assert.deepEqual([ran, hub.outcomes()], [["abort"], ["d not_run"]]);
  const [first, , last] = hub.sent("hello");
  assert.ok(first?.load !== last?.load && first?.instance !== last?.instance);
});

test("a call is never sent again as the next user, and one made after the new token is theirs", async (t) => {
  const { hub, app, becomeBob } = await signedIn(t);
  const before = app.call("other", "before").catch((error) => error.code);
  await settled();
  hub.connection.signIn("second");
  void app.call("other", "after");
  await becomeBob();
  assert.equal(await before, "unknown");
  const order = hub.frames.flatMap((frame) =>
    frame.type === "request" && frame.body.type === "call" ? frame.body.command : frame.type === "hello" ? "hello" : [],
  );
  assert.deepEqual(order, ["hello", "before", "hello", "hello", "after"]);
});

test("a token function that never answers ends the socket, and the next function is asked at once", async (t) => {
  const { hub } = await signedIn(t);
  hub.connection.signIn(never as () => Promise<string>);
  await hub.pass(15_000);
  assert.deepEqual([hub.connection.status, hub.connection.certainty], ["offline", "doubtful"]);
  hub.connection.signIn(() => "first");
  await hub.accept({ role: "user", user: "ada" });
  assert.deepEqual([hub.connection.certainty, hub.connection.userChanges], ["confirmed", 0]);
});

test("a token that arrives after signOut is not used, and the page does not become a visitor", async (t) => {
  const { hub } = await signedIn(t);
  let answer = (_: string) => {};
  hub.connection.signIn(() => new Promise((resolve) => (answer = resolve)));
  hub.connection.signOut();
  answer("first");
  hub.connection.probe();
  await hub.pass(60_000);
  assert.deepEqual([hub.connection.status, hub.wires.length, hub.sent("renew")], ["refused", 1, []]);
});

test("a renewal that finds nobody signed in signs the page out", async (t) => {
  const tokens = ["first"];
  const hub = fakeHub(t, { token: () => tokens.shift() ?? null });
  await hub.accept({ role: "user" });
  await hub.say({ type: "expiring" });
  assert.deepEqual([hub.connection.status, hub.connection.userChanges], ["refused", 1]);
});

test("a chat that was unmounted in mid-send does not write the message back after signOut", async (t) => {
  const { hub } = await signedIn(t);
  const written = t.mock.method(hub.storage.tab, "set");
  const store = new ChatStore(hub.connection, { shelf: hub.storage.tab });
  const stop = store.start();
  await hub.say({ type: "reply", ref: 1, result: { conversation: { id: "c" }, bot: {}, seq: 0 } });
  store.send("Private");
  await settled();
  const key = written.mock.calls.at(-1)?.arguments[0] ?? "";
  assert.match(hub.storage.tab.get(key) ?? "", /Private/);
  stop();
  hub.connection.signOut();
  store.setOptions({});
  await settled();
  assert.equal(hub.storage.tab.get(key), undefined);
});
