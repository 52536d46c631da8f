/** The events that the elements fire. They bubble, so they are typed on every element, the document and the window. */

import type { Call, ConversationInfo, MessageAdded, RunEnded } from "../protocol";

/**
 * The `detail` of each event, by its name without `tabwire-`.
 *
 * @example
 * const onRun = (run: EventDetails["run"]) => run.status === "done" && refresh();
 * chat.addEventListener("tabwire-run", ({ detail }) => onRun(detail));
 */
export interface EventDetails {
  conversation: ConversationInfo;
  message: MessageAdded;
  call: Call;
  run: RunEnded;
  variables: Record<string, unknown>;
}

export type Events = { [Name in keyof EventDetails as `tabwire-${Name}`]: CustomEvent<EventDetails[Name]> };

declare global {
  interface GlobalEventHandlersEventMap extends Events {}
}
