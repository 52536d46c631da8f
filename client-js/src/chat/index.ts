/** `tabwire/headless` and /sdk/headless.js. Our own chat imports nothing else from this folder. */

export { HubError } from "../core/errors";
export { toJson } from "../core/numbers";
export type { Labels } from "../i18n/translator";
export { type Chat, type ChatOptions, createChat, type ReplaceOptions, type UndoOptions } from "./chat";
export type { StreamingCall } from "./live";
export { callsOf, type Section } from "./log";
export type { Attachment } from "./saved";
export type { Call, ChatEvent, Receipt, StandingChanges, UndoConflict } from "./shapes";
export type { ChatState, Message, WaitingCall } from "./state";
export type { Drawing } from "./views";
