/** The protocol's shapes that a chat's users name in their own code. */

import type {
  Call as CallShape,
  Event,
  Receipt as ReceiptShape,
  StandingChanges as StandingChangesShape,
  UndoConflict as UndoConflictShape,
} from "../protocol";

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

/**
 * A call that a button, a token or an MCP client made in this page.
 *
 * @example
 * const who = ({ own, requested_by }: Receipt) => (own ? "You" : requested_by);
 */
export type Receipt = ReceiptShape;

/**
 * Why an undo has stopped: what has changed since, and which later calls could be undone too.
 *
 * @example
 * const blamed = ({ later }: UndoConflict) => later.map(({ title }) => title);
 */
export type UndoConflict = UndoConflictShape;

/**
 * What the turns that an edit or a regeneration would replace have changed, and which of that can be undone.
 *
 * @example
 * const forGood = ({ lasting }: StandingChanges) => lasting.map(({ title }) => title);
 */
export type StandingChanges = StandingChangesShape;
