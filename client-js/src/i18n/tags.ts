/** Finds the language tag that applies to an element. */

import type { Unsubscribe } from "../core/listeners";

/** A language tag such as `pt-BR`, or an element whose nearest `lang` is followed. */
export type LanguageSource = string | Element;

/** The element and then the host of each shadow root around it. */
function withHosts(element: Element): Element[] {
  const { host } = element.getRootNode() as ShadowRoot;
  return host instanceof Element ? [element, ...withHosts(host)] : [element];
}

export function tagOf(source: LanguageSource): string {
  const tags =
    typeof source === "string"
      ? [source]
      : withHosts(source).map((each) => each.closest("[lang]")?.getAttribute("lang"));
  return (tags.find((tag) => typeof tag === "string") ?? "").trim().replaceAll("_", "-");
}

/** Calls the listener whenever the tag may have changed. */
export function watchTag(source: LanguageSource, listener: () => void): Unsubscribe {
  if (typeof source === "string") return () => {};
  const observer = new MutationObserver(listener);
  for (const each of withHosts(source))
    observer.observe(each.getRootNode(), { subtree: true, attributeFilter: ["lang"] });
  return () => observer.disconnect();
}
