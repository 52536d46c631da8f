/** What `connect` returns: an app's handle on the hub. */

import { callCommand } from "../core/calls";
import {
  type Connection,
  type ConnectionOptions,
  connectionTo,
  HubError,
  hasPage,
  type Unsubscribe,
} from "../core/connection";
import { observe } from "../core/observe";
import { TokenSource } from "../core/token-source";
import type { AskCommand, Command, Untyped } from "./command";
import { whenLoaded } from "./on-demand";
import { registryOf } from "./page";
import type { Registry } from "./registry";
import { type AppRoute, takeLinks } from "./routes";

/**
 * The options of `connect`.
 *
 * @example
 * const options: AppOptions = { name: "map", title: "World map", allow: ["https://portal.example.com"] };
 */
export interface AppOptions extends ConnectionOptions {
  /** What bots and other pages call this app. */
  name: string;
  /** What people see. By default, the name. */
  title?: string;
  /** Other origins that may pair with this app, such as a page that embeds it. */
  allow?: readonly string[];
  /** Offer the commands to the browser's own WebMCP too. Those calls bypass the hub, and so its checks and approval. */
  webmcp?: boolean;
  /** Your own connection, for use outside a page. It brings its own hub and token. */
  connection?: Connection;
}

/**
 * What `connect` returns. Its methods need no `this`, so you can pass them around. On a server, and after `close`,
 * they do nothing.
 *
 * @example
 * const app: App = connect({ name: "counter" });
 * app.state("count", 0);
 * app.command({ name: "reset", description: "Set the count to zero.", run: () => app.state("count", 0) });
 */
export interface App {
  readonly name: string;
  /** For its `status`, `problem` and `onStatus`. */
  readonly connection: Connection | undefined;
  /** Offers a command, and returns a function that withdraws it. */
  command<Args = Untyped, Result = unknown>(command: Command<Args, Result> | AskCommand<Args, Result>): Unsubscribe;
  /** Publishes a value that the model may see and bots may bind. `undefined` removes the key. */
  state(key: string, value: unknown): void;
  /** Keeps a state key the same across paired apps. Write it with `state`; `onChange` hears the others' writes. */
  share<Value = unknown>(key: string, onChange: (value: Value) => void): Unsubscribe;
  /** Runs an app's command through the hub's gate. Rejects with a HubError whose `code` is the outcome. */
  call<Value = unknown>(app: string, command: string, args?: Untyped, options?: { bot?: string }): Promise<Value>;
  /** Follows a state key of another app. */
  observe<Value = unknown>(
    app: string,
    key: string,
    listener: (value: Value | undefined, status: { online: boolean }) => void,
  ): Unsubscribe;
  /** Tells the model where things are in your app. `navigate` takes the links in its replies to your router. */
  routes(routes: readonly AppRoute[], navigate?: (href: string) => unknown): Unsubscribe;
  /** Holds back each result until `wait` has settled, so that a framework can render and publish first. */
  beforeResult(wait: () => unknown): Unsubscribe;
  /** Withdraws everything that was registered through this handle. */
  close(): void;
}

export interface Prepared {
  app: App;
  open(): Unsubscribe;
}

/** A global that the browser extension sets on enabled sites, so that it can serve the page's apps to its own hub. */
export const EXTENSION = Symbol.for("tabwire.extension");
export type Adopt = (prepared: Prepared, options: AppOptions) => Prepared;

function originOf(address: string): string {
  if (/^[\w-]+:\/\/[^*/\s]+(\/|$)/.test(address)) {
    const { protocol, host } = new URL(address);
    return `${protocol}//${host}`;
  }
  throw new TypeError(`allow takes whole origins such as "https://example.com", not "${address}".`);
}

/** Makes an app with no side effects, so React may call it in a render. The hub learns of the app on `open`. */
export function prepare(options: AppOptions): Prepared {
  const name = options?.name;
  if (typeof name !== "string" || !/^[^/\p{Cc}\p{Cs}]{1,100}$/u.test(name)) {
    throw new TypeError('An app needs a name of 1 to 100 characters with no slash: connect({ name: "map" }).');
  }
  const allow = [options.allow ?? []].flat().map(originOf);
  const stops = new Set<Unsubscribe>();
  let connection = options.connection;
  let closed = false;

  function connected(): Connection | undefined {
    if (closed) return undefined;
    if (hasPage()) connection ??= connectionTo({ hub: options.hub });
    return connection;
  }

  /** Starts something that lasts until it is stopped or the app closes. */
  function keep(start: (registry: Registry, connection: Connection) => Unsubscribe): Unsubscribe {
    const connection = connected();
    if (!connection) return () => {};
    const stop = start(registryOf(connection, name), connection);
    stops.add(stop);
    return () => void (stops.delete(stop) && stop());
  }

  const app: App = {
    name,
    get connection() {
      return connected();
    },
    command: (command) =>
      keep((registry) => {
        const withdraw = registry.register(command as Command);
        const takeBack =
          options.webmcp && command?.run
            ? whenLoaded(import("../webmcp/offer"), (part) => part.offerToBrowser(command as Command))
            : undefined;
        return () => {
          withdraw();
          takeBack?.();
        };
      }),
    share: (key, onChange) => keep((registry) => registry.share(key, onChange as (value: unknown) => void)),
    observe: (other, key, listener) =>
      keep((_, connection) => observe(connection, other, key, (value, online) => listener(value as never, { online }))),
    routes: (routes, navigate) =>
      keep((registry) => {
        const withdraw = registry.describe(routes);
        const stopTaking = navigate && takeLinks(navigate);
        return () => {
          withdraw();
          stopTaking?.();
        };
      }),
    beforeResult: (wait) =>
      keep(({ settlers }) => {
        const settler = { wait };
        settlers.add(settler);
        return () => settlers.delete(settler);
      }),
    state(key, value) {
      const connection = connected();
      if (connection) registryOf(connection, name).publish(key, value);
    },
    async call(other, command, args, { bot } = {}) {
      const connection = connected();
      if (!connection) throw new HubError("offline", `App ${name} is closed, or is not in a browser.`);
      const ended = await callCommand(connection, { app: other, command, arguments: args, bot });
      const { status, message, message_phrase: phrase, result } = ended;
      if (status === "ok") return (result ?? null) as never;
      throw new HubError(status, message ?? `${command} ended as ${status}.`, phrase?.key, phrase?.values);
    },
    close() {
      for (const stop of stops) stop();
      stops.clear();
      const registry = !closed && connection && registryOf(connection, name);
      if (registry && !registry.open) registry.state.clear();
      closed = true;
    },
  };

  const open = () =>
    keep((registry, connection) => {
      const release = registry.hold({ title: String(options.title || name), allow });
      const inIframe = globalThis.parent && parent !== window;
      const stopRedeeming = inIframe
        ? whenLoaded(import("./tickets"), (part) => part.redeemTickets(connection, allow))
        : undefined;
      return () => {
        release();
        stopRedeeming?.();
      };
    });
  const adopt = options.connection ? undefined : (globalThis as { [EXTENSION]?: Adopt })[EXTENSION];
  return adopt?.({ app, open }, options) ?? { app, open };
}

/**
 * Makes this page an app. It returns at once, and if the hub is down it keeps trying in the background.
 *
 * @example
 * const app = connect({ name: "shop", token: () => session.tabwireToken() });
 * app.command({ name: "empty_cart", description: "Remove everything from the cart.", run: () => cart.clear() });
 */
export function connect(options: AppOptions): App {
  const { app, open } = prepare(options);
  const connection = !options.connection && app.connection;
  if (connection) {
    const source = new TokenSource(connection, `app ${app.name}`);
    const { close } = app;
    source.mount(options.token);
    app.close = () => {
      source.unmount();
      close();
    };
  }
  open();
  return app;
}
