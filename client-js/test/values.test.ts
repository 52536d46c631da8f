import assert from "node:assert/strict";
import { test } from "node:test";
import * as reference from "@msgpack/msgpack";
import fc from "fast-check";
import { resultOf } from "../src/app/result";
import { serialise } from "../src/core/json";
import { decode, encode } from "../src/core/msgpack";
import { fromJson, toJson } from "../src/core/numbers";

const SEEDED = { seed: 7, numRuns: 400 };
const ROOMY = 2 ** 24;
const plain = (value: unknown) => JSON.parse(JSON.stringify(value));
const json = fc.jsonValue({ stringUnit: "binary" }).map(plain);
const anything = fc.anything({
  withBigInt: true,
  withBoxedValues: true,
  withDate: true,
  withMap: true,
  withNullPrototype: true,
  withSet: true,
  withSparseArray: true,
  withTypedArray: true,
  stringUnit: fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code)),
});

test("the codec and the reference library read each other's bytes", () => {
  const edges = [0, 5, 7, 8, 15, 16, 31, 32, 52].flatMap((bits) => [2 ** bits - 1, 2 ** bits, -(2 ** bits) - 1]);
  const sized = [15, 16, 31, 32, 255, 256, 65_535, 65_536].flatMap((size) => [
    "x".repeat(size),
    `\ufeff${"é".repeat(size)}`.slice(size > 100 ? 1 : 0),
    Array(size).fill(1),
    Object.fromEntries(Array.from({ length: size }, (_, index) => [`k${index}`, null])),
  ]);
  const agree = (value: unknown) => {
    fc.pre(!JSON.stringify(value).includes("__proto__"));
    assert.deepEqual(reference.decode(encode(value)), value);
    assert.deepEqual(decode(reference.encode(value)), value);
  };
  fc.assert(fc.property(json, agree), { ...SEEDED, examples: [[edges], [sized]] });
  assert.equal(decode(reference.encode(1.5, { forceFloat32: true })), 1.5);
});

test("a key named __proto__ travels as data", () => {
  const value = JSON.parse('{"__proto__": {"admin": true}}');
  const arrived = decode(encode(serialise(value, ROOMY).value)) as { admin?: boolean };
  assert.equal(JSON.stringify(arrived), JSON.stringify(value));
  assert.equal(arrived.admin, undefined);
});

test("half a surrogate pair becomes a replacement character, and a broken frame is refused", () => {
  assert.equal(reference.decode(encode("a\ud83d")), "a\ufffd");
  assert.throws(() => decode(encode(["abc", "def"]).slice(0, -1)));
  assert.throws(() => decode(reference.encode(new Uint8Array(1))), /no JSON value/);
});

test("JSON passes through the serialiser unchanged", () => {
  fc.assert(
    fc.property(json, (value) => assert.deepEqual(serialise(value, ROOMY).value, value)),
    SEEDED,
  );
});

test("any value becomes JSON that is no larger than it is said to be, or than the limit allows", () => {
  const holds = (input: unknown, limit: number) => {
    const { value, bytes } = serialise(input, limit);
    assert.deepEqual(fromJson(toJson(decode(encode(value)))), decode(encode(value)));
    assert.ok(encode(value).length <= bytes);
    assert.ok(bytes <= limit + 1000);
  };
  fc.assert(fc.property(anything, fc.nat(400), holds), SEEDED);
});

test("values that JSON cannot hold keep their meaning", () => {
  const twice = { n: 1 };
  const value: Record<string, unknown> = {
    date: new Date(0),
    map: new Map([["a", 1]]),
    pairs: new Map([[1, 2]]),
    set: new Set([1]),
    numbers: [Number.NaN, undefined, 5n, 2n ** 70n, new Uint8Array([7])],
    error: new RangeError("no"),
    twice: [twice, twice],
    method() {},
    get broken() {
      throw new Error("private");
    },
  };
  value.self = value;
  assert.deepEqual(serialise(value, ROOMY).value, {
    date: "1970-01-01T00:00:00.000Z",
    map: { a: 1 },
    pairs: [[1, 2]],
    set: [1],
    numbers: [null, null, 5, "1180591620717411303424", [7]],
    error: { name: "RangeError", message: "no" },
    twice: [{ n: 1 }, { n: 1 }],
    broken: "[unreadable: private]",
    self: "[circular]",
  });
});

test("values with no end are cut off", () => {
  const endless = (): object => ({ toJSON: () => [endless(), endless()] });
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  assert.match(JSON.stringify(serialise(endless(), 10_000).value), /nested too deeply.*more items/);
  assert.ok(serialise(new Array(2 ** 32 - 1), 10_000).cut);
  assert.match(String(serialise(proxy, 100).value), /unreadable/);
});

test("image blobs and data URLs become image results, whole or not at all", async () => {
  const image = { type: "image", media_type: "image/png", data: "AQID" };
  assert.deepEqual((await resultOf(new Blob([new Uint8Array([1, 2, 3])], { type: "image/png" }), 999)).value, image);
  assert.deepEqual((await resultOf("data:image/png;base64,AQID", 999)).value, image);
  assert.match(String((await resultOf(`data:image/png;base64,${"A".repeat(999)}`, 99)).value), /image is left out/);
});
