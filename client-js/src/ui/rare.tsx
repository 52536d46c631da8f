/** Draws components from ./rare-parts, fetching them first if need be. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Failure } from "./controls";
import { useLoaded } from "./hooks";

type Parts = typeof import("./rare-parts");

let loaded: Parts | undefined;

let loading: Promise<void> | undefined;

/** Once for all who ask at the same time: /sdk/chat.js would make a new copy of the parts for each `import()`. */
function load(): Promise<void> {
  loading ??= import("./rare-parts")
    .then((parts) => {
      loaded = parts;
    })
    .finally(() => {
      loading = undefined;
    });
  return loading;
}

interface Props {
  children: (parts: Parts) => ComponentChildren;
  /** Called once they are in the page, for example to move the focus there. */
  onDrawn?: () => void;
  /** For what the person has not asked for: it is just left out for as long as it cannot be fetched. */
  optional?: boolean;
  /** Stands in their place until then, and if they cannot be fetched. */
  fallback?: ComponentChildren;
}

export function Rare({ children, onDrawn, optional, fallback }: Props) {
  const [attempt, setAttempt] = useState(1);
  // They come from the hub, which may be away for a while.
  const tryLater = (error: unknown) => {
    setTimeout(setAttempt, attempt * 1000, attempt + 1);
    throw error;
  };
  const { error } = useLoaded(() => (loaded ? undefined : load().catch(tryLater)), [attempt]);
  useLayoutEffect(() => loaded && onDrawn?.(), [loaded]);
  return loaded ? children(loaded) : (fallback ?? (!optional && <Failure error={error} />));
}
