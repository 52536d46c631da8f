/** The least client of AG-UI, which CopilotKit and pydantic-ai serve. The page owns history, so a turn is two posts. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { poster } from "./event-stream.mjs";
import { argumentsFor, handle, historyOf, toolsOf } from "./workload.mjs";

const message = (role, more) => ({ id: randomUUID(), role, ...more });
const called = (id, name, values) => [
  message("assistant", { toolCalls: [{ id, type: "function", function: { name, arguments: values } }] }),
  message("tool", { toolCallId: id, content: JSON.stringify(handle(JSON.parse(values))) }),
];
const told = ({ order, text, ticket, answer }) => [
  message("user", { content: text }),
  ...(order === "call" ? called(`toolu_${ticket}`, "tool_3", JSON.stringify(argumentsFor(ticket))) : []),
  message("assistant", { content: answer }),
];
const joined = (events, type) => events.map((event) => (event.type.startsWith(type) && event.delta) || "").join("");

export function chat({ url, tools: count, messages: length }) {
  const { post, sent, close } = poster(url);
  const tools = toolsOf(count).map(({ input, ...tool }) => ({ ...tool, parameters: input }));
  const history = historyOf(length, count).flatMap(told);

  async function run(threadId, messages) {
    const input = { threadId, runId: randomUUID(), messages, tools, context: [], state: {}, forwardedProps: {} };
    const events = await post(input);
    assert.equal(events.at(-1)?.type, "RUN_FINISHED", JSON.stringify(events.at(-1)));
    return events;
  }

  return {
    sent,
    async turn({ text, check }, onHandler) {
      const [thread, asked] = [randomUUID(), [...history, message("user", { content: text })]];
      const events = await run(thread, asked);
      const { toolCallId, toolCallName } = events.find(({ type }) => type === "TOOL_CALL_START");
      onHandler();
      const answered = [...asked, ...called(toolCallId, toolCallName, joined(events, "TOOL_CALL"))];
      check(joined(await run(thread, answered), "TEXT_MESSAGE"));
    },
    close,
  };
}
