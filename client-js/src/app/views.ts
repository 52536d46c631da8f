/** The types of a command's own components: `card`, `render` and `ask`. They only draw, and may be drawn at any time. */

import type { Call } from "../protocol";
import type { Untyped } from "./command";

/** Any part may be missing, and the last string or list may be cut short. */
type Unfinished<Value> = Value extends object ? { [Key in keyof Value]?: Unfinished<Value[Key]> } : Value;

interface Drawn {
  /** Aborts when this drawing is replaced or removed. A function that returns DOM nodes cleans up on it. */
  signal: AbortSignal;
}

/** The model is still writing the arguments. Nothing has checked them, and the call may never be made. */
interface Streaming<Args> extends Drawn {
  status: "streaming";
  args: Unfinished<Args>;
  call?: undefined;
  result?: undefined;
  respond?: undefined;
  reject?: undefined;
}

interface Whole<Status, Args> extends Drawn {
  status: Status;
  args: Args;
  call: Call;
}

/**
 * What a command's `card` is given. It has no way to approve: the buttons under it are the chat's.
 *
 * @example
 * const card = ({ args }: CardProps<{ title: string }>) => `Renames it to ${args.title ?? "…"}`;
 */
export type CardProps<Args = Untyped> = Streaming<Args> | Whole<"waiting", Args>;

/**
 * What a command's `render` is given. `result` is the handler's, as JSON.
 *
 * @example
 * const render = ({ status, result }: RenderProps<object, number>) => (status === "done" ? `Total: ${result}` : null);
 */
export type RenderProps<Args = Untyped, Result = unknown> =
  Streaming<Args> | (Whole<"pending", Args> & { result?: undefined }) | (Whole<"done", Args> & { result: Result });

/**
 * What a command's `ask` is given. `respond` and `reject` resolve once the hub has stored the answer. If they reject,
 * the call is still waiting.
 *
 * @example
 * function ask({ respond }: AskProps<object, string>) {
 *   const day = Object.assign(document.createElement("input"), { type: "date", disabled: !respond });
 *   day.onchange = () => respond?.(day.value);
 *   return day;
 * }
 */
export type AskProps<Args = Untyped, Answer = unknown> =
  | Streaming<Args>
  | (Whole<"waiting", Args> & { respond(answer: Answer): Promise<void>; reject(reason?: string): Promise<void> });

/** A string stays text. With nothing, the chat shows what it would have shown anyway. */
export type Content = Node | string | null | undefined;

/** A view as the chat handles it. One with `react` set is a React component, which only React may call. */
export type View = ((props: never) => unknown) & { react?: true };
