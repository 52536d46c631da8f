/** Notices whether a handler has sent the page to another document. */

interface Navigate extends Event {
  destination: { sameDocument: boolean };
  downloadRequest: string | null;
}

/** Watches until the signal aborts. The function that it returns says whether the page is being left. */
export function watchNavigation(signal: AbortSignal): () => boolean {
  const { navigation } = globalThis as { navigation?: EventTarget & { transition: unknown } };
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
