/**
 * Pairs a page with its iframes, whichever loads first and again after either reconnects.
 *
 * The parent says `here`, the child says `ask`, and the parent answers with a one-use `ticket` for the child's origin.
 * A child also says `follow`, so that the parent tells it with `left` when the page changes hands.
 */

import type { Connection } from "./client";
import type { Token } from "./tokens";

function* iframesIn(root: ParentNode): Generator<HTMLIFrameElement> {
  for (const element of root.querySelectorAll("*")) {
    if (element instanceof HTMLIFrameElement) yield element;
    else if (element.shadowRoot) yield* iframesIn(element.shadowRoot);
  }
}

/** Hears one kind of message from this page's own iframes. */
function onChildMessage(kind: string, listener: (child: Window, origin: string) => void): void {
  addEventListener("message", ({ data, source, origin }) => {
    const child = source as Window | null;
    if (data?.tabwire === kind && child !== window && child?.parent === window && origin !== "null") {
      listener(child, origin);
    }
  });
}

export function tellIframesOfUser(connection: Connection): void {
  const followers = new WeakMap<Window, string>();
  onChildMessage("follow", (child, origin) => followers.set(child, origin));
  connection.onUserChange((user) => {
    for (const { contentWindow: child } of iframesIn(document)) {
      const origin = child && followers.get(child);
      if (origin) child.postMessage({ tabwire: "left", hub: connection.hub, user }, origin);
    }
  });
}

/** When the parent's user leaves, an iframe drops what it holds of them too. */
export function followParentUser(connection: Connection): void {
  if (parent === window) return;
  const follow = () => parent.postMessage({ tabwire: "follow" }, "*");
  /** The iframe's token function, which is asked again once the parent has a user. */
  let resume: Token | undefined;
  addEventListener("message", ({ data, source }) => {
    if (source !== parent) return;
    if (data?.tabwire === "here") {
      follow();
      if (resume && !connection.token) connection.signIn(resume);
      resume = undefined;
    } else if (data?.tabwire === "left" && data.hub === connection.hub) {
      const { token, welcome } = connection;
      if (welcome?.role === "visitor") connection.startOver();
      else if (welcome && welcome.user === data.user) {
        resume = typeof token === "function" ? token : undefined;
        connection.signOut();
      } else connection.checkUser();
    }
  });
  follow();
}

export function issueTickets(connection: Connection): void {
  connection.on("welcome", () => {
    for (const iframe of iframesIn(document)) iframe.contentWindow?.postMessage({ tabwire: "here" }, "*");
  });
  onChildMessage("ask", (child, origin) => {
    connection.request({ type: "issue_ticket", origin }).then(
      (ticket) => child.postMessage({ tabwire: "ticket", ticket, hub: connection.hub }, origin),
      // The next welcome starts this again.
      () => {},
    );
  });
}
