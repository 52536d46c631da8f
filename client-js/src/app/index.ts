/** The SDK: /sdk/tabwire.js, and the npm package's main entry. */

export type { Call } from "../chat/shapes";
export { Connection, type Status, type Token } from "../core/client";
export { signOut } from "../core/connection";
export { HubError } from "../core/errors";
export { type IdentityStorage, memoryShelf } from "../core/identity";
export { type Transport, webSocket } from "../core/transport";
export { type App, type AppOptions, connect } from "./app";
export type { AskCommand, CallContext, Command, JsonSchema, UndoBasis } from "./command";
export type { Chart, Image, Table } from "./result";
export type { AppRoute } from "./routes";
export type { AskProps, CardProps, RenderProps } from "./views";
