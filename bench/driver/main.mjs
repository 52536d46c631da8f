/**
 * The one driver of all contenders. Each line in is `[step, options]`, and gets one line out. A job is prepared, run
 * and closed in three steps, so that a server's CPU can be read around the run alone. A wrong result ends the process.
 */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { argumentsFor, exchange, handle, toolsOf } from "./workload.mjs";

const clientOf = (name) => import(`./${name}.mjs`);
const many = (count, work) => Promise.all(Array.from({ length: count }, (_, at) => work(at)));
const quantile = (values, share) => values.sort((a, b) => a - b)[Math.floor((values.length - 1) * share)];

/** Has each lane do `work` for as long as `more` says, and sums up the times. */
async function measure(lanes, more, work, pause = 0) {
  const [times, began] = [[], performance.now()];
  await many(lanes, async (lane) => {
    for (let done = 0; more(done, (performance.now() - began) / 1000); done++) {
      const from = performance.now();
      await work(lane);
      times.push(performance.now() - from);
      if (pause) await sleep(pause);
    }
  });
  const rate = times.length / ((performance.now() - began) / 1000);
  return { count: times.length, rate, p50: quantile(times, 0.5), p99: quantile(times, 0.99), worst: times.at(-1) };
}

const JOBS = {
  async turns({ client, urls, lanes, order = "call", ...options }) {
    const { chat } = await clientOf(client);
    const pages = await many(lanes, (lane) => chat({ url: urls[lane % urls.length], ...options }));
    const sent = () => pages.reduce((sum, page) => sum + page.sent(), 0);
    async function run() {
      const [effects, before] = [[], sent()];
      async function turn(lane) {
        const [began, starts] = [performance.now(), []];
        await pages[lane].turn(exchange(order, options.tools, options.messages), () => starts.push(performance.now()));
        assert.equal(starts.length, order === "stream" ? 5 : 1, "Each handler must run once.");
        effects.push(starts[0] - began);
      }
      const figures = await measure(lanes, (done) => done < options.turns, turn);
      return { ...figures, effect: quantile(effects, 0.5), upload: (sent() - before) / figures.count };
    }
    return { run, pages };
  },

  async calls({ client, urls, lanes, seconds, pause, callers = 1, warm = 0.5, ...options }) {
    const { relay } = await clientOf(client);
    const pairs = await many(callers, () => relay({ url: urls[0], callerUrl: urls.at(-1), ...options }));
    let made = 0;
    async function call(lane) {
      const values = argumentsFor(randomUUID());
      assert.equal((await pairs[(lanes < callers ? made++ : lane) % callers].call(values)).receipt, handle(values).receipt);
    }
    const during = (limit) => measure(lanes, (_, passed) => passed < limit, call, pause);
    await during(warm);
    return { run: () => during(seconds), pages: pairs, pid: pairs[0].pid };
  },

  async tabs({ client, urls, count }) {
    const [{ idle }, pages] = [await clientOf(client), []];
    await many(50, async (lane) => {
      for (let at = lane; at < count; at += 50) pages.push(await idle({ url: urls[0] }));
    });
    return { pages };
  },

  /** People with two tabs each. The run has every tab publish its state. */
  async people({ client, urls, count }) {
    const [{ twoTabs }, pages] = [await clientOf(client), []];
    await many(50, async (lane) => {
      for (let at = lane; at < count; at += 50) pages.push(...(await twoTabs({ url: urls[0] })));
    });
    return { pages, run: async () => void (await Promise.all(pages.map((page) => page.publish()))) };
  },

  async watch({ client, urls }) {
    const page = await (await clientOf(client)).watch({ url: urls[0] });
    return { run: page.stop, pages: [page] };
  },
};

const open = [];
const STEPS = {
  async prepare({ job, ...options }) {
    open.push(await JOBS[job](options));
    return { pid: open.at(-1).pid };
  },
  run: () => open.at(-1).run(),
  close: async () => void (await Promise.all(open.pop().pages.map((page) => page.close()))),
  tools: ({ count }) => toolsOf(count),
};

for await (const line of createInterface(process.stdin)) {
  const [step, options] = JSON.parse(line);
  process.stdout.write(`${JSON.stringify((await STEPS[step](options)) ?? null)}\n`);
}
process.exit();
