/** Plain words for why there is no connection. A browser tells a script nothing of why a socket failed to open. */

import { CloseCode } from "../protocol";

export const RECONNECTING = "Connecting to the hub again.";
export const SIGNED_OUT = "Nobody is signed in.";

export const isLoopback = (host: string) => /^(127\.[\d.]+|\[::1\]|(.+\.)?localhost)$/.test(host);

export function explainClose(hub: string, code: number, reason: string, page?: { origin: string }): string {
  if (code === CloseCode.WRONG_VERSION) {
    return `The hub at ${hub} speaks another version of the protocol. Reload the page, or update the tabwire package.`;
  }
  if (code === CloseCode.FORBIDDEN) {
    return reason || `Origin ${page?.origin} is not allowed. Add it with --allow-origin.`;
  }
  if (code === CloseCode.UNAUTHENTICATED) return reason || "The hub did not accept this page's token. Sign in again.";
  if (code === CloseCode.RESTARTING) return "The hub is restarting.";
  if (code >= 4000) return `The hub closed the connection. ${reason}`.trim();

  const down = `Cannot reach the hub at ${hub}. Check that it is running (tabwire serve).`;
  if (!page || page.origin.startsWith("chrome-extension:")) return down;
  if (!page.origin.startsWith("http")) return `${down} It refuses a page with no origin: serve this one over http.`;
  const { hostname, protocol } = new URL(hub);
  const hints = [down];
  if (!isLoopback(hostname)) hints.push("If it is, a proxy, a firewall or the page's CSP blocks WebSockets to it.");
  if (isLoopback(hostname) && !isLoopback(new URL(page.origin).hostname)) {
    hints.push("Chrome lets a public page reach this computer only if the site has local network access.");
  }
  if (page.origin.startsWith("https:") && protocol === "http:") {
    hints.push(
      `${isLoopback(hostname) ? "Safari blocks" : "Browsers block"} ws:// from https: put the hub behind https.`,
    );
  }
  return hints.join(" ");
}
