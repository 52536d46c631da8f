import assert from "node:assert/strict";
import { test } from "node:test";
import { hubAddress } from "../src/core/connection";
import { explainClose } from "../src/core/explain";
import { memoryShelf } from "../src/core/identity";
import { CloseCode } from "../src/protocol";
import { fakeHub, settled } from "./fake-hub";

test("a request gets its reply, the hub's error code, or `offline`", async (t) => {
  const hub = fakeHub(t);
  await hub.accept();
  const ask = () => hub.connection.request({ type: "issue_link_code" }).catch((error) => error.code);
  const answers = Promise.all([ask(), ask(), ask()]);
  await hub.say({ type: "reply", ref: 2, error: { code: "forbidden", message: "No." } });
  await hub.say({ type: "reply", ref: 1, result: "ABCD" });
  await hub.close();
  assert.deepEqual(await answers, ["ABCD", "forbidden", "offline"]);
});

test("nothing sent while offline arrives later", async (t) => {
  const hub = fakeHub(t);
  assert.equal(hub.connection.send({ type: "pong" }), false);
  await assert.rejects(hub.connection.request({ type: "discover" }), { code: "offline" });
  await hub.accept();
  assert.deepEqual(hub.frames, hub.sent("hello"));
});

test("a request too large for a frame is refused in the page", async (t) => {
  const hub = fakeHub(t);
  await hub.accept({ frame_bytes: 20_000 });
  const request = hub.connection.request({ type: "send", conversation: "c", id: "m", text: "x".repeat(30_000) });
  await assert.rejects(request, { code: "too_large" });
});

test("with the hub down the console says why once, and the page keeps trying", async (t) => {
  const hub = fakeHub(t);
  for (let tries = 0; tries < 8; tries++) {
    await hub.close();
    await hub.pass(4_000);
  }
  assert.equal(hub.wires.length, 9);
  assert.match(hub.warnings.join(), /^Tabwire: Cannot reach the hub at http:\/\/hub.test[^,]*$/);
  await hub.accept();
  assert.deepEqual([hub.connection.status, hub.connection.problem], ["online", undefined]);
});

test("a dropped socket is replaced with no timer, as the same page load, and its late frames are ignored", async (t) => {
  const hub = fakeHub(t);
  await hub.accept({ token: "secret", instance: "given" });
  await hub.close();
  await hub.accept();
  const [first, second] = hub.sent("hello");
  assert.deepEqual(second, { ...first, token: "secret", instance: "given" });
  hub.wires[0]?.frame({ type: "ping", now: Date.now() });
  assert.deepEqual([hub.sent("pong"), hub.warnings], [[], []]);
});

test("a silent socket is probed, and replaced unless it answers", async (t) => {
  const hub = fakeHub(t);
  await hub.accept();
  await hub.pass(25_000);
  await hub.say({ type: "ping", now: Date.now() });
  await hub.pass(5_000);
  assert.deepEqual([hub.sent("probe").length, hub.sent("pong").length, hub.wires.length], [1, 1, 1]);
  await hub.pass(25_000);
  await hub.pass(5_000);
  assert.equal(hub.wires.length, 2);
});

test("a wrong version is final, and an origin that is not allowed is tried again slowly", async (t) => {
  for (const [code, wires] of [
    [CloseCode.WRONG_VERSION, 1],
    [CloseCode.FORBIDDEN, 2],
  ]) {
    const hub = fakeHub(t);
    await hub.close(code);
    await hub.pass(10_000);
    assert.deepEqual([hub.connection.status, hub.wires.length], ["refused", 1]);
    await hub.pass(10_000);
    assert.equal(hub.wires.length, wires);
  }
});

test("a visitor whom the hub has forgotten becomes a new one", async (t) => {
  const hub = fakeHub(t);
  await hub.accept({ token: "old" });
  await hub.pass(3_000);
  await hub.close(CloseCode.UNAUTHENTICATED);
  await hub.accept({ token: "new" });
  assert.deepEqual([hub.sent("hello")[1]?.token, hub.storage.browser.get("visitor")], [undefined, "new"]);
});

test("two tabs that open at once end up with one secret, whichever way they cross", async (t) => {
  const hub = fakeHub(t);
  await settled();
  hub.wires[0]?.open();
  hub.storage.browser.set("visitor", "first");
  await hub.say({
    type: "welcome",
    batch: false,
    instance: "i",
    tab: "t",
    role: "visitor",
    user: "v",
    now: 0,
    frame_bytes: 9e9,
    token: "mine",
  });
  assert.equal(hub.connection.status, "connecting");
  await hub.accept();
  hub.storage.browser.set("visitor", "last");
  hub.connection.followSecret();
  await hub.accept();
  assert.deepEqual(
    hub.sent("hello").map((hello) => hello.token),
    [undefined, "first", "last"],
  );
});

test("a token that comes late takes over, and a token function is asked for each socket", async (t) => {
  const hub = fakeHub(t);
  await hub.accept({ token: "visitor" });
  let issued = 0;
  hub.connection.signIn(async () => `jwt${++issued}`);
  await hub.accept();
  await hub.close(CloseCode.UNAUTHENTICATED);
  await hub.accept();
  assert.deepEqual(
    hub.sent("hello").map((hello) => hello.token),
    [undefined, "jwt1", "jwt2"],
  );
});

test("an expiring token is renewed on the same socket, and a failure to renew is only a warning", async (t) => {
  const tokens = ["first", "second"];
  const hub = fakeHub(t, { token: async () => tokens.shift() ?? Promise.reject(new Error("Signed out.")) });
  await hub.accept({ role: "user" });
  await hub.say({ type: "expiring" }, { type: "expiring" });
  assert.deepEqual(hub.sent("renew"), [{ type: "renew", token: "second" }]);
  assert.deepEqual([hub.wires.length, hub.connection.status], [1, "online"]);
  assert.match(hub.warnings.join(), /could not be renewed. Signed out/);
});

test("a page says `reloaded` only if the last one left, so a duplicate of it does not", async (t) => {
  const storage = { browser: memoryShelf(), tab: memoryShelf() };
  const hellos = [];
  for (const leaves of [true, false, false]) {
    const hub = fakeHub(t, { storage });
    await hub.accept();
    if (leaves) hub.connection.leave();
    hellos.push(...hub.sent("hello"));
  }
  assert.deepEqual(
    hellos.map((hello) => hello.reloaded),
    [false, true, false],
  );
  assert.equal(new Set(hellos.map((hello) => hello.instance)).size, 1);
  assert.equal(new Set(hellos.map((hello) => hello.load)).size, 3);
});

test("an old ping cannot set the hub's clock back, and a new welcome mends a clock that jumped", async (t) => {
  const hub = fakeHub(t);
  await hub.accept({ now: 5_000 });
  t.mock.timers.setTime(Date.now() + 3_600_000);
  await hub.say({ type: "ping", now: 6_000 });
  assert.ok(hub.connection.clock.now() >= 3_605_000);
  await hub.accept({ now: 7_000 });
  assert.ok(hub.connection.clock.now() < 600_000);
});

test("a hub's address has one spelling, and keeps its path prefix", () => {
  for (const hub of ["https://a.test/tools/hub", "https://A.test:443/tools/hub/", "wss://a.test/tools/hub/ws"]) {
    assert.equal(hubAddress(hub), "https://a.test/tools/hub");
  }
  assert.throws(() => hubAddress("localhost:8765"), /no hub address/);
});

test("the explanation names what a browser may have blocked", () => {
  const explain = (hub: string, origin: string) => explainClose(hub, 1006, "", { origin });
  assert.match(explain("http://127.0.0.1:8765", "https://crm.test"), /local network access.*Safari/);
  assert.match(explain("http://hub.test", "https://crm.test"), /Browsers block ws:/);
  assert.match(explain("http://127.0.0.1:8765", "null"), /serve this one over http/);
  assert.doesNotMatch(explain("http://127.0.0.1:8765", "http://localhost:5173"), /Chrome|Safari/);
});
