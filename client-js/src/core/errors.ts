/** The one error that the SDK throws on purpose. */

/**
 * A request or a call that did not succeed. `code` is the hub's refusal (such as `not_found`), a call's outcome (such
 * as `rejected`), or `offline` if the hub did not answer.
 *
 * @example
 * try {
 *   await app.call("counter", "add", { n: 1 });
 * } catch (error) {
 *   if (!(error instanceof HubError && error.code === "rejected")) throw error;
 * }
 */
export class HubError extends Error {
  override readonly name = "HubError";

  constructor(
    readonly code: string,
    message: string,
    /** Which of the hub's messages it is, and the values in it. A chat's `translate` uses them. */
    readonly key?: string,
    readonly values?: Record<string, unknown>,
  ) {
    super(message);
  }

  // Bundles share a connection but each has its own copy of this class.
  static override [Symbol.hasInstance](value: unknown): boolean {
    return (value as Error | null)?.name === "HubError";
  }
}

/** A message for any thrown value. */
export function messageOf(error: unknown): string {
  try {
    const message = (error as Error | null)?.message;
    if (typeof message === "string") return message || String(error);
    return typeof error === "object" ? JSON.stringify(error) : String(error);
  } catch {
    return "An error that cannot be put into words.";
  }
}
