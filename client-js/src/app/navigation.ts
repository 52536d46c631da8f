/** Notices whether a handler has sent the page to another document, or its router to another route. */

import type { RouteChange } from "../protocol";

interface Navigate extends Event {
  destination: { sameDocument: boolean };
  downloadRequest: string | null;
}

export const navigationApi = () => (globalThis as { navigation?: EventTarget & { transition: unknown } }).navigation;

/** Watches until the signal aborts. The function that it returns says whether the page is being left. */
export function watchNavigation(signal: AbortSignal): () => boolean {
  const navigation = navigationApi();
  const signs: Event[] = [];
  const note = (event: Event) => signs.push(event);
  navigation?.addEventListener(
    "navigate",
    (event) => {
      const { destination, downloadRequest } = event as Navigate;
      if (!destination.sameDocument && downloadRequest === null) note(event);
    },
    { signal },
  );
  // For browsers without the Navigation API.
  globalThis.addEventListener?.("beforeunload", note, { signal });
  // A form navigates in a later task, when the result has already gone.
  globalThis.addEventListener?.(
    "submit",
    (event) => {
      const form = event.target as HTMLFormElement;
      if (form.getAttribute("method") !== "dialog" && !form.getAttribute("target")) note(event);
    },
    { signal },
  );
  // A router may cancel a navigation, or turn it into a transition within this document.
  return () => !navigation?.transition && signs.some((event) => !event.defaultPrevented);
}

/** The hub's limit. */
const ADDRESS_CHARS = 2_000;

/** The URL's path and hash, without a query in either. A hash such as `#zoom=3` counts as a query. */
function address(): string {
  const { pathname = "", hash = "" } = globalThis.location ?? {};
  return (pathname + hash.replace(/\?.*|^#(?!!?\/)[^?]*=.*/, "")).slice(0, ADDRESS_CHARS);
}

/** A hash that names an element is a place within a route. */
const withoutAnchor = (path: string) => path.replace(/#(.*)/, (hash, id) => (document.getElementById(id) ? "" : hash));

/** Call it before a handler runs, to learn afterwards where the app's router has gone. */
export function watchRouter(): () => RouteChange | undefined {
  const before = address();
  const left = withoutAnchor(before);
  return () => (address() === before ? undefined : { left, entered: withoutAnchor(address()) });
}
