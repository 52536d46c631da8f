/** `tabwire/react`. */

export type { App, AppRoute, AskProps, CallContext, CardProps, RenderProps } from "../app";
export type { Call, Chat, ChatState, Message, StreamingCall, WaitingCall } from "../chat";
export { toJson } from "../core/numbers";
export type { MessageProps } from "../widget/chat-element";
export { CallView, type CallViewProps } from "./call-view";
export { type AskCommand, type Command, useAppRoutes, useAppState, useCommand, useSharedState } from "./hooks";
export { TabwireProvider, type TabwireProviderProps, useApp } from "./provider";
export { TabwireChat, type TabwireChatProps } from "./tabwire-chat";
export { type UseChatOptions, useChat } from "./use-chat";
