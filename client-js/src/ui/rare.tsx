/** Draws components from ./rare-parts, fetching them first if need be. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { Failure } from "./controls";
import { useLoaded } from "./hooks";

type Parts = typeof import("./rare-parts");

let loaded: Parts | undefined;

async function load(): Promise<void> {
  loaded = await import("./rare-parts");
}

/** `onDrawn` is called once they are in the page, for example to move the focus there. */
export function Rare({ children, onDrawn }: { children: (parts: Parts) => ComponentChildren; onDrawn?: () => void }) {
  const { error } = useLoaded(() => (loaded ? undefined : load()), []);
  useLayoutEffect(() => loaded && onDrawn?.(), [loaded]);
  return loaded ? children(loaded) : <Failure error={error} />;
}
