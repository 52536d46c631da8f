/** The protocol's shapes that a chat's users name in their own code. */

import type { Call as CallShape, Event } from "../protocol";

/**
 * One use of a tool: its `name`, `status` and `arguments`, and once it has ended its `result` or `message`.
 *
 * @example
 * const failed = (call: Call) => call.status === "error";
 */
export type Call = CallShape;

/**
 * A change to a conversation: a message, a call, the start or end of a run, its apps, or its variables.
 *
 * @example
 * chat.onEvent((event: ChatEvent) => event.type === "run_ended" && refreshGrid());
 */
export type ChatEvent = Event;
