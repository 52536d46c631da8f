/** What the page around a chat has asked for, and how its own components get into the chat. */

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Drawing } from "../chat";

/**
 * A part of the chat that a host can hide. `origin` hides only the page's own: another origin is always shown.
 *
 * @example
 * const hide: Hideable[] = ["raw-json", "macros", "apps", "origin"];
 */
export type Hideable = "raw-json" | "macros" | "apps" | "attach" | "origin" | "edit" | "regenerate" | "feedback";

/** A drawing for one `<slot>`. Its content lives in the host's DOM, where the host's CSS reaches it. */
export interface Outlet extends Drawing {
  /** Told whether anything was drawn. If not, the chat shows its own. */
  report(drawn: boolean): void;
}

export interface Host {
  hide: readonly string[];
  components?: { message?: Drawing["view"]; card?: Drawing["view"] };
  /** Fills a slot, draws it again or, with no outlet, empties it. */
  fill?(slot: string, outlet: Outlet | undefined): void;
  /** Told of each card for as long as it is shown. */
  watchCard?(): () => void;
}

export const HostContext = createContext<Host>({ hide: [] });

export const useHidden = (part: Hideable): boolean => useContext(HostContext).hide.includes(part);

/** An app's origin, or undefined if it is the page's own and the host hides that. */
export function useShownOrigin(origin: string | undefined): string | undefined {
  return useHidden("origin") && origin === location.origin ? undefined : origin;
}
