import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { decode, encode } from "../src/core/msgpack";
import { webSocket } from "../src/core/transport";
import type { ClientFrame } from "../src/protocol";
import { settled } from "./fake-hub";

/** The real transport on a socket that the test plays. No timer fires, as in a hidden tab. */
function open(t: TestContext, welcome: object = { batch: true }) {
  t.mock.timers.enable({ apis: ["setTimeout", "setInterval", "Date"] });
  const messages: Uint8Array[] = [];
  const heard: string[] = [];
  const socket = {
    readyState: 1,
    send: (bytes: Uint8Array) => messages.push(bytes),
    close() {},
    onmessage(_: { data: Uint8Array }) {},
    onclose(_: object) {},
  };
  const platform = globalThis.WebSocket;
  Object.assign(globalThis, {
    WebSocket: Object.assign(new Proxy(class {}, { construct: () => socket }), { OPEN: 1 }),
  });
  const wire = webSocket("http://hub.test", {
    open() {},
    close: () => heard.push("closed"),
    frame({ type }) {
      heard.push(type);
      if (type === "reply") queueMicrotask(() => heard.push("awaited"));
    },
  });
  t.after(() => {
    socket.onclose({});
    globalThis.WebSocket = platform;
  });
  const say = (message: object) => socket.onmessage({ data: encode(message) });
  wire.send({ type: "hello", version: 1, instance: "i", load: "l" });
  const hello = decode(messages.pop() as Uint8Array);
  say({ type: "welcome", frame_bytes: 2 ** 24, ...welcome });
  const frames = () => messages.map((message) => [decode(message)].flat());
  return { wire, socket, hello, say, heard, messages, frames, counts: () => frames().map(({ length }) => length) };
}

const result = (value: string): ClientFrame => ({ type: "result", call: "c", attempt: 1, status: "ok", value });

async function until(done: () => boolean) {
  while (!done()) await settled();
}

test("the frames of one task share a message, in order, with no timer", async (t) => {
  const { wire, hello, frames } = open(t);
  assert.equal((hello as { batch: boolean }).batch, true);
  wire.send(result("a"));
  await Promise.resolve();
  wire.send(result("b"));
  await until(() => frames().length > 0);
  assert.deepEqual(frames(), [[result("a"), result("b")]]);
});

test("a hub that does not read batches gets each frame at once, by itself", (t) => {
  const { wire, messages } = open(t, {});
  for (const value of "ab") wire.send(result(value));
  assert.deepEqual(messages.map(decode), [result("a"), result("b")]);
});

test("a batch keeps to the hub's count of frames, and closing sends what is held", (t) => {
  const { wire, counts } = open(t);
  for (let sent = 0; sent < 1_002; sent++) wire.send({ type: "pong" });
  wire.close();
  assert.deepEqual(counts(), [1_000, 2]);
});

test("a batch keeps to the hub's size of a frame", (t) => {
  const { wire, messages, counts } = open(t, { batch: true, frame_bytes: 1_000 });
  for (const size of [400, 400, 400, 940, 1]) wire.send(result("x".repeat(size)));
  wire.close();
  assert.deepEqual(counts(), [2, 1, 1, 1]);
  assert.ok(messages.every(({ length }) => length <= 1_000));
});

test("a long task does not hold its frames to its end", (t) => {
  const { wire, counts } = open(t);
  wire.send(result("a"));
  t.mock.timers.tick(50);
  wire.send(result("b"));
  assert.deepEqual(counts(), [2]);
});

test("code that awaits a reply runs before the frames batched after it, and the close comes last", async (t) => {
  const { socket, say, heard } = open(t);
  say([{ type: "reply" }, { type: "events" }, { type: "ack" }]);
  say({ type: "ping" });
  socket.onclose({});
  await until(() => heard.includes("closed"));
  assert.deepEqual(heard, ["welcome", "reply", "awaited", "events", "ack", "ping", "closed"]);
});
