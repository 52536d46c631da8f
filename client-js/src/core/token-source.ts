/** How an app, a provider or an element gives its token to the connection that the whole page shares. */

import type { Connection } from "./client";
import type { Token } from "./tokens";

/** Kept on the connection, because each bundle has its own copy of this module. The latest to give a token is last. */
const SOURCES = Symbol.for("tabwire.token-sources");

export class TokenSource {
  token: Token | undefined;
  mounted = false;

  constructor(
    readonly connection: Connection & { [SOURCES]?: TokenSource[] },
    /** The same for a part and for the one that is later mounted in its place. */
    readonly kind: string,
  ) {}

  /** The part has appeared, which is a reason to ask who the user is now. It may rely on another part's token. */
  mount(token: Token | null | undefined): void {
    const sources = this.connection[SOURCES] ?? [];
    const last = sources.at(-1);
    this.mounted = true;
    if (token === null || token) this.set(token, true);
    else if (last !== this && last?.kind === this.kind && !last.mounted) {
      // The part that gave the token has come back without one.
      const other = sources.findLast(({ mounted }) => mounted);
      this.connection[SOURCES] = sources.filter(({ mounted }) => mounted);
      if (other) other.set(other.token, true);
      else this.connection.signOut();
    } else this.connection.checkUser();
  }

  /** The part's token was set again. Clearing it signs the page out. */
  set(token: Token | null | undefined, mounting = false): void {
    const { connection } = this;
    const cleared = !token && (this.token || (token === null && connection.token));
    this.token = token || undefined;
    if (token) {
      const others = connection[SOURCES]?.filter((source) => source !== this && source.mounted) ?? [];
      connection[SOURCES] = [...others, this];
      connection.signIn(token, mounting);
    } else if (cleared) {
      connection[SOURCES] = [];
      connection.signOut();
    }
  }

  /** The page stays signed in, since a chat that is closed for a while is no logout. */
  unmount(): void {
    this.mounted = false;
  }
}
