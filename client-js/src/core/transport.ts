/** How frames reach the hub: over a WebSocket, or through the extension or a test's fake hub. */

import type { ClientFrame, HubFrame } from "../protocol";
import { decode, encode, join } from "./msgpack";

const BATCH_FRAMES = 1_000;
const BATCH_BYTES = 65_536;
const LIST_BYTES = 3;
/** A task may run many slow handlers, and the results of the first must not wait for the last. */
const HOLD_MS = 10;

export interface WireEvents {
  open(): void;
  frame(frame: HubFrame): void;
  close(code: number, reason: string): void;
}

export interface Wire {
  /** False if the wire is no longer open. */
  send(frame: ClientFrame): boolean;
  close(): void;
}

/**
 * Opens a socket to a hub's address. It must not fire an event before it returns. `hint` is the same in all of a
 * browser's tabs of one site, so that a proxy can send them to one node.
 *
 * @example
 * const logged: Transport = (hub, events, hint) => {
 *   console.log(`Connecting to ${hub}`);
 *   return webSocket(hub, events, hint);
 * };
 */
export type Transport = (hub: string, events: WireEvents, hint?: string) => Wire;

/**
 * The usual transport: MessagePack frames over the platform's WebSocket. The frames of one task share a message.
 *
 * @example
 * const connection = new Connection({ hub, token, transport: webSocket, storage });
 */
export const webSocket: Transport = (hub, events, hint = "") => {
  const socket = new WebSocket(`${hub.replace(/^http/, "ws")}/ws?hint=${hint}`);
  // A message to ourselves starts a new task. A timer would too, but a hidden tab delays timers.
  const { port1, port2 } = new MessageChannel();
  const nextTask = () => port2.postMessage(0);
  const unread: HubFrame[] = [];
  let unsent: Uint8Array<ArrayBuffer>[] = [];
  /** The most bytes in a batch, and how many are left in this one. Zero unless the hub reads batches. */
  let most = 0;
  let room = 0;
  let heldAt = 0;
  let closed: (() => void) | undefined;

  function flush(): void {
    if (unsent.length && socket.readyState === WebSocket.OPEN) socket.send(join(unsent));
    unsent = [];
  }

  /** Delivers the next frames of one type. The rest wait, so that code that awaits a reply runs before what follows. */
  function read(): void {
    for (const type = unread[0]?.type; type && unread[0]?.type === type; ) {
      const frame = unread.shift() as HubFrame;
      if (frame.type === "welcome" && frame.batch) most = Math.min(frame.frame_bytes, BATCH_BYTES) - LIST_BYTES;
      events.frame(frame);
    }
    if (unread.length) nextTask();
    else closed?.();
  }

  function close(code: number, reason: string): void {
    closed ??= () => {
      port1.close();
      events.close(code, reason);
    };
    if (!unread.length) closed();
  }

  port1.onmessage = () => {
    flush();
    if (unread.length) read();
  };
  socket.binaryType = "arraybuffer";
  socket.onopen = events.open;
  socket.onmessage = ({ data }) => {
    const waiting = unread.length;
    unread.push(...([decode(new Uint8Array(data))].flat() as HubFrame[]));
    if (!waiting) read();
  };
  socket.onclose = ({ code, reason }) => close(code, reason);
  // A socket that the page's policy forbids is never closed, since it never began.
  socket.onerror = () => close(1006, "");
  return {
    send(frame) {
      if (socket.readyState !== WebSocket.OPEN) return false;
      const bytes = encode(frame.type === "hello" ? { ...frame, batch: true } : frame);
      if (bytes.length > room || unsent.length === BATCH_FRAMES) flush();
      if (unsent.push(bytes) === 1) {
        room = most;
        heldAt = Date.now();
        nextTask();
      }
      room -= bytes.length;
      if (room < 0 || Date.now() - heldAt > HOLD_MS) flush();
      return true;
    },
    close() {
      flush();
      // Browsers log a warning when a socket is closed before it has opened.
      if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close();
      else socket.close();
    },
  };
};
