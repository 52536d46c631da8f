/** An app's routes as it describes them, and the links in replies that lead to them. */

import type { Unsubscribe } from "../core/listeners";

/**
 * One place in your app, for `app.routes`.
 *
 * @example
 * const route: AppRoute = { path: "/invoices/:id", description: "One invoice.", commands: ["send_reminder"] };
 */
export interface AppRoute {
  /** As the address bar shows it, or from the `#` on for a hash router. `:id` matches one segment, and `*` the rest. */
  path: string;
  /** For the model: what is there. */
  description?: string;
  /** The commands that are offered only there. After navigating there, the turn waits for exactly these. */
  commands?: readonly string[];
}

/** A chat sends this event, with `detail.href`, when a relative link in a reply is clicked. */
export const NAVIGATE_EVENT = "tabwire-navigate";

export function takeLinks(navigate: (href: string) => unknown): Unsubscribe {
  const take = (event: Event) => {
    if (event.defaultPrevented) return;
    event.preventDefault();
    navigate((event as CustomEvent<{ href: string }>).detail.href);
  };
  globalThis.addEventListener?.(NAVIGATE_EVENT, take);
  return () => globalThis.removeEventListener?.(NAVIGATE_EVENT, take);
}
