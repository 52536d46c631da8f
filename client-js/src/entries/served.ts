/**
 * /sdk/tabwire.js. Names that begin with `_` are not public: /sdk/headless.js and the parts import them in place of these modules, so
 * that a page does not load them twice. They are short, since both files spell them out.
 */

export * from "../app";
export { connectionTo as _a, hasPage as _b } from "../core/connection";
export { HubError as _c, messageOf as _d } from "../core/errors";
export { isLoopback as _e, RECONNECTING as _f, SIGNED_OUT as _g } from "../core/explain";
export { chatKey as _h, randomId as _i } from "../core/identity";
export { same as _l, serialise as _m } from "../core/json";
export { Listeners as _j } from "../core/listeners";
export { TokenSource as _k } from "../core/token-source";
