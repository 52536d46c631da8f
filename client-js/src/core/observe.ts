/** Follows one state key of another app, across reconnects. */

import type { Connection } from "./client";
import { same } from "./json";
import type { Unsubscribe } from "./listeners";

/** `online` is false, with the last known value, while the app or the hub is away. */
export function observe(
  connection: Connection,
  app: string,
  key: string,
  listener: (value: unknown, online: boolean) => void,
): Unsubscribe {
  let last: { value: unknown; online: boolean } | undefined;
  const tell = (value: unknown, online: boolean) => {
    const next = { value: online ? (value ?? null) : last?.value, online };
    // The hub answers each observer's request to the whole page, so skip repeats.
    if (same(next, last)) return;
    last = next;
    listener(next.value, online);
  };
  const follow = () => {
    if (connection.status === "connecting") return;
    if (connection.status !== "online") return tell(undefined, false);
    connection.request({ type: "observe", app, key }).catch((error) => {
      if (error.code !== "offline") console.warn(`Tabwire: cannot observe ${app}'s ${key}. ${error.message}`);
    });
  };
  const stops = [
    connection.on("observed", (frame) => frame.app === app && frame.key === key && tell(frame.value, frame.online)),
    connection.onStatus(follow),
    connection.onUserChange(() => {
      if (last?.value === undefined) return;
      last = undefined;
      tell(undefined, false);
    }),
  ];
  follow();
  return () => {
    for (const stop of stops) stop();
  };
}
