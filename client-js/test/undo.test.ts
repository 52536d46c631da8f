import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import fc from "fast-check";
import type { UndoBasis } from "../src/app";
import type { Touched, UndoTerms } from "../src/protocol";
import { invoke, onlineApp } from "./fake-hub";

/** An app whose `set` command writes one key of `data`. */
async function settings(t: TestContext, basis: (key: string, data: Record<string, unknown>) => UndoBasis | undefined) {
  const { hub, app } = await onlineApp(t);
  const data: Record<string, unknown> = {};
  const put = (key: string, value: unknown) => {
    data[key] = value;
    if (key !== "hidden") app.state(key, value);
  };
  const withdraw = app.command({
    name: "set",
    run({ key, value }, call) {
      const before = data[key];
      put(key, value);
      call.undo(() => put(key, before), basis(key, data));
    },
  });
  let undos = 0;
  return {
    ...{ hub, app, data, put, withdraw },
    set: (id: string, key: string, value: unknown) => hub.say(invoke(id, "set", { arguments: { key, value } })),
    async undo(id: string, terms: Partial<UndoTerms> = {}) {
      await hub.say(invoke(`undo ${++undos}`, "set", { undo: id, arguments: terms }));
      const { status, value } = hub.sent("result").at(-1) ?? {};
      return { status, touched: (value ?? undefined) as Touched | undefined };
    },
    withdrawn: () => hub.sent("declare").at(-1)?.withdrawn_undos,
  };
}

const byKey = (key: string) => ({ dependsOn: [key] });
const byCheck = (key: string, data: Record<string, unknown>) => {
  const left = data[key];
  return { changed: () => data[key] !== left && `It is now ${data[key]}.` };
};

test("an undo that names its state asks about changes to that alone", async (t) => {
  const { set, undo, data } = await settings(t, byKey);
  await set("a", "colour", "red");
  await set("b", "size", 2);
  await set("c", "colour", "blue");
  const { status, touched } = await undo("a");
  assert.deepEqual([status, touched?.later, touched?.state], ["not_run", ["c"], { colour: ["red", "blue"] }]);
  assert.equal((await undo("b")).status, "ok");
  for (const id of ["c", "a"]) assert.equal((await undo(id, { together: ["a", "c"] })).status, "ok");
  assert.deepEqual(data, { colour: undefined, size: undefined });
});

test("a check of its own finds a hand edit, and accepting it covers no further edit", async (t) => {
  const { set, undo, put, data } = await settings(t, byCheck);
  await set("a", "hidden", 1);
  put("hidden", 2);
  const first = (await undo("a")).touched;
  assert.deepEqual([first?.notes, first?.later], [["It is now 2."], []]);
  put("hidden", 3);
  const second = (await undo("a", { overwrite: first?.id })).touched;
  assert.deepEqual([second?.notes, data.hidden], [["It is now 3."], 3]);
  assert.equal((await undo("a", { overwrite: second?.id })).status, "ok");
  assert.equal(data.hidden, undefined);
});

test("an undo that names nothing depends on every later write, and on the keys that it changed", async (t) => {
  const { set, undo, put } = await settings(t, () => undefined);
  await set("a", "hidden", 1);
  await set("b", "colour", "red");
  assert.deepEqual((await undo("a")).touched?.later, ["b"]);
  put("size", 1);
  put("colour", "blue");
  assert.deepEqual((await undo("b")).touched?.state, { colour: ["red", "blue"] });
});

test("a turn's first undo already reports what stands in the way of its others", async (t) => {
  const { set, undo, put, data } = await settings(t, byKey);
  await set("a", "colour", "red");
  await set("b", "size", 2);
  put("colour", "blue");
  const together = ["a", "b"];
  const overwrite = (await undo("b", { together })).touched?.id;
  assert.deepEqual(data, { colour: "blue", size: 2 });
  for (const id of ["b", "a"]) assert.equal((await undo(id, { together, overwrite })).status, "ok");
});

test("passing over a later call withdraws its undo, which would bring back what was undone", async (t) => {
  const { set, undo, withdrawn } = await settings(t, byKey);
  await set("a", "colour", "red");
  await set("b", "colour", "blue");
  await undo("a", { overwrite: (await undo("a")).touched?.id });
  assert.deepEqual([withdrawn(), (await undo("b")).status], [["b"], "not_run"]);
});

test("an offer goes with its command, even if another takes the name", async (t) => {
  const { set, undo, app, withdraw, withdrawn, data } = await settings(t, byKey);
  await set("a", "colour", "red");
  withdraw();
  app.command({ name: "set", run() {} });
  assert.deepEqual([(await undo("a")).status, withdrawn(), data.colour], ["not_run", ["a"], "red"]);
});

test("in any order of calls, hand edits and undos, no edit is lost unasked and no undone value comes back", (t) => {
  const step = fc.tuple(fc.constantFrom("set", "set", "hand", "undo", "force"), fc.constantFrom("x", "y"), fc.nat(8));
  const bases = fc.constantFrom<Parameters<typeof settings>[1]>(byKey, byCheck, () => undefined);
  const holds = fc.asyncProperty(bases, fc.array(step, { maxLength: 25 }), async (basis, steps) => {
    const { set, undo, put, data } = await settings(t, basis);
    const made: [id: string, key: string][] = [];
    const undone = new Set<unknown>();
    for (const [at, [what, key, pick]] of steps.entries()) {
      const [id, itsKey] = made[pick % made.length] ?? [];
      if (what === "hand") put(key, `hand ${at}`);
      else if (what === "set") {
        made.push([`call ${at}`, key]);
        await set(`call ${at}`, key, `call ${at}`);
      } else if (id && itsKey) {
        const before = data[itsKey];
        let { status, touched } = await undo(id);
        if (status === "ok") assert.equal(before, id);
        else if (what === "force") ({ status } = await undo(id, { overwrite: touched?.id }));
        if (status === "ok") undone.add(id);
      }
      assert.ok(!undone.has(data.x) && !undone.has(data.y));
    }
  });
  return fc.assert(holds, { seed: 15, numRuns: 150 });
});
