/** The least client that speaks docs/protocol.md. It is an anonymous visitor of a public site. */

import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Decoder, Encoder } from "@msgpack/msgpack";
import WebSocket from "ws";
import { handle, historyOf, ORIGIN, toolsOf } from "./workload.mjs";

const [encoder, decoder] = [new Encoder({ ignoreUndefined: true }), new Decoder()];
const FEATURES = { batch: true, receipts: true };
const newHint = () => randomUUID().slice(-3);

class Page {
  unsent = [];
  sent = 0;
  refs = 0;
  receipts = 0;
  awaited = new Map();
  onInvoke = () => {};

  /** With no `hint`, a proxy sends the socket to any node. */
  async open(url, token, hint = newHint()) {
    this.hint = hint;
    this.socket = new WebSocket(`${url.replace("http", "ws")}/ws?hint=${hint}`, { origin: ORIGIN, perMessageDeflate: false });
    this.socket.on("message", (data) => {
      for (const frame of [decoder.decode(data)].flat()) this.hear(frame);
    });
    this.socket.on("close", (code, reason) => assert(this.closing, `The hub closed a socket: ${code} ${reason}`));
    await once(this.socket, "open");
    this.send({ type: "hello", version: 1, instance: randomUUID(), load: randomUUID(), token, ...FEATURES });
    const welcome = await this.next("welcome");
    [this.token, this.batches] = [welcome.token ?? token, welcome.batch];
    return this;
  }

  async declare(tools) {
    const commands = toolsOf(tools).map((tool) => ({ ...tool, undoable: true }));
    this.send({ type: "declare", app: "board", title: "Board", commands, state: {} });
    assert.deepEqual((await this.next("declared")).problems, []);
    return this;
  }

  publish() {
    this.send({ type: "publish", app: "board", rev: 1, values: { selection: randomUUID() }, removed: [] });
    this.send({ type: "probe" });
    return this.next("ping");
  }

  /** As in the SDK, the frames of one task go in one message. */
  send(frame) {
    this.unsent.push(frame);
    if (!this.batches) this.flush();
    else if (this.unsent.length === 1) process.nextTick(() => queueMicrotask(() => this.flush()));
  }

  flush() {
    const frames = this.unsent.splice(0);
    const bytes = encoder.encode(frames.length > 1 ? frames : frames[0]);
    this.sent += bytes.length;
    this.socket.send(bytes);
  }

  next(key) {
    return new Promise((resolve) => this.awaited.set(key, resolve));
  }

  settle(key, value) {
    this.awaited.get(key)?.(value);
    this.awaited.delete(key);
  }

  async ask(body) {
    const ref = this.refs++;
    this.send({ type: "request", ref, body });
    const { result, error } = await this.next(ref);
    assert(!error, error?.message);
    return result;
  }

  hear(frame) {
    if (frame.type === "invoke") {
      this.onInvoke();
      const { call, attempt } = frame;
      this.send({ type: "result", call, attempt, status: "ok", value: handle(frame.arguments), undo: true });
    } else if (frame.type === "events") {
      for (const event of frame.events) if (event.type === "run_ended") this.settle(event.run, event);
    } else if (frame.type === "receipts") this.receipts++;
    else if (frame.type === "refused") assert.fail(frame.error.message);
    else if (frame.type === "ping" && !this.awaited.has("ping")) this.send({ type: "pong" });
    else this.settle(frame.ref ?? frame.type, frame);
  }

  async say(conversation, { text, check }) {
    const id = randomUUID();
    const [ended] = await Promise.all([this.next(`turn:${id}`), this.ask({ type: "send", conversation, id, text })]);
    check(ended.output ?? ended.error);
  }

  close() {
    this.closing = true;
    this.socket.terminate();
  }
}

/** The hub owns history, so each conversation is really had, before the clock starts, and serves one measured turn. */
export async function chat({ url, tools, messages, turns }) {
  const page = await (await new Page().open(url)).declare(tools);
  const ready = [];
  while (ready.length < turns) {
    const { id } = (await page.ask({ type: "open", bot: `board${tools}` })).conversation;
    for (const earlier of historyOf(messages, tools)) await page.say(id, earlier);
    ready.push(id);
  }
  return {
    sent: () => page.sent,
    turn(exchange, onHandler) {
      page.onInvoke = onHandler;
      return page.say(ready.pop(), exchange);
    },
    close: () => page.close(),
  };
}

export async function relay({ url, callerUrl = url, hinted = true }) {
  const tab = await (await new Page().open(url)).declare(10);
  const caller = await new Page().open(callerUrl, tab.token, hinted ? tab.hint : undefined);
  const prefix = randomBytes(12).toString("hex");
  let calls = 0;
  return {
    async call(values) {
      const id = prefix + (++calls).toString(36).padStart(8, "0"); // As in the SDK.
      const what = { app: "board", command: "tool_3", arguments: values, bot: "board10" };
      const call = await caller.ask({ type: "call", id, ...what });
      assert.equal(call.status, "ok", call.message);
      return call.result;
    },
    close() {
      assert(tab.receipts > 0 || calls < 10, "The tab was sent no receipts.");
      for (const page of [tab, caller]) page.close();
    },
  };
}

export const idle = async ({ url }) => (await new Page().open(url)).declare(10);

export async function twoTabs({ url }) {
  const first = await idle({ url });
  return [first, await (await new Page().open(url, first.token, first.hint)).declare(10)];
}

/** A bystander, who asks for a `ping` every 5 ms. `stop` gives the longest wait for one. */
export async function watch({ url }) {
  const page = await new Page().open(url);
  let [worst, watching] = [0, true];
  const watched = (async () => {
    while (watching) {
      const began = performance.now();
      page.send({ type: "probe" });
      await page.next("ping");
      worst = Math.max(worst, performance.now() - began);
      await sleep(5);
    }
  })();
  async function stop() {
    watching = false;
    await watched;
    return worst;
  }
  return { stop, close: () => page.close() };
}
