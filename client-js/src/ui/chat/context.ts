/** What every part of one chat can reach. */

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { type Discovered, discoveryOf, type HubLink } from "../../chat/discovery";
import type { ChatStore } from "../../chat/store";
import type { Call } from "../../protocol";
import { useStore } from "../hooks";

/**
 * Functions that draw a result, by `command` or `app/command`.
 *
 * @example
 * const renderers: Renderers = { "shop/total": (result) => `Total: ${result}` };
 * chat.renderers = renderers;
 */
export type Renderers = Record<string, (result: unknown, call: Call) => Node | string | null | undefined>;

export const ChatContext = createContext<{ store: ChatStore; renderers?: Renderers }>(undefined as never);

export const useChat = () => useContext(ChatContext);

export function useDiscovered(connection: HubLink): Discovered {
  return useStore(discoveryOf(connection));
}
