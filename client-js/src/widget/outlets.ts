/** Draws a host's components as children of the element, each into the slot that the chat has made for it. */

import type { Content } from "../app/views";
import type { Outlet } from "../ui/host";

export type Fill = (slot: string, outlet: Outlet | undefined) => void;

/** `react` gives the function that draws React components, if the element is inside a `<TabwireChat>`. */
export function outletsOf(host: HTMLElement, react: () => Fill | undefined): Fill {
  const shown = new Map<string, { holder: HTMLElement; drawing: AbortController }>();
  return (slot, outlet) => {
    const before = shown.get(slot);
    before?.drawing.abort();
    react()?.(slot, outlet?.view.react ? outlet : undefined);
    if (!outlet || outlet.view.react) {
      before?.holder.remove();
      shown.delete(slot);
      if (!outlet || react()) return;
      console.warn("Tabwire: a React component was not drawn. Use <TabwireChat> in place of <tabwire-chat>.");
      return outlet.report(false);
    }
    const holder = before?.holder ?? host.appendChild(Object.assign(document.createElement("div"), { slot }));
    const drawing = new AbortController();
    shown.set(slot, { holder, drawing });
    try {
      const content = outlet.view({ ...outlet.props, signal: drawing.signal } as never) as Content;
      // A node that is returned again stays where it is, and so keeps the focus.
      if (content !== holder.firstChild) holder.replaceChildren(...(content ? [content] : []));
    } catch (error) {
      holder.replaceChildren();
      // Unfinished arguments and a missing result are expected, and it is drawn again when they change.
      if (!["streaming", "pending"].includes(outlet.props.status)) {
        console.error("Tabwire: a component threw, so the chat shows its own in its place.", error);
      }
    }
    outlet.report(holder.hasChildNodes());
  };
}
