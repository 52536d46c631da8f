/**
 * What a page and the extension's worker say to each other, by way of the relay.
 *
 * A page can forge or read all of it, so none of it is secret and the worker believes none of it.
 */

import { fromJson, toJson } from "../core/numbers";
import type { ClientFrame, HubFrame } from "../protocol";

/** `wire` numbers a page's tries to connect, so that what an old one still says is ignored. */
export type FromPage =
  | { kind: "dial"; wire: number }
  | { kind: "frame"; wire: number; frame: ClientFrame }
  | { kind: "hang_up"; wire: number }
  /** Does the extension's hub already list this app, which the page connected by itself? */
  | { kind: "ask"; app: string };

export type ToPage =
  | { kind: "open"; wire: number }
  | { kind: "frame"; wire: number; frame: HubFrame }
  | { kind: "close"; wire: number; code: number; reason: string }
  | { kind: "answer"; app: string; listed: boolean }
  /** The worker was stopped, and its sockets with it. */
  | { kind: "lost" }
  /** The site was enabled, or the extension enrolled. */
  | { kind: "wake" };

/**
 * DOM events pass between a page's world and the relay's at once, so a result gets out of a page that is closing.
 * A message stays text all the way to the worker, because a port cannot carry a bigint.
 */
function channel<Message>(type: string) {
  const sendText = (detail: string) => void dispatchEvent(new CustomEvent(type, { detail }));
  const listenForText = (listener: (text: string) => void) =>
    addEventListener(type, (event) => listener((event as CustomEvent<string>).detail));
  return {
    sendText,
    listenForText,
    send: (message: Message) => sendText(toJson(message)),
    listen: (listener: (message: Message) => void) => listenForText((text) => listener(fromJson(text))),
  };
}

export const fromPage = channel<FromPage>("tabwire-to-extension");
export const toPage = channel<ToPage>("tabwire-from-extension");
