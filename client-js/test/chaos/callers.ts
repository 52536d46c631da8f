/** The direct calls of the chaos run. */

import type { Connection } from "../../src/core/client";
import { HubError } from "../../src/core/errors";
import type { CallCommand } from "../../src/protocol";
import { seen } from "./apps";
import { sleep } from "./wire";

/** Asks by the same id until the hub answers. Gives the call's own id, or none if its app had gone. */
async function insist(connection: Connection, request: CallCommand): Promise<string[]> {
  for (;;) {
    try {
      const { id, status } = await connection.request(request);
      seen.answers.push({ id, status });
      return [id];
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
      if (error.code === "not_found") return [];
      await sleep(50);
    }
  }
}

/** Makes up to ten calls at once. Some are asked for twice: at the same moment, or after the answer. */
export async function burst(connection: Connection, app: string, name: string, random: () => number) {
  const calls = Array.from({ length: Math.ceil(random() * 10) }, async (_, at) => {
    const [id, luck] = [`${name}.${at}`, random()];
    const command = luck < 0.1 ? "charge" : luck < 0.3 ? "refund" : "stamp";
    const values = { token: id, amount: Math.floor(random() * 1000) };
    const ask = () => insist(connection, { type: "call", id, app, command, arguments: values, bot: "cashier" });
    const made = await Promise.all(random() < 0.15 ? [ask(), ask()] : [ask()]);
    return [...made, random() < 0.15 ? await ask() : []].flat();
  });
  return (await Promise.all(calls)).flat();
}
