/** Parts of the SDK that few pages need. Each is a file of its own, which is fetched on first use. */

import type { Unsubscribe } from "../core/listeners";

/** Starts a part once it has loaded, unless the returned function has been called by then. */
export function whenLoaded<Part>(loading: Promise<Part>, start: (part: Part) => Unsubscribe | undefined): Unsubscribe {
  let stop: Unsubscribe | undefined;
  let stopped = false;
  loading.then(
    (part) => {
      if (!stopped) stop = start(part);
    },
    (error) => console.warn("Tabwire: a part of the SDK did not load.", error),
  );
  return () => {
    stopped = true;
    stop?.();
  };
}
