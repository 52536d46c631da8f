/** /sdk/tabwire.js: the SDK, and the page's connection for /sdk/headless.js, which would otherwise carry a second copy. */

export * from "../app";
export { connectionTo as _connectionTo, hasPage as _hasPage } from "../core/connection";
