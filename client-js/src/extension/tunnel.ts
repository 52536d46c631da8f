/** The worker's end of one tab's link: a socket that stands for the tab, with a token that the tab never sees. */
/// <reference types="chrome" />

import type { Connection } from "../core/client";
import { randomId } from "../core/identity";
import { fromJson, toJson } from "../core/numbers";
import { type Wire, webSocket } from "../core/transport";
import { type ClientFrame, CloseCode, type Hello } from "../protocol";
import type { FromPage, ToPage } from "./messages";
import { isEnabled } from "./sites";
import { place, type Stored } from "./stored";

/** A tab offers commands and answers calls. It asks nothing of the hub. */
const PASSED: ClientFrame["type"][] = [
  "declare",
  "retire",
  "publish",
  "result",
  "prepared",
  "previewed",
  "pong",
  "probe",
];

/** Tab ids start again with the browser, and two browsers must not share one. */
const browserRun = chrome.storage.session.get<{ run?: string }>("run").then(async ({ run = randomId() }) => {
  await chrome.storage.session.set({ run });
  return run;
});

export class Tunnel {
  private socket: Wire | undefined;
  /** The page's number for its latest try. */
  private wire: number | undefined;
  private greet: ((hello: Hello) => Hello) | undefined;
  private connected = true;

  /** `tab` and `origin` are the browser's word. */
  constructor(
    private readonly port: chrome.runtime.Port,
    private readonly tab: number,
    private readonly origin: string,
    private readonly stored: Stored,
    private readonly owner: () => Connection | undefined,
  ) {
    port.onMessage.addListener((text: string) => this.hear(fromJson(text)));
    port.onDisconnect.addListener(() => {
      void chrome.runtime.lastError;
      this.connected = false;
      this.hangUp();
    });
  }

  /** Ends the link if its site is no longer enabled. */
  async review(): Promise<void> {
    if (!(await isEnabled(this.origin))) this.refuse("The extension is not enabled on this site.");
  }

  private hear(message: FromPage): void {
    if (message?.kind === "ask") void this.answer(String(message.app));
    else if (message?.kind === "dial") void this.dial(message.wire);
    else if (message?.wire !== this.wire) return;
    else if (message.kind === "hang_up") this.hangUp();
    else if (message.frame?.type === "hello" && this.greet) {
      this.socket?.send(this.greet(message.frame));
      this.greet = undefined;
    } else if (PASSED.includes(message.frame?.type)) this.socket?.send(message.frame);
  }

  private async dial(wire: number): Promise<void> {
    this.hangUp();
    this.wire = wire;
    const [{ enrolment }, enabled, run] = await Promise.all([this.stored.latest(), isEnabled(this.origin), browserRun]);
    if (wire !== this.wire || this.socket) return;
    if (!enabled) return this.refuse("The extension is not enabled on this site.");
    if (!enrolment) return this.refuse("The extension is not enrolled with a hub. Open its side panel.");
    const { hub, token } = enrolment;
    // The browser gives a duplicated tab a new id, so a second page with this one is always the tab's next page.
    const identity = { token, origin: this.origin, instance: `${run} ${this.tab}`, reloaded: true };
    this.greet = ({ version, load }) => ({ type: "hello", version, load, ...identity });
    this.socket = webSocket(hub, {
      open: () => this.tell({ kind: "open", wire }),
      frame: (frame) => {
        if (frame.type === "welcome") void place(frame.tab, this.tab);
        this.tell({ kind: "frame", wire, frame });
      },
      close: (code, reason) => this.tell({ kind: "close", wire, code, reason }),
    });
  }

  private async answer(app: string): Promise<void> {
    await this.stored.latest();
    const owner = (await isEnabled(this.origin)) && this.owner();
    if (!owner) return;
    await owner.ready();
    try {
      const { origin, tab } = await owner.request({ type: "describe", app });
      if (origin === this.origin) await place(tab, this.tab);
      this.tell({ kind: "answer", app, listed: origin === this.origin });
    } catch (error) {
      if ((error as { code?: string }).code !== "offline") this.tell({ kind: "answer", app, listed: false });
      else if (this.connected) setTimeout(() => this.answer(app), 1_000);
    }
  }

  private refuse(reason: string): void {
    const { wire } = this;
    if (wire !== undefined) this.tell({ kind: "close", wire, code: CloseCode.UNAUTHENTICATED, reason });
    this.hangUp();
  }

  private hangUp(): void {
    this.socket?.close();
    this.socket = this.wire = this.greet = undefined;
  }

  private tell(message: ToPage): void {
    if (this.connected) this.port.postMessage(toJson(message));
  }
}
