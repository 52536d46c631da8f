/**
 * A stand-in for Anthropic's Messages API and, at /agent, for an AG-UI agent, on the port in the first argument.
 * The last message says what to answer.
 */

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { argumentsFor, wordsFor } from "./workload.mjs";

const event = (type, more) => `event: ${type}\ndata: ${JSON.stringify({ type, ...more })}\n\n`;
const begin = (index, content_block) => event("content_block_start", { index, content_block });
const delta = (index, delta) => event("content_block_delta", { index, delta });
const stop = (index) => event("content_block_stop", { index });
const word = (text) => delta(0, { type: "text_delta", text });
const TEXT = begin(0, { type: "text", text: "" });
const end = (stop_reason) =>
  event("message_delta", { delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: 50 } }) +
  event("message_stop");

const say = (words) => TEXT + words.map(word).join("") + stop(0) + end("end_turn");
const openCall = (index, name) => begin(index, { type: "tool_use", id: `toolu_${randomUUID()}`, name, input: {} });
const closeCall = (index, input) =>
  delta(index, { type: "input_json_delta", partial_json: JSON.stringify(input) }) + stop(index);
const call = (name, input) => openCall(0, name) + closeCall(0, input) + end("tool_use");

async function fiveCalls(response, ticket) {
  const began = performance.now();
  for (let index = 0; index < 5; index++) {
    response.write(openCall(index, `tool_${index}`));
    await sleep(began + 400 * (index + 1) - performance.now());
    response.write(closeCall(index, argumentsFor(ticket)));
  }
  return end("tool_use");
}

/** One delta every 10 ms, each in a write of its own. */
async function paced(response, words) {
  const began = performance.now();
  response.write(TEXT);
  for (const [at, text] of words.entries()) {
    await sleep(Math.max(began + 10 * (at + 1) - performance.now(), 1));
    response.write(word(text));
  }
  return stop(0) + end("end_turn");
}

/** Markdown, 20 deltas every 10 ms: far faster than any model writes. */
async function essay(response, words) {
  response.write(TEXT);
  for (let at = 0; at < words; at += 20) {
    const parts = Array.from({ length: 20 }, (_, n) => (n === 7 ? "**bold** " : "word "));
    response.write([at % 100 ? "" : `\n\n## Part ${at / 100}\n\n`, ...parts].filter(Boolean).map(word).join(""));
    await sleep(10);
  }
  return word("The end.") + stop(0) + end("end_turn");
}

/** The demo's table lists its rows, and the map is given their handle. */
function rows(step, last) {
  if (step === 0) return call("list_rows", { which: "all" });
  return step === 1 ? call("plot_rows", { rows: last.match(/handle:\w+/)[0] }) : say(["Plotted."]);
}

function reply({ messages, tools = [] }, response) {
  const earlier = messages.findLastIndex((message) => JSON.stringify(message).includes("order:"));
  const [, order, ticket] = JSON.stringify(messages[earlier]).match(/order:(\w+) ticket:([\w-]+)/);
  const [step, last] = [(messages.length - 1 - earlier) / 2, JSON.stringify(messages.at(-1))];
  const offered = tools.filter(({ name }) => name.startsWith("tool_")).length; // CopilotKit adds two of its own.
  if (order === "rows") return rows(step, last);
  if (order === "essay") return essay(response, Number(ticket));
  if (order === "talk") return say(wordsFor("Hello", offered, earlier));
  if (step === 0) return order === "stream" ? fiveCalls(response, ticket) : call("tool_3", argumentsFor(ticket));
  const words = wordsFor(last.match(/receipt-[\w-]+/)?.[0], offered, earlier, order);
  return order === "paced" ? paced(response, words) : say(words);
}

/** The same call and the same words, as an agent's run. */
function agentRun({ threadId, runId, messages, tools }) {
  const said = messages.filter(({ role, content }) => role !== "system" && !content?.startsWith("[From the app"));
  const earlier = said.findLastIndex(({ role }) => role === "user");
  const [, order, ticket] = said[earlier].content.match(/order:(\w+) ticket:([\w-]+)/);
  const [messageId, toolCallId] = [randomUUID(), randomUUID()];
  const opening = order === "talk" ? "Hello" : said.at(-1).content.match(/receipt-[\w-]+/)?.[0];
  const events = opening
    ? [
        { type: "TEXT_MESSAGE_START", messageId },
        ...wordsFor(opening, tools.length, earlier).map((delta) => ({ type: "TEXT_MESSAGE_CONTENT", messageId, delta })),
        { type: "TEXT_MESSAGE_END", messageId },
      ]
    : [
        { type: "TOOL_CALL_START", toolCallId, toolCallName: "tool_3", parentMessageId: messageId },
        { type: "TOOL_CALL_ARGS", toolCallId, delta: JSON.stringify(argumentsFor(ticket)) },
        { type: "TOOL_CALL_END", toolCallId },
      ];
  return [{ type: "RUN_STARTED", threadId, runId }, ...events, { type: "RUN_FINISHED", threadId, runId }]
    .map((each) => `data: ${JSON.stringify(each)}\n\n`)
    .join("");
}

const server = createServer(async (request, response) => {
  if (request.method !== "POST") return response.end();
  const body = JSON.parse(await text(request));
  if (request.url === "/agent") return response.writeHead(200, { "content-type": "text/event-stream" }).end(agentRun(body));
  const usage = { input_tokens: 100, output_tokens: 1 };
  const message = { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model: body.model, content: [], usage };
  response.writeHead(200, { "content-type": "text/event-stream" }).write(event("message_start", { message }));
  response.end(await reply(body, response));
});
server.keepAliveTimeout = 120_000;
server.listen({ port: Number(process.argv[2]), host: "127.0.0.1", backlog: 4096 });
