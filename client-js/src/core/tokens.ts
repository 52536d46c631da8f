/** What a page can tell from its tokens without asking the hub. */

/**
 * Says who is signed in: a token, or a function that returns the present one, or `null` if nobody is.
 *
 * @example
 * const token: Token = async () => {
 *   const reply = await fetch("/tabwire-token");
 *   return reply.status === 401 ? null : reply.text();
 * };
 */
export type Token = string | (() => string | null | undefined | Promise<string | null | undefined>);

/** A JWT's claims, without those that change at each issue. The signature is not checked: the hub does that. */
function claimsOf(token: string): Record<string, unknown> | undefined {
  try {
    const payload = (token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/");
    const { exp, iat, nbf, jti, ...claims } = JSON.parse(atob(payload));
    return claims.sub ? claims : undefined;
  } catch {
    return undefined;
  }
}

/** Whether two tokens are for one user. `unknown` is for the hub to settle, since only it knows the tenant's claim. */
export function compareUsers(a: string | undefined, b: string | undefined): "same" | "other" | "unknown" {
  if (a === b) return "same";
  const [first, second] = [a && claimsOf(a), b && claimsOf(b)];
  if (!first || !second) return "unknown";
  if (first.sub !== second.sub) return "other";
  return JSON.stringify(first) === JSON.stringify(second) ? "same" : "unknown";
}
