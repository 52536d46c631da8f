/** Waits for a router that changes the URL only after a handler has returned. */

import { navigationApi } from "./navigation";

/** The longest that a result waits for a router to change the URL. */
const ROUTER_PATIENCE_MS = 5_000;
/** A router that rewrites the present entry is either staying where it is, or saving its state before it leaves. */
const REWRITTEN_PATIENCE_MS = 1_000;
/** Without the Navigation API, nothing announces a `pushState`. */
const POLL_MS = 50;

/** Resolves once the page has left `url`, or `stop` says so, or too long has passed. */
export function urlChanged(url: string | undefined, stop: () => boolean): Promise<void> {
  return new Promise<void>((resolve) => {
    let deadline = Date.now() + ROUTER_PATIENCE_MS;
    const check = (event?: Event) => {
      if (event) deadline = Math.min(deadline, Date.now() + REWRITTEN_PATIENCE_MS);
      if (url && location.href === url && Date.now() < deadline && !stop()) return;
      clearInterval(timer);
      navigationApi()?.removeEventListener("currententrychange", check);
      resolve();
    };
    const timer = setInterval(() => check(), POLL_MS);
    navigationApi()?.addEventListener("currententrychange", check);
    check();
  });
}
