/**
 * /sdk/tabwire.js. Names that begin with `_` are not public: /sdk/headless.js imports them in place of these modules, so
 * that a page does not load them twice.
 */

export * from "../app";
export { connectionTo as _connectionTo, hasPage as _hasPage } from "../core/connection";
export { HubError as _HubError, messageOf as _messageOf } from "../core/errors";
export { isLoopback as _isLoopback, RECONNECTING as _RECONNECTING, SIGNED_OUT as _SIGNED_OUT } from "../core/explain";
export { chatKey as _chatKey, randomId as _randomId } from "../core/identity";
export { Listeners as _Listeners } from "../core/listeners";
export { TokenSource as _TokenSource } from "../core/token-source";
