/** What every contender is asked to do, and what must come of it. The model server and the clients share this. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";

export const ORIGIN = "https://board.example";
export const DELTAS = 50;
export const PACED_DELTAS = 200;

export const toolsOf = (count) =>
  Array.from({ length: count }, (_, number) => ({
    name: `tool_${number}`,
    description: `Place item ${number} on the board, with a label and a colour, and return a receipt for the change.`,
    input: {
      type: "object",
      properties: {
        ticket: { type: "string", description: "The ticket that the person gave." },
        label: { type: "string", description: "The text to show beside the item." },
        colour: { type: "string", enum: ["red", "green", "blue"], description: "The colour of its outline." },
        size: { type: "integer", minimum: 1, maximum: 100, description: "Its width, in cells." },
      },
      required: ["ticket", "label"],
    },
  }));

/** About 200 bytes as JSON. */
export const argumentsFor = (ticket) => ({ ticket, label: "A label. ".repeat(13), colour: "green", size: 12 });

/** What a tab's handler does. */
export const handle = ({ ticket }) => ({ receipt: `receipt-${ticket}` });

/** The model's last words name what it was sent, so that a client can tell that the whole job was done. */
export const wordsFor = (receipt, tools, earlier, order) => [
  `${receipt} with ${tools} tools after ${earlier} messages.`,
  ...Array((order === "paced" ? PACED_DELTAS : DELTAS) - 1).fill(" word"),
];

/** One exchange. `order` is "talk", "call", "paced" for a call and a slow reply, or "stream" for five calls over 2 s. */
export function exchange(order, tools, earlier) {
  const ticket = randomUUID();
  const answer = wordsFor(order === "talk" ? "Hello" : handle({ ticket }).receipt, tools, earlier, order).join("");
  return {
    ticket,
    text: `order:${order} ticket:${ticket} Please put this on the board, and tell me what came of it.`,
    answer,
    check: (said) => assert.equal(said, answer),
  };
}

/** The exchanges that make a history this long: 4 messages for a call, 2 for talk. */
export const historyOf = (messages, tools) =>
  Array.from({ length: Math.ceil(messages / 4) }, (_, at) => [messages - at * 4 < 4 ? "talk" : "call", at * 4]).map(
    ([order, earlier]) => ({ order, ...exchange(order, tools, earlier) }),
  );
