/** A chat's state and actions in a React component. Components that ask for the same chat share it. */

import { createContext, useCallback, useContext, useEffect, useMemo, useRef, useSyncExternalStore } from "react";
import { type Chat, type ChatOptions, type ChatState, createChat } from "../chat";
import { connectionTo, hasPage } from "../core/connection";
import { TokenSource } from "../core/token-source";
import { AppContext, useToken } from "./provider";

/**
 * The options of `useChat`. Under a `<TabwireProvider>`, the hub and the token default to the provider's.
 *
 * @example
 * const options: UseChatOptions = { bot: "support", name: "sidebar" };
 */
export type UseChatOptions = Pick<ChatOptions, "hub" | "token" | "bot" | "name" | "labels"> & { lang?: string };

interface Shared {
  chat: Chat;
  /** The state before it had a connection, which is what a server renders. */
  initial: ChatState;
  /** How many mounted components use it. */
  users: number;
}

/** By the provider's app, or by the hub if there is no provider. A server keeps nothing here between requests. */
const underProviders = new WeakMap<object, Map<string, Shared>>();
const withoutProvider = new Map<string, Shared>();

/** The chat of the `<TabwireChat>` around a component, which `useChat()` with no options gives it. */
export const NearestChat = /* @__PURE__ */ createContext<Shared | undefined>(undefined);

/** A chat that is started while at least one component uses it. Making it connects nothing, so it is safe in a render. */
export function useSharedChat(options: UseChatOptions): Shared {
  const { hub, token, bot, name = "react" } = options;
  const around = useContext(NearestChat);
  const nearest = hub || bot || options.name ? undefined : around;
  const app = useContext(AppContext);
  const connection = useCallback(() => (!hub && app?.connection) || connectionTo({ hub }), [app, hub]);
  const shared = useMemo(() => {
    if (nearest) return nearest;
    const known = (app ? underProviders.get(app) : withoutProvider) ?? new Map<string, Shared>();
    const key = JSON.stringify([hub, bot, name]);
    let found = known.get(key);
    if (!found) {
      const chat = createChat({ bot, botMenu: true, name, connection, autoStart: false });
      found = { chat, initial: chat.state, users: 0 };
      if (hasPage()) known.set(key, found);
      if (app) underProviders.set(app, known);
    }
    return found;
  }, [nearest, app, hub, bot, name, connection]);
  // A component with no token must not make the page ask who the user is each time that it mounts.
  const gaveToken = useRef(false);
  gaveToken.current ||= token !== undefined;
  useToken(gaveToken.current ? connection : undefined, `chat ${name}`, token);
  // Later than the provider's token, so that a new user's chat never starts as the last one's.
  useEffect(() => {
    if (nearest) return;
    if (!shared.users++ && !gaveToken.current) new TokenSource(connection(), `chat ${name}`).mount(undefined);
    shared.chat.start();
    return () => {
      // StrictMode and a change of route both mount again at once, and need not open the conversation again.
      shared.users--;
      queueMicrotask(() => shared.users || shared.chat.close());
    };
  }, [shared, nearest, connection, name]);
  return shared;
}

/**
 * A chat's state and actions, in one object. The component renders again when the state changes.
 *
 * @example
 * const { messages, waiting, send, approve } = useChat({ bot: "support" });
 */
export function useChat(options: UseChatOptions = {}): ChatState & Actions & { state: ChatState; chat: Chat } {
  const { chat, initial } = useSharedChat(options);
  const { lang, labels } = options;
  useEffect(() => {
    if (lang || labels) chat.setLanguage(lang, labels);
  }, [chat, lang, labels]);
  const state = useSyncExternalStore(
    chat.subscribe,
    () => chat.state,
    () => initial,
  );
  return useMemo(() => ({ ...actionsOf(chat), ...state, state, chat }), [chat, state]);
}

type Actions = Omit<Chat, "state" | "connection" | "options">;

const actionsOf = (chat: Chat) =>
  Object.fromEntries(Object.entries(chat).filter(([, member]) => typeof member === "function")) as Actions;
