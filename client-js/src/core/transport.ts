/** How frames reach the hub: over a WebSocket, or through the extension or a test's fake hub. */

import type { ClientFrame, HubFrame } from "../protocol";
import { decode, encode } from "./msgpack";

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
 * Opens a socket to a hub's address. It must not fire an event before it returns.
 *
 * @example
 * const logged: Transport = (hub, events) => {
 *   console.log(`Connecting to ${hub}`);
 *   return webSocket(hub, events);
 * };
 */
export type Transport = (hub: string, events: WireEvents) => Wire;

/**
 * The usual transport: MessagePack frames over the platform's WebSocket.
 *
 * @example
 * const connection = new Connection({ hub, token, transport: webSocket, storage });
 */
export const webSocket: Transport = (hub, events) => {
  const socket = new WebSocket(`${hub.replace(/^http/, "ws")}/ws`);
  socket.binaryType = "arraybuffer";
  socket.onopen = events.open;
  socket.onmessage = ({ data }) => events.frame(decode(new Uint8Array(data)) as HubFrame);
  socket.onclose = ({ code, reason }) => events.close(code, reason);
  // A socket that the page's policy forbids is never closed, since it never began.
  socket.onerror = () => events.close(1006, "");
  return {
    send(frame) {
      if (socket.readyState !== WebSocket.OPEN) return false;
      socket.send(encode(frame));
      return true;
    },
    close() {
      // Browsers log a warning when a socket is closed before it has opened.
      if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close();
      else socket.close();
    },
  };
};
