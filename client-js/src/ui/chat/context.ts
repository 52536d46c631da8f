/** What every part of one chat can reach. */

import { type ComponentChildren, createContext, h } from "preact";
import { useContext, useMemo } from "preact/hooks";
import type { Call, Chat, ChatState } from "../../chat";
import { type Action, useAction, useStore } from "../hooks";

/**
 * Functions that draw a result, by `command` or `app/command`.
 *
 * @example
 * const renderers: Renderers = { "shop/total": (result) => `Total: ${result}` };
 * chat.renderers = renderers;
 */
export type Renderers = Record<string, (result: unknown, call: Call) => Node | string | null | undefined>;

export const ChatContext = createContext<{ chat: Chat; renderers?: Renderers }>(undefined as never);

export function ChatProvider(props: { chat: Chat; renderers?: Renderers; children: ComponentChildren }) {
  const { chat, renderers, children } = props;
  return h(ChatContext.Provider, { value: useMemo(() => ({ chat, renderers }), [chat, renderers]) }, children);
}

export const useChat = (): Chat => useContext(ChatContext).chat;

/** Draws the component again at each change of the chat's state. */
export const useChatState = (): ChatState => useStore(useChat());

/** For a control that asks something of the chat's hub. */
export const useChatAction = (): Action => useAction(useChat().connection);

/** Resolves with the first thing that `find` gives for the chat's state. */
export function until<Found>(chat: Chat, find: (state: ChatState) => Found | undefined): Promise<Found> {
  return new Promise((resolve) => {
    const check = () => {
      const found = find(chat.state);
      if (found === undefined) return;
      stop();
      resolve(found);
    };
    const stop = chat.subscribe(check);
    check();
  });
}

/** Where the focus goes when a control of this chat vanishes: its text box or, if a host has replaced that, its transcript. */
export function textBoxOf(control: Element | null): HTMLElement | null | undefined {
  const chat = control?.closest(".chat");
  const box = chat?.querySelector<HTMLElement>(".composer textarea");
  return box?.offsetParent ? box : chat?.querySelector<HTMLElement>("[role=log]");
}
