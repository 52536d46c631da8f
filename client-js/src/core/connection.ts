/** The one connection that a page has to each hub, driven by the page's life cycle. */

import { Connection, type Token } from "./client";
import { clearSavedChats, webStorage } from "./identity";
import { followParentUser, issueTickets, tellIframesOfUser } from "./iframes";
import { webSocket } from "./transport";

export type { ClientOptions, FrameOf, Status, Token } from "./client";
export { HubError, messageOf } from "./errors";
export { randomId } from "./identity";
export type { Unsubscribe } from "./listeners";
export { Connection };

export interface ConnectionOptions {
  /** The hub's address. By default, where this script came from. */
  hub?: string;
  /** Who is signed in. It serves the whole page, which without one is a visitor. `null` signs the page out. */
  token?: Token | null;
}

const LOCAL_HUB = "http://127.0.0.1:8765";
/** A global, because tabwire.js and chat.js each carry a copy of this module. */
const CONNECTIONS = Symbol.for("tabwire.connections");

/** A global that the test hub sets. While it is there, its connection stands in for every hub's. */
export const TEST_CONNECTION = Symbol.for("tabwire.test-connection");
const testConnection = () => (globalThis as { [TEST_CONNECTION]?: Connection })[TEST_CONNECTION];

/** False on a server, where `connectionTo` must not be called. */
export const hasPage = (): boolean => !!(globalThis.document || testConnection());

/** Normalises a hub's address: http or https, with its path prefix and no trailing slash. */
export function hubAddress(hub: string): string {
  const { origin, pathname } = new URL(hub.replace(/^ws(s?:)/, "http$1"), globalThis.location?.href);
  if (!origin.startsWith("http")) throw new TypeError(`"${hub}" is no hub address. Write it like ${LOCAL_HUB}.`);
  return origin + pathname.replace(/(\/ws)?\/*$/, "");
}

/** Tells a connection when its page leaves, returns, wakes or may have lost the network. */
export function followPage(connection: Connection): void {
  addEventListener("pagehide", () => connection.leave());
  addEventListener("pageshow", ({ persisted }) => persisted && connection.reconnect());
  addEventListener("online", () => connection.probe());
  addEventListener("storage", () => connection.followSecret());
  document.addEventListener("resume", () => connection.away || connection.reconnect());
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) return;
    connection.probe();
    // The user may have logged out in another tab.
    connection.checkUser(false);
  });
}

function open(hub: string): Connection {
  const connection = new Connection({ hub, transport: webSocket, storage: webStorage(hub) });
  followPage(connection);
  issueTickets(connection);
  tellIframesOfUser(connection);
  followParentUser(connection);
  return connection;
}

function pageConnections(): Map<string, Connection> {
  const page = globalThis as { [CONNECTIONS]?: Map<string, Connection> };
  page[CONNECTIONS] ??= new Map();
  return page[CONNECTIONS];
}

/**
 * Signs the page out of every hub, at once, even while offline. The user's transcript, cards, unsent messages,
 * pairings and undo offers go, and the page is nobody until it gives a token again.
 *
 * @example
 * await fetch("/logout", { method: "POST" }).finally(signOut);
 */
export function signOut(): void {
  for (const connection of pageConnections().values()) connection.signOut();
  // A logout page may have no connection of its own.
  clearSavedChats();
}

/** The page's connection to a hub, which is opened on first use. */
export function connectionTo({ hub, token }: ConnectionOptions = {}): Connection {
  const test = testConnection();
  if (test) return test;
  const connections = pageConnections();
  // A copy from npm was not served by a hub, so it joins the connection that the page already has.
  const served = /^(http.+)\/sdk\/[^/]+$/.exec(import.meta.url)?.[1];
  const address = hubAddress(hub || served || connections.keys().next().value || LOCAL_HUB);
  const connection = connections.get(address) ?? open(address);
  connections.set(address, connection);
  if (token) connection.signIn(token);
  return connection;
}
