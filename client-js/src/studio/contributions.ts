/** What a folder of `screens` may add to the Studio, and what all of it can reach. */

import { type ComponentType, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Connection } from "../core/connection";
import type { IconName } from "../ui/icon";
import type { Bot, Session } from "./api-types";
import type { Editor } from "./definitions/draft";

export type Scope = Session["scopes"][number];

export interface Screen {
  /** The first part of its address. */
  path: string;
  title: string;
  icon: IconName;
  /** The kind of definition that it edits, at `#/<path>/<name>`. */
  kind?: string;
  group: "Use" | "Build" | "Hub";
  order: number;
  /** It is hidden from those who lack this. By default, `author`. */
  scope?: Scope;
  /** `path` is the rest of the address. */
  view: ComponentType<{ path: string[] }>;
  /** Stands after the title in the navigation. */
  badge?: ComponentType;
}

export interface Tab<Props> {
  id: string;
  title: string;
  order?: number;
  view: ComponentType<Props>;
}

export interface TestedConversation {
  bot: string;
  conversation: string;
}

export interface Contribution {
  screens?: Screen[];
  settings?: Tab<object>[];
  botTabs?: Tab<Editor<Bot>>[];
  botSections?: Omit<Tab<Editor<Bot>>, "title">[];
  conversationActions?: ComponentType<TestedConversation>[];
  css?: string;
}

export interface Studio {
  session: Session;
  connection: Connection;
  contributions: Contribution[];
}

export const StudioContext = createContext<Studio>(undefined as never);

export const useStudio = () => useContext(StudioContext);

export function inOrder<Item extends { order?: number }>(items: Item[]): Item[] {
  return items.toSorted((one, other) => (one.order ?? 50) - (other.order ?? 50));
}
