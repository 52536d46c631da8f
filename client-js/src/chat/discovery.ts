/** What a page knows beyond any one conversation: its connection's state, the open apps, and calls from elsewhere. */

import type { Connection, Status } from "../core/connection";
import type { AppInfo, Call, Card, Receipt } from "../protocol";
import { Observable } from "./observable";

/** The part of a connection that the chat uses. */
export type HubLink = Pick<
  Connection,
  | "hub"
  | "storage"
  | "status"
  | "problem"
  | "welcome"
  | "receipts"
  | "on"
  | "onStatus"
  | "request"
  | "signedOut"
  | "certainty"
  | "onCertainty"
  | "userChanges"
  | "onUserChange"
>;

export interface Discovered {
  status: Status;
  problem?: string;
  /** Undefined until the hub has sent the list. */
  apps?: AppInfo[];
  cards: Card[];
  receipts: Receipt[];
}

export const NOTHING_DISCOVERED: Discovered = { status: "connecting", cards: [], receipts: [] };

/** A call that waits has its card instead. */
const receiptsOf = ({ receipts }: HubLink) => [...receipts.values()].flat().filter(({ call }) => !call.interrupt);

export class Discovery extends Observable<Discovered> {
  constructor(connection: HubLink) {
    super({ status: connection.status, cards: [], receipts: receiptsOf(connection) });
    const follow = () => {
      const { status, problem } = connection;
      this.update({ status, problem });
      // It fails only when the socket does, and the next socket asks again.
      if (status === "online") connection.request({ type: "discover" }).catch(() => {});
    };
    connection.on("apps", ({ apps }) => this.update({ apps }));
    connection.on("inbox", ({ cards }) => this.update({ cards }));
    connection.on("receipts", () => this.update({ receipts: receiptsOf(connection) }));
    connection.onStatus(follow);
    connection.onUserChange(() => this.update({ apps: undefined, cards: [], receipts: [] }));
    follow();
  }
}

const discoveries = new WeakMap<HubLink, Discovery>();

export function discoveryOf(connection: HubLink): Discovery {
  const discovery = discoveries.get(connection) ?? new Discovery(connection);
  discoveries.set(connection, discovery);
  return discovery;
}

/** Undo steps are kept in a page's memory, so a call's offer lasts until that page reloads or withdraws the command. */
export function isOffered({ id, undo, app, load }: Call, apps: AppInfo[] = []): boolean {
  const holds = (open: AppInfo) => open.id === app?.id && open.load === load && !open.withdrawn_undos?.includes(id);
  return undo === "offered" && (!app || apps.some(holds));
}

export const canUndo = (calls: Call[], apps?: AppInfo[]): boolean => calls.some((call) => isOffered(call, apps));
