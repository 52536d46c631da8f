import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { z } from "zod";
import { connect } from "../src/app";
import { createTestHub } from "../src/testing";

function counter(t: TestContext) {
  const hub = createTestHub();
  t.after(hub.close);
  const app = connect({ name: "counter", hub: "https://hub.example.com", token: async () => "secret" });
  let count = 0;
  const set = (next: number) => {
    count = next;
    app.state("count", count);
  };
  app.command({
    name: "add",
    input: z.object({ n: z.int().default(1) }),
    run({ n }, call) {
      set(count + n);
      call.undo(() => set(count - n));
      return new Map([["count", count]]);
    },
  });
  return { hub, app };
}

test("an unchanged app's commands run with no hub, with their defaults, results, state and undo", async (t) => {
  const { hub } = counter(t);
  assert.deepEqual([await hub.call("add", { n: 4 }), await hub.call("counter/add")], [{ count: 4 }, { count: 5 }]);
  await hub.undo();
  assert.deepEqual(await hub.state("counter"), { count: 4 });
});

test("bad arguments, a throwing handler and a withdrawn command each reject with the cause", async (t) => {
  const { hub, app } = counter(t);
  t.mock.method(console, "error", () => {});
  const withdraw = app.command({ name: "fail", run: () => Promise.reject(new Error("Out of stock")) });
  await assert.rejects(hub.call("add", { n: "four" }), { code: "error", message: /Invalid arguments. n:/ });
  await assert.rejects(hub.call("fail"), { code: "error", message: "Out of stock" });
  withdraw();
  await assert.rejects(hub.call("fail"), { code: "not_found", message: /On offer: counter\/add\./ });
});

test("each test hub starts empty", async (t) => {
  counter(t).hub.close();
  const hub = createTestHub();
  t.after(hub.close);
  assert.deepEqual(await hub.commands(), []);
});
