/** A hub played by the test, frame by frame. */

import type { TestContext } from "node:test";
import { connect } from "../src/app";
import { type ClientOptions, Connection } from "../src/core/client";
import { memoryShelf } from "../src/core/identity";
import { decode, encode } from "../src/core/msgpack";
import type { WireEvents } from "../src/core/transport";
import type { ClientFrame, HubFrame, Invoke, Welcome } from "../src/protocol";

/** Lets every promise that can settle do so. No timer fires unless the test moves the clock. */
export const settled = () => new Promise((resolve) => setImmediate(resolve));

export function fakeHub(t: TestContext, options: Partial<ClientOptions> = {}) {
  t.mock.timers.reset();
  t.mock.timers.enable({ apis: ["setTimeout", "Date"], now: 1_000_000 });
  const warnings: string[] = [];
  t.mock.method(console, "warn", (text: string) => warnings.push(text));
  t.mock.method(console, "error", () => {});
  const wires: WireEvents[] = [];
  const frames: ClientFrame[] = [];
  const storage = options.storage ?? { browser: memoryShelf(), tab: memoryShelf() };
  const connection = new Connection({
    hub: "http://hub.test",
    storage,
    transport(_, events) {
      wires.push(events);
      return { send: (frame) => frames.push(decode(encode(frame)) as ClientFrame) > 0, close() {} };
    },
    ...options,
  });

  const hub = {
    connection,
    storage,
    wires,
    frames,
    warnings,
    /** The frames of one type that the page has sent. */
    sent: <Type extends ClientFrame["type"]>(type: Type) =>
      frames.filter((frame): frame is Extract<ClientFrame, { type: Type }> => frame.type === type),
    async say(...said: HubFrame[]) {
      for (const frame of said) wires.at(-1)?.frame(frame);
      await settled();
    },
    async accept(welcome: Partial<Welcome> = {}) {
      await settled();
      wires.at(-1)?.open();
      const instance = hub.sent("hello").at(-1)?.instance ?? "";
      const usual = {
        instance,
        tab: "tab",
        role: "visitor",
        user: "someone",
        now: Date.now(),
        frame_bytes: 2 ** 24,
        batch: false,
      } as const;
      await hub.say({ type: "welcome", ...usual, ...welcome });
    },
    async close(code = 1006, reason = "") {
      await settled();
      wires.at(-1)?.close(code, reason);
      await settled();
    },
    async pass(ms: number) {
      t.mock.timers.tick(ms);
      await settled();
    },
    outcomes: () => hub.sent("result").map(({ call, status }) => `${call} ${status}`),
  };
  return hub;
}

export async function onlineApp(t: TestContext, welcome: Partial<Welcome> = {}) {
  const hub = fakeHub(t);
  const app = connect({ name: "app", connection: hub.connection });
  await hub.accept(welcome);
  return { hub, app };
}

export function invoke(call: string, command: string, rest: Partial<Invoke> = {}): Invoke {
  const limits = { expires: Date.now() + 10_000, timeout: 60_000 };
  return { type: "invoke", call, attempt: 1, app: "app", command, arguments: {}, ...limits, ...rest };
}

export const never = () => new Promise(() => {});
