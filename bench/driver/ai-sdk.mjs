/** The least client of the AI SDK's UI message stream. As with `useChat`, the page owns history, so a turn is two posts. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { poster } from "./event-stream.mjs";
import { argumentsFor, handle, historyOf } from "./workload.mjs";

const STEP = { type: "step-start" };
const message = (role, ...parts) => ({ id: randomUUID(), role, parts });
const said = (text) => ({ type: "text", text });
const called = ({ toolCallId, toolName, input }) => [
  STEP,
  { type: `tool-${toolName}`, toolCallId, state: "output-available", input, output: handle(input) },
];

function told({ order, text, ticket, answer }) {
  const call = { toolCallId: `toolu_${ticket}`, toolName: "tool_3", input: argumentsFor(ticket) };
  return [message("user", said(text)), message("assistant", ...(order === "call" ? called(call) : []), STEP, said(answer))];
}

export function chat({ url, tools, messages: length }) {
  const { post, sent, close } = poster(`${url}/${tools}`);
  const history = historyOf(length, tools).flatMap(told);

  async function run(id, messages) {
    const events = await post({ id, messages, trigger: "submit-message" });
    assert.equal(events.at(-1)?.type, "finish", JSON.stringify(events.at(-1)));
    return events;
  }

  return {
    sent,
    async turn({ text, check }, onHandler) {
      const [id, asked] = [randomUUID(), [...history, message("user", said(text))]];
      const call = (await run(id, asked)).find(({ type }) => type === "tool-input-available");
      onHandler();
      const events = await run(id, [...asked, message("assistant", ...called(call))]);
      check(events.map(({ type, delta }) => (type === "text-delta" ? delta : "")).join(""));
    },
    close,
  };
}
