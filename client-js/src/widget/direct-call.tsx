/** Calls that a page makes with no model, and their cards when the page has no chat to show them. */

import type { Connection } from "../core/connection";
import { fromJson } from "../core/numbers";
import type { Call } from "../protocol";
import { STATUSES } from "../ui/chat/call";
import { type Fields, isRecord } from "../ui/schema";
import { StandaloneAllowed, StandaloneCards, useInbox } from "../ui/started-chat";
import type { Words } from "../ui/words";
import { usePageChat } from "./page-chat";

export function argumentsFrom(json: string | undefined): Fields {
  try {
    const value = fromJson(json ?? "{}");
    if (isRecord(value)) return value;
  } catch (error) {
    if (error instanceof RangeError) throw error;
  }
  throw new TypeError(`The arguments must be a JSON object, like {"n": 5}, but they are: ${json}`);
}

export function outcomeOf(t: Words, { status, message, message_phrase }: Call): string {
  return [t(STATUSES[status][0]), message && t.message({ ...message_phrase, text: message })]
    .filter(Boolean)
    .join(": ");
}

const RECEIPTS_SHOWN = 5;

interface OwnCardsProps {
  connection: Connection;
  commands: (string | undefined)[];
  withReceipts?: boolean;
}

/** Cards are matched by command and not by request, so that they come back after a reload. */
export function OwnCards({ connection, commands, withReceipts }: OwnCardsProps) {
  const { inbox, receipts } = useInbox(connection);
  if (usePageChat(connection)) return null;
  const ours = ({ call }: { call: Call }) => commands.includes(call.name);
  const latest = withReceipts ? receipts.filter(ours).slice(-RECEIPTS_SHOWN) : [];
  return (
    <>
      <StandaloneCards connection={connection} cards={inbox.filter(ours)} receipts={latest} />
      <StandaloneAllowed connection={connection} commands={commands} />
    </>
  );
}
