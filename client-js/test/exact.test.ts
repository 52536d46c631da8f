import assert from "node:assert/strict";
import { test } from "node:test";
import * as reference from "@msgpack/msgpack";
import fc from "fast-check";
import { z } from "zod";
import cases from "../../tests/invisible.json" with { type: "json" };
import { serialise } from "../src/core/json";
import { decode, encode } from "../src/core/msgpack";
import { fromJson, narrowed, toJson } from "../src/core/numbers";
import { reveal, revealedJson, spelled, unspelled } from "../src/ui/invisible";
import { invoke, onlineApp } from "./fake-hub";

const SEEDED = { seed: 7, numRuns: 400 };

test("every integer of 64 bits and every double comes back the same from MessagePack and from JSON", () => {
  const integer = fc.bigInt(-(2n ** 63n), 2n ** 64n - 1n);
  const double = fc.double({ noNaN: true, noDefaultInfinity: true }).map((number) => number + 0);
  const same = (whole: bigint, fraction: number) => {
    const value = [narrowed(whole), fraction, `"${whole}\\`];
    assert.deepEqual(decode(encode(serialise(value, 1000).value)), value);
    assert.deepEqual(decode(reference.encode(whole, { useBigInt64: true })), value[0]);
    assert.deepEqual(fromJson(toJson(value)), value);
  };
  fc.assert(fc.property(integer, double, same), SEEDED);
});

test("a number that cannot be carried is refused, or kept as text in a result", () => {
  for (const number of ["18446744073709551616", "0.12345678901234567891", "9007199254740993.0", "1e-999", "1e999"]) {
    assert.throws(() => fromJson(`[${number}]`), /cannot be carried exactly/);
    assert.deepEqual(fromJson(`[${number}]`, String), [number]);
  }
  assert.throws(() => encode(2n ** 64n), /over 64 bits/);
  assert.equal(fromJson("1.500000000000000000000"), 1.5);
});

test("what is hidden is named, and ordinary writing is left alone, as on the hub", () => {
  for (const [text, shown] of cases as [string, string][]) assert.equal(reveal(text), shown);
});

test("raw JSON and a text box hide no character and lose none", () => {
  for (const [text] of cases as [string, string][]) {
    const json = revealedJson({ [text]: text });
    assert.deepEqual([JSON.parse(json), reveal(json)], [{ [text]: text }, json]);
    assert.equal(unspelled(spelled(text)), text);
  }
  assert.equal(spelled("invoice\u202efdp.exe"), "invoice⟨U+202E⟩fdp.exe");
});

test("a prepared call runs with the very values that the hub was told of, or not at all", async (t) => {
  const { hub, app } = await onlineApp(t);
  const prepare = (call: string, command: string) =>
    hub.say({ type: "prepare", call, ref: call, app: "app", command, arguments: {} });
  let note = "old";
  app.command({ name: "zod", input: z.object({ id: z.number().default(Math.random) }), run: (args) => args });
  app.command({ name: "form", holds: () => ({ note }), run() {} });
  await prepare("a", "zod");
  await prepare("b", "form");
  note = "new";
  const prepared = true;
  await hub.say(invoke("a", "zod", { prepared }), invoke("b", "form", { prepared }), invoke("c", "zod", { prepared }));
  assert.deepEqual(
    hub.sent("result").map(({ status, value }) => value ?? status),
    [hub.sent("prepared")[0]?.parsed, "stale", "stale"],
  );
});
