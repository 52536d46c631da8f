/** The key under which a connection keeps its page's apps, so that every bundle in the page finds the same ones. */

export const APPS = Symbol.for("tabwire.apps");
