/** The two apps of a chaos page: the ledger for its chat, and the till for direct calls. */

import { connect } from "../../src/app";
import type { Connection } from "../../src/core/client";
import { sleep } from "./wire";

/** What tests/chaos/verdict.py holds against the log. */
export const seen = {
  starts: [] as unknown[],
  /** The token of each call that a handler took back. */
  undos: [] as unknown[],
  /** Each approval as it was sent. */
  approvals: [] as unknown[],
  /** Each outcome that a direct caller was told. */
  answers: [] as unknown[],
  messages: [] as unknown[],
  /** Each edit or regeneration that was answered, and whether it started a turn. */
  replacements: [] as unknown[],
  /** Whatever did not go on. */
  stuck: [] as string[],
};

const COMMANDS = { ledger: ["pay", "note", "look", "move"], till: ["charge", "stamp", "refund"] };
/** A call that outlasts its burst is handed over to a run, and so is one whose result needs a handle. */
const SLOW_MS = 2_200;
const LONG_RESULT = "x".repeat(21_000);

export function offerCommands(connection: Connection, random: () => number): void {
  const input = { type: "object", properties: { token: { type: "string" }, amount: { type: "integer" } } };
  for (const [appName, names] of Object.entries(COMMANDS)) {
    const app = connect({ name: appName, connection });
    for (const name of names) {
      const undoable = name === "note" || name === "stamp";
      app.command({
        name,
        description: name,
        input,
        readOnly: name === "look",
        undoable,
        async run(args, call) {
          seen.starts.push({ name, args, tab: connection.welcome?.tab });
          app.state("latest", args.token);
          if (undoable) call.undo(() => seen.undos.push(args.token), { changed: () => false });
          const luck = name === "stamp" ? random() : 1;
          if (luck < 0.03) await sleep(SLOW_MS);
          else if (random() < 0.5) await sleep(random() * 20);
          return luck > 0.9 && luck < 1 ? LONG_RESULT : args;
        },
      });
    }
  }
}
