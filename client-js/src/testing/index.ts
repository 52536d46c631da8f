/** `tabwire/testing`: a stand-in for the hub, for an app's own unit tests. */

import type { Untyped } from "../app/command";
import { Connection } from "../core/client";
import { TEST_CONNECTION } from "../core/connection";
import { HubError } from "../core/errors";
import { memoryShelf, randomId } from "../core/identity";
import { decode, encode } from "../core/msgpack";
import type { WireEvents } from "../core/transport";
import type { ClientFrame, Declaration, HubFrame, Invoke, Result } from "../protocol";

const TIMEOUT_MS = 60_000;

interface DeclaredApp {
  commands: Declaration[];
  state: Untyped;
  withdrawn: string[];
}

/**
 * What `createTestHub` returns. Where several apps have a command of one name, write it as `app/command`.
 *
 * @example
 * let hub: TestHub;
 * beforeEach(() => (hub = createTestHub()));
 * afterEach(() => hub.close());
 */
export interface TestHub {
  /** For a test that passes `connection` to `connect` or `<TabwireProvider>` itself. */
  readonly connection: Connection;
  /** Runs a command as an approved call would. Resolves with what the model would get, or rejects with a `HubError`. */
  call<Value = unknown>(command: string, args?: Untyped): Promise<Value>;
  /** Takes back the latest call that can still be undone. Rejects as `not_run` if that would overwrite a change. */
  undo(): Promise<void>;
  /** The commands that are on offer, as the hub would be told of them. */
  commands(): Promise<Declaration[]>;
  /** The state that an app has published. With no name, that of all apps together. */
  state(app?: string): Promise<Untyped>;
  close(): void;
}

/**
 * Stands in for every hub until `close`, so your code needs no change. Commands run through the real SDK, with no
 * socket, model or approval. Make it before the app connects.
 *
 * @example
 * const hub = createTestHub();
 * render(<Counter />);
 * expect(await hub.call("add", { n: 2 })).toEqual({ count: 2 });
 * hub.close();
 */
export function createTestHub(): TestHub {
  const apps = new Map<string, DeclaredApp>();
  const pending = new Map<string, (result: Result) => void>();
  let undoable: Pick<Invoke, "app" | "command" | "undo">[] = [];
  let page: WireEvents;
  /** Frames go through the real codec, so that neither side can hold on to the other's objects. */
  const copy = <Frame>(frame: Frame) => decode(encode(frame)) as Frame;
  const say = (frame: HubFrame) => void Promise.resolve(copy(frame)).then(page.frame);

  function hear(frame: ClientFrame): void {
    if (frame.type === "hello") {
      const { instance } = frame;
      say({
        type: "welcome",
        instance,
        tab: "test",
        role: "user",
        user: "test",
        now: Date.now(),
        frame_bytes: 2 ** 24,
        batch: false,
      });
    } else if (frame.type === "probe") say({ type: "ping", now: Date.now() });
    else if (frame.type === "renew") say({ type: "renewed" });
    else if (frame.type === "declare") {
      apps.set(frame.app, {
        withdrawn: frame.withdrawn_undos ?? [],
        commands: frame.commands,
        state: frame.state ?? apps.get(frame.app)?.state ?? {},
      });
    } else if (frame.type === "publish") {
      const state: Untyped = Object.assign(apps.get(frame.app)?.state ?? {}, frame.values);
      for (const key of frame.removed ?? []) delete state[key];
    } else if (frame.type === "retire") apps.delete(frame.app);
    else if (frame.type === "result") pending.get(frame.call)?.(frame);
    else if (frame.type === "request") {
      const error = { code: "not_found", message: "The test hub only runs commands. It has no bots or other apps." };
      say({ type: "reply", ref: frame.ref, error });
    }
  }

  const connection = new Connection({
    hub: "http://hub.test",
    storage: { browser: memoryShelf(), tab: memoryShelf() },
    transport(_, events) {
      page = events;
      void Promise.resolve().then(events.open);
      return {
        send(frame) {
          hear(copy(frame));
          return true;
        },
        close: () => apps.clear(),
      };
    },
  });
  const globals = globalThis as { [TEST_CONNECTION]?: Connection };
  globals[TEST_CONNECTION] = connection;

  /** Waits for what the page has yet to send. It uses no timer, since a test may have stopped those. */
  async function caughtUp(): Promise<void> {
    if (connection.away) throw new HubError("offline", "This test hub is closed. Make another with createTestHub().");
    await connection.userSettled();
    if (connection.signedOut) throw new HubError("offline", "The page is signed out. Give it a token first.");
    await connection.ready();
    await new Promise<void>(queueMicrotask);
  }

  async function invoke(call: Pick<Invoke, "app" | "command" | "undo">, args: Untyped, timeout = TIMEOUT_MS) {
    const id = randomId();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const result = await new Promise<Pick<Result, "status" | "message" | "value" | "undo">>((resolve) => {
      pending.set(id, resolve);
      timer = setTimeout(resolve, timeout, { status: "unknown", message: `It did not finish within ${timeout} ms.` });
      const expires = Number.MAX_SAFE_INTEGER;
      say({ ...call, type: "invoke", call: id, attempt: 1, arguments: args, expires, timeout });
    });
    clearTimeout(timer);
    pending.delete(id);
    say({ type: "ack", call: id, attempt: 1 });
    if (result.status !== "ok") throw new HubError(result.status, result.message ?? `It ended as ${result.status}.`);
    if (result.undo) undoable.push({ ...call, undo: id });
    return result.value ?? null;
  }

  return {
    connection,
    async call(wanted, args = {}) {
      await caughtUp();
      const all = [...apps].flatMap(([app, { commands }]) => commands.map((command) => ({ ...command, app })));
      const [found, other] = all.filter(({ app, name }) => wanted === name || wanted === `${app}/${name}`);
      if (!found || other) {
        const names = all.map(({ app, name }) => `${app}/${name}`).join(", ") || "none";
        throw new HubError(
          "not_found",
          `${other ? "Several apps offer" : "No app offers"} "${wanted}". On offer: ${names}.`,
        );
      }
      if (found.ask) throw new HubError("invalid", `A person answers "${wanted}". Test its ask as a component.`);
      return (await invoke({ app: found.app, command: found.name }, args, found.timeout)) as never;
    },
    async undo() {
      const isWithdrawn = ({ app, undo = "" }: (typeof undoable)[number]) =>
        apps.get(app)?.withdrawn.includes(undo) ?? true;
      await caughtUp();
      undoable = undoable.filter((call) => !isWithdrawn(call));
      const last = undoable.at(-1);
      if (!last) throw new HubError("not_found", "No call is left to undo. A handler offers that with call.undo().");
      await invoke(last, {}).then(
        () => undoable.pop(),
        (error: HubError) => {
          if (error.code !== "not_run") undoable.pop();
          throw error;
        },
      );
    },
    async commands() {
      await caughtUp();
      return [...apps.values()].flatMap(({ commands }) => commands);
    },
    async state(name) {
      await caughtUp();
      return Object.assign({}, ...[...apps].map(([app, { state }]) => (name ?? app) === app && state));
    },
    close() {
      connection.leave();
      if (globals[TEST_CONNECTION] === connection) delete globals[TEST_CONNECTION];
    },
  };
}
