/** `tabwire/react`. */

export type { App, CallContext, Command } from "../app";
export type { Call, Chat, ChatState, Message, WaitingCall } from "../chat";
export { useAppState, useCommand, useSharedState } from "./hooks";
export { TabwireProvider, type TabwireProviderProps, useApp } from "./provider";
export { type UseChatOptions, useChat } from "./use-chat";
