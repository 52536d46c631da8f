/** An iframe's half of pairing with its parent. core/iframes.ts has the parent's half, and describes the messages. */

import type { Connection } from "../core/client";
import { messageOf } from "../core/errors";

/** Asks the parent for a ticket, and takes one only from this origin or an allowed one. Returns a way to stop. */
export function redeemTickets(connection: Connection, allow: readonly string[]): () => void {
  const ask = () => connection.status === "online" && parent.postMessage({ tabwire: "ask" }, "*");
  let warned = false;
  const warn = (problem: string) => {
    if (!warned) console.warn(`Tabwire: this iframe is not paired with its parent. ${problem}`);
    warned = true;
  };
  const hear = ({ data, source, origin }: MessageEvent) => {
    if (source !== parent) return;
    if (data?.tabwire === "here") ask();
    if (data?.tabwire !== "ticket") return;
    if (origin !== window.origin && !allow.includes(origin)) {
      warn(`To let it, pass allow: ["${origin}"] to connect().`);
      return;
    }
    connection.request({ type: "redeem_ticket", ticket: data.ticket }).catch((error) => {
      // With several apps in one iframe each tries the same ticket, and only the first can succeed.
      if (data.hub !== connection.hub) warn(`The parent uses the hub at ${data.hub}. ${messageOf(error)}`);
    });
  };
  addEventListener("message", hear);
  const stop = connection.on("welcome", ask);
  ask();
  return () => {
    removeEventListener("message", hear);
    stop();
  };
}
