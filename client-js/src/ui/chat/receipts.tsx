/** Rows for the calls that a button, a token or an MCP client made in this page. */

import type { Receipt } from "../../chat";
import { CallRow } from "./call";
import { useChat } from "./context";
import { UndoOffer } from "./undo";

export function ReceiptRows({ receipts = [] }: { receipts?: Receipt[] }) {
  const chat = useChat();
  return (
    <>
      {receipts.map(({ call, own, requested_by }) => (
        <div class="stack" key={call.id}>
          <div class="calls">
            <CallRow call={call} requestedBy={own ? undefined : requested_by} />
          </div>
          {call.undo && <UndoOffer calls={[call]} undo={(options) => chat.undoReceipt(call.id, options)} />}
        </div>
      ))}
    </>
  );
}
