import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { z } from "zod";
import { connect } from "../src/app";
import { invoke, never, onlineApp } from "./fake-hub";

const cancel = (call: string, attempt = 1) => ({ type: "cancel", call, attempt }) as const;
const ack = (call: string, attempt = 1) => ({ type: "ack", call, attempt }) as const;

test("a result is sent on each new socket until it is acknowledged, after the state that it changed", async (t) => {
  const { hub, app } = await onlineApp(t);
  let runs = 0;
  app.command({ name: "add", run: () => app.state("runs", ++runs) });
  await hub.say(invoke("a", "add"));
  await hub.close();
  await hub.accept();
  await hub.say(ack("a"));
  await hub.close();
  await hub.pass(1_000);
  await hub.accept();
  assert.equal(
    hub.frames.map((frame) => frame.type).join(" "),
    "hello declare declare publish result hello declare result hello declare",
  );
  assert.deepEqual([runs, hub.sent("declare").at(-1)?.state], [1, { runs: 1 }]);
});

test("in any order of frames and faults, an attempt that was reported as not run never starts, and no call twice", (t) => {
  const step = fc.tuple(
    fc.constantFrom("invoke", "invoke", "slow", "cancel", "ack", "drop", "leave", "wait", "finish"),
    fc.constantFrom("a", "b", "c"),
  );
  const property = fc.asyncProperty(fc.array(step, { maxLength: 30, size: "max" }), async (steps) => {
    const { hub, app } = await onlineApp(t);
    const started: string[] = [];
    const unfinished: (() => void)[] = [];
    app.command({
      name: "go",
      run({ slow }, { id }) {
        started.push(id);
        if (slow) return new Promise<void>((resolve) => unfinished.push(resolve));
      },
    });
    for (const [action, call] of steps) {
      if (action === "cancel" || action === "ack") await hub.say({ type: action, call, attempt: 1 });
      else if (action === "wait") await hub.pass(11_000);
      else if (action === "finish") unfinished.shift()?.();
      else if (action === "drop" || action === "leave") {
        if (action === "leave") hub.connection.leave();
        hub.connection.reconnect();
        await hub.accept();
      } else await hub.say(invoke(call, "go", { arguments: { slow: action === "slow" } }));
    }
    assert.equal(new Set(started).size, started.length);
    for (const call of started) assert.ok(!hub.outcomes().includes(`${call} not_run`));
  });
  return fc.assert(property, { seed: 7, numRuns: 300 });
});

test("calls run in order within an app, and apps run side by side", async (t) => {
  const { hub, app } = await onlineApp(t);
  let finish = () => {};
  app.command({ name: "slow", run: () => new Promise<void>((resolve) => (finish = resolve)) });
  app.command({ name: "quick", run() {} });
  connect({ name: "other", connection: hub.connection }).command({ name: "quick", run() {} });
  await hub.say(invoke("a", "slow"), invoke("b", "quick"), invoke("c", "quick", { app: "other" }));
  finish();
  await hub.say();
  assert.deepEqual(hub.outcomes(), ["c ok", "a ok", "b ok"]);
});

test("a handler that never settles is aborted, by the hub's cancel or by its deadline, and the queue moves on", async (t) => {
  const { hub, app } = await onlineApp(t);
  const signals: AbortSignal[] = [];
  app.command({ name: "hang", run: (_, { signal }) => signals.push(signal) && never() });
  app.command({ name: "quick", run() {} });
  await hub.say(invoke("a", "hang"), invoke("b", "hang", { timeout: 500 }), invoke("c", "quick"));
  await hub.say(cancel("a"));
  assert.deepEqual(hub.outcomes(), []);
  await hub.pass(500);
  assert.deepEqual(hub.outcomes(), ["c ok"]);
  assert.deepEqual(
    signals.map((signal) => signal.reason.name),
    ["AbortError", "TimeoutError"],
  );
});

test("a write that is broken off has an unknown outcome, and one that throws by itself is an error", async (t) => {
  const { hub, app } = await onlineApp(t);
  app.command({ name: "post", run: (_, { signal }) => new Promise((_, reject) => (signal.onabort = reject)) });
  app.command({ name: "fail", run: () => Promise.reject("No such row.") });
  await hub.say(invoke("a", "post"));
  await hub.say(cancel("a"));
  await hub.say(invoke("b", "fail"));
  assert.deepEqual(hub.outcomes(), ["a unknown", "b error"]);
  assert.equal(hub.sent("result")[1]?.message, "No such row.");
});

test("an expired, cancelled or withdrawn call does not start, however wrong the page's clock is", async (t) => {
  const now = 9_000_000_000;
  const { hub, app } = await onlineApp(t, { now });
  const run = t.mock.fn();
  app.command({ name: "go", run });
  const fresh = { expires: now + 600_000 };
  await hub.say(invoke("old", "go", { expires: now - 1 }), cancel("early"));
  await hub.say(invoke("early", "go", fresh), invoke("gone", "other", fresh));
  assert.deepEqual(new Set(hub.outcomes()), new Set(["old not_run", "early not_run", "gone not_run"]));
  assert.equal(run.mock.callCount(), 0);
});

test("a call is stale if a key that it depends on changed, and its next attempt runs", async (t) => {
  const { hub, app } = await onlineApp(t);
  app.command({ name: "remove", dependsOn: ["selection"], run() {} });
  app.state("selection", [1]);
  await hub.say();
  app.state("view", 2);
  await hub.say(invoke("a", "remove", { seen: 1 }));
  app.state("selection", [1, 2]);
  await hub.say(invoke("b", "remove", { seen: 1 }));
  await hub.say(invoke("b", "remove", { seen: 3, attempt: 2 }));
  await hub.say(invoke("c", "remove", { seen: 3 }), { type: "shared", app: "app", key: "selection", seen: 3 });
  assert.deepEqual(hub.outcomes(), ["a ok", "b stale", "b ok", "c stale"]);
});

test("as the page goes, a running call is unknown and a waiting one is not run", async (t) => {
  const { hub, app } = await onlineApp(t);
  app.command({ name: "hang", run: never });
  await hub.say(invoke("a", "hang"), invoke("b", "hang"));
  hub.connection.leave();
  assert.deepEqual(hub.outcomes(), ["a unknown", "b not_run"]);
});

test("an undo runs its steps last first, and only once", async (t) => {
  const { hub, app } = await onlineApp(t);
  const steps: number[] = [];
  app.command({ name: "go", run: (_, call) => [1, 2].map((step) => call.undo(() => steps.push(step))) });
  await hub.say(invoke("a", "go"), invoke("u1", "go", { undo: "a" }), invoke("u2", "go", { undo: "a" }));
  assert.deepEqual([hub.sent("result")[0]?.undo, steps], [true, [2, 1]]);
  assert.deepEqual(hub.outcomes(), ["a ok", "u1 ok", "u2 not_run"]);
});

test("a result too large for a frame is cut, and still ok", async (t) => {
  const { hub, app } = await onlineApp(t, { frame_bytes: 50_000 });
  app.command({ name: "dump", run: () => Array(10_000).fill("é".repeat(50)) });
  await hub.say(invoke("a", "dump"));
  const [result] = hub.sent("result");
  assert.equal(result?.status, "ok");
  assert.match(JSON.stringify(result), /more items.*cut off/);
  assert.ok(Buffer.byteLength(JSON.stringify(result)) < 50_000);
});

test("a zod schema gives the declaration, the types, the defaults and the refinements", async (t) => {
  const { hub, app } = await onlineApp(t);
  const input = z.object({ n: z.int().refine((n) => n % 2 === 0, "must be even"), unit: z.string().default("km") });
  app.command({ name: "go", input, run: ({ n, unit }) => n.toFixed(1) + unit.toUpperCase() });
  // @ts-expect-error The schema has no such field.
  app.command({ name: "typo", input, run: ({ m }) => m });
  await hub.say(invoke("a", "go", { arguments: { n: 2 } }), invoke("b", "go", { arguments: { n: 3 } }));
  assert.match(JSON.stringify(hub.sent("declare").at(-1)?.commands[0]?.input), /"required":\["n"\]/);
  assert.deepEqual(
    hub.sent("result").map((result) => result.value ?? result.message),
    ["2.0KM", "Invalid arguments. n: must be even"],
  );
});

test("a preview's text is sent, and its signal aborts when the card or the socket closes", async (t) => {
  const { hub, app } = await onlineApp(t);
  const signals: AbortSignal[] = [];
  app.command({ name: "go", preview: ({ n }, { signal }) => signals.push(signal) && `Removes ${n}`, run() {} });
  const card = { type: "preview", app: "app", command: "go", arguments: { n: 14 } } as const;
  await hub.say({ ...card, interrupt: "x" }, { ...card, interrupt: "y" });
  await hub.say({ type: "preview_end", interrupt: "x" });
  assert.deepEqual(
    [hub.sent("previewed")[0]?.text, signals[0]?.aborted, signals[1]?.aborted],
    ["Removes 14", true, false],
  );
  await hub.close();
  assert.ok(signals[1]?.aborted);
});

test("app.call asks again by the same id after a dropped socket, and rejects with the outcome", async (t) => {
  const { hub, app } = await onlineApp(t);
  const outcome = app.call("map", "clear").catch((error) => [error.code, error.message]);
  await hub.close();
  await hub.accept();
  const [first, second] = hub.sent("request");
  assert.deepEqual(second?.body, first?.body);
  await hub.say({ type: "reply", ref: 2, result: { status: "rejected", message: "Not now." } });
  assert.deepEqual(await outcome, ["rejected", "Not now."]);
});

test("a call that was let through as a read does not start once its command is a write", async (t) => {
  const { hub, app } = await onlineApp(t);
  const ran: string[] = [];
  app.command({ name: "peek", readOnly: true, run: () => void ran.push("read") });
  await hub.say(invoke("a", "peek", { read_only: true }));
  app.command({ name: "peek", run: () => void ran.push("write") });
  await hub.say(invoke("b", "peek", { read_only: true }));
  assert.deepEqual([ran, hub.outcomes()], [["read"], ["a ok", "b stale"]]);
});
