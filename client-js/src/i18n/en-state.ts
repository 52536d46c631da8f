/** The English that the headless chat needs. It is apart from ./en, which only our own interface loads. */

import { isLoopback } from "../core/explain";

export const STATE_LABELS = {
  "error.not_sent": "Not sent. {cause}",
  "error.signed_out": "Not sent. Sign in first.",
  "error.unknown": "Something went wrong.",
};

/** The hub's messages that only join others. Since they are known here, their parts get translated. */
export const JOINERS = {
  "text.labelled": "{label}: {text}",
  "text.lines": "{first}\n{rest}",
  "text.sentences": "{first} {second}",
};

/**
 * What a customer reads when there is no connection. The cause is for developers, so it goes to the console. Only
 * with a hub on the same computer, and in English, is the cause shown in place of these.
 */
export const CUSTOMER_LABELS = {
  "problem.offline":
    "The chat cannot connect at the moment, and keeps trying. If this goes on, your network or VPN may be blocking it.",
  "problem.reconnecting": "Connecting again.",
  "problem.refused": "The chat is not available here at the moment. Try reloading the page, or signing in again.",
  "problem.signed_out": "Nobody is signed in.",
  "problem.too_large": "That is too large to send.",
};

export const customerLabelsFor = (hub: string | undefined): Record<string, string> =>
  hub && !isLoopback(new URL(hub).hostname) ? CUSTOMER_LABELS : {};
