/**
 * The people and tabs of the chaos run (tests/chaos), on the real SDK and the real chat store.
 *
 * It prints the number of calls so far, line by line, until its input ends. Then it has every conversation answer once
 * more, and prints what the handlers and the people saw as one line of JSON.
 */

import { waitingCalls } from "../../src/chat/log";
import { ChatStore } from "../../src/chat/store";
import { Connection } from "../../src/core/client";
import { memoryShelf, type Shelf } from "../../src/core/identity";
import type { Call, Card, Decision, Receipt } from "../../src/protocol";
import { offerCommands, seen } from "./apps";
import { branch, flip } from "./branching";
import { burst } from "./callers";
import { faulty, seeded, sleep, weather } from "./wire";

const settings: { hubs: string[]; seed: number; people: number; tokens?: string[] } = JSON.parse(process.argv[2] ?? "");
const STUCK_MS = 90_000;
const calls = new Set<string>();
const calm = new Promise((resolve) => process.stdin.resume().on("end", resolve));
/** A call to a closed tab is answered only after the time allowed for a reload, and few of the hub's lives last so long. */
const overdue = calm.then(() => sleep(STUCK_MS)).then(() => undefined);

function tabShelf(values = new Map<string, string | undefined>()) {
  const shelf: Shelf = { get: (key) => values.get(key), set: (key, value) => void values.set(key, value) };
  return { ...shelf, clone: () => tabShelf(new Map(values)) };
}

function load(browser: Shelf, tab: Shelf, random: () => number, token: string | undefined) {
  const transport = faulty(settings.hubs, random);
  const connection = new Connection({ hub: "http://hub", transport, storage: { browser, tab }, token });
  offerCommands(connection, random);
  const inbox: Card[] = [];
  const receipts: Receipt[] = [];
  connection.onStatus((status) => status === "online" && connection.request({ type: "discover" }).catch(() => {}));
  connection.on("inbox", ({ cards }) => inbox.splice(0, inbox.length, ...cards));
  connection.on("receipts", ({ cards }) => receipts.splice(0, receipts.length, ...cards));
  const chat = new ChatStore(connection, { bot: "teller", shelf: tab });
  const stop = chat.start();
  return {
    connection,
    chat,
    inbox,
    receipts,
    /** A crash says no goodbye. */
    close(crash: boolean) {
      if (crash) connection.status = "offline";
      stop();
      connection.leave();
      if (crash) tab.set("left", undefined);
    },
  };
}

async function live(number: number): Promise<void> {
  const random = seeded(settings.seed * 1000 + number);
  const [browser, tab, token] = [memoryShelf(), tabShelf(), settings.tokens?.[number]];
  /** An acknowledged decision is never made again, so one that the hub lost would leave its conversation stuck. */
  const decided = new Set<string>();
  let page = load(browser, tab, random, token);
  let wasOnline = false;

  function decide(call: Call, conversation = page.chat.state.conversation ?? ""): void {
    const { interrupt } = call;
    if (!interrupt || decided.has(interrupt.id)) return;
    const luck = random();
    const decision: Decision = { interrupt: interrupt.id, action: luck < 0.15 ? "reject" : "approve" };
    if (interrupt.kind === "pairing") {
      Object.assign(decision, {
        action: "pair",
        app: `${page.connection.welcome?.tab}/${call.tool.includes("till") ? "till" : "ledger"}`,
      });
    } else if (decision.action === "approve") {
      if (luck > 0.8) decision.arguments = { ...call.arguments, amount: 1000 + Math.floor(random() * 1000) };
      seen.approvals.push({ args: decision.arguments ?? call.arguments, tab: call.app?.id.split("/")[0] });
    }
    decided.add(interrupt.id);
    page.connection
      .request({ type: "decide", conversation, decisions: [decision] })
      .catch(() => decided.delete(interrupt.id));
  }

  function meddle(): void {
    const online = page.connection.status === "online";
    // A reload just after the hub has died is what would make a forgotten start run again.
    if (random() < (wasOnline && !online ? 0.4 : 0.004)) {
      weather.reloads++;
      page.close(random() < 0.5);
      page = load(browser, tab, random, token);
    } else if (random() < 0.001) {
      weather.duplicates++;
      const twin = load(browser, tab.clone(), random, token);
      setTimeout(() => twin.close(false), random() * 500);
    } else if (random() < 0.002) page.chat.ask({ type: "stop" }).catch(() => {});
    wasOnline = online;
  }

  async function say(text: string, patient: boolean): Promise<string | undefined> {
    seen.messages.push({ text, conversation: page.chat.state.conversation });
    page.chat.send(text);
    return follow(text, patient);
  }

  async function follow(text: string, patient: boolean): Promise<string | undefined> {
    for (const began = Date.now(); Date.now() - began < STUCK_MS; await sleep(15)) {
      const { log, outbox } = page.chat.state;
      for (const { id, error } of outbox) if (error) page.chat.settle(id, "resend");
      const turn = log.pages
        .flat()
        .findLast(({ entries: [first] }) => first?.type === "message" && first.text === text);
      const waiting = waitingCalls(log);
      if (turn?.ended || (turn && waiting.length && !patient)) {
        for (const entry of turn.entries) if (entry.type === "batch") for (const { id } of entry.calls) calls.add(id);
        if (turn.ended && !weather.calm && random() < 0.4)
          page.chat.ask({ type: "undo", run: turn.ended.run }).catch(() => {});
        return turn.ended?.status ?? "typed over";
      }
      if (page.connection.status === "online") for (const call of waiting) if (random() < 0.7) decide(call);
      if (!weather.calm) meddle();
    }
    seen.stuck.push(`${text}: ${JSON.stringify(page.chat.state.log.pages.at(-1)?.at(-1))}`);
  }

  /** The person answers the cards of direct calls, and takes some of those calls back. */
  const attending = setInterval(() => {
    if (page.connection.status !== "online") return;
    for (const { call, conversation } of page.inbox) decide(call, conversation);
    const last = page.receipts.findLast(({ call }) => call.undo === "offered");
    if (last && !weather.calm && random() < 0.05) {
      page.connection
        .request({ type: "undo_receipt", conversation: last.conversation, call: last.call.id })
        .catch(() => {});
    }
  }, 30);

  /** Another page of the same person calls this one's commands. */
  async function callDirectly(): Promise<void> {
    while (!page.connection.welcome) await sleep(15);
    const storage = { browser, tab: memoryShelf() };
    const caller = new Connection({ hub: "http://hub", transport: faulty(settings.hubs, random), storage, token });
    for (let round = 0; !weather.calm && !seen.stuck.length; round++, await sleep(random() * 200)) {
      const tab = page.connection.welcome?.tab;
      const made = tab ? burst(caller, `${tab}/till`, `d${number}.${round}`, random) : Promise.resolve([]);
      const ids = await Promise.race([made, overdue]);
      if (!ids) seen.stuck.push(`The direct calls d${number}.${round} had no answer.`);
      for (const id of ids ?? []) calls.add(id);
    }
  }

  const calling = callDirectly();
  for (let round = 0; !weather.calm && !seen.stuck.length; round++) {
    while (!page.chat.state.loaded) await sleep(15);
    for (let turn = 0; turn < 8 && !weather.calm; turn++) {
      await say(`work ${number}.${round}.${turn}`, random() < 0.9);
      const replaced = random() < 0.3 && (await branch(() => page.chat, `b${number}.${round}.${turn}`, random));
      if (replaced) await follow(replaced, true);
      if (random() < 0.2) await flip(page.chat, random);
    }
    if ((await say(`last ${number}.${round}`, true)) !== "done" && weather.calm) {
      if ((await say(`last ${number}.${round} again`, true)) !== "done") seen.stuck.push(`${number} gave no answer`);
    }
    page.chat.show();
  }
  await calling;
  clearInterval(attending);
}

console.warn = () => {};
void calm.then(() => Object.assign(weather, { calm: true }));
setInterval(() => console.log(seen.stuck.length ? "stuck" : calls.size), 200);
await Promise.all(Array.from({ length: settings.people }, (_, number) => live(number)));
process.stdout.write(`${JSON.stringify({ ...seen, weather })}\n`, () => process.exit());
