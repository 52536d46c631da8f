/** Offers a command to the browser's own WebMCP. Its calls never pass the hub, so nobody is asked to approve them. */

import { argumentsFor, type Command, jsonSchemaOf, type Untyped } from "../app/command";
import { messageOf } from "../core/errors";
import { randomId } from "../core/identity";
import { serialise } from "../core/json";
import type { Unsubscribe } from "../core/listeners";
import { type Agent, currentContext, offered } from "./spec";

interface Offer {
  /** The last is the one on offer. */
  commands: { command: Command }[];
  registration?: AbortController;
}

const RESULT_BYTES = 2 ** 24;

async function execute(command: Command, input: Untyped, agent?: Agent): Promise<unknown> {
  try {
    const call = { id: randomId(), signal: agent?.signal ?? new AbortController().signal, undo() {} };
    const { value } = serialise(await command.run(await argumentsFor(command, input), call), RESULT_BYTES);
    // The browser writes the result as JSON, which has no place for a bigint.
    return JSON.parse(JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part)));
  } catch (error) {
    // The browser would hide a thrown message from its agent.
    return { isError: true, content: [{ type: "text", text: messageOf(error) }] };
  }
}

async function register(name: string, offer: Offer): Promise<void> {
  offer.registration?.abort();
  const command = offer.commands.at(-1)?.command;
  if (!command) return void offered().delete(name);
  offer.registration = new AbortController();
  const { signal } = offer.registration;
  try {
    await currentContext()?.registerTool?.(
      {
        name,
        title: command.title,
        description: command.description || command.title || name,
        inputSchema: jsonSchemaOf(command.input),
        annotations: { readOnlyHint: !!command.readOnly },
        execute: (input, agent) => execute(command, input, agent),
      },
      { signal },
    );
  } catch (error) {
    if (!signal.aborted) console.warn(`Tabwire: the browser did not take "${name}" as a tool. ${messageOf(error)}`);
  }
}

export function offerToBrowser(command: Command): Unsubscribe {
  const name = command?.name;
  const entry = { command };
  const offer = offered<Offer>().get(name) ?? { commands: [] };
  offered().set(name, offer);
  offer.commands.push(entry);
  void register(name, offer);
  return () => {
    offer.commands = offer.commands.filter((other) => other !== entry);
    void register(name, offer);
  };
}
