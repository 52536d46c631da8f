/** The Vercel AI SDK as its guide to chatbot tools has it: the route defines the tools, and the page runs them. */

import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { anthropic } from "@ai-sdk/anthropic";
import { convertToModelMessages, jsonSchema, pipeUIMessageStreamToResponse, streamText, toUIMessageStream } from "ai";
import { toolsOf } from "../driver/workload.mjs";

// A plain JSON Schema is the SDK's quickest kind: it is neither converted for each request nor used to validate.
const tool = ({ name, description, input }) => [name, { description, inputSchema: jsonSchema(input) }];
const routes = new Map([10, 100].map((count) => [`/chat/${count}`, Object.fromEntries(toolsOf(count).map(tool))]));
const model = anthropic("claude-sonnet-5-6");

const server = createServer(async (request, response) => {
  const tools = routes.get(request.url);
  if (!tools) return response.end();
  const messages = await convertToModelMessages((await json(request)).messages);
  const { stream } = streamText({ model, instructions: process.env.INSTRUCTIONS, messages, tools });
  await pipeUIMessageStreamToResponse({ response, stream: toUIMessageStream({ stream }) });
});
server.keepAliveTimeout = 120_000;
server.listen(Number(process.argv[2]), "127.0.0.1");
