/**
 * MessagePack for JSON values only. An integer that a `number` cannot hold is a `bigint`.
 *
 * The reference library would take two fifths of the SDK's 15 kB, refuses a key named `__proto__` (one such argument
 * in a log would make its chat unreadable for good), and writes half a surrogate pair as invalid UTF-8.
 * The tests hold this codec against it.
 */

import { fitsHub, narrowed } from "./numbers";

const utf8 = new TextEncoder();
const fromUtf8 = new TextDecoder("utf-8", { ignoreBOM: true });
/** Below this length a loop is quicker than a call into the browser's UTF-8 codec. */
const SHORT = 32;

export function encode(root: unknown): Uint8Array<ArrayBuffer> {
  let bytes = new Uint8Array(1024);
  let view = new DataView(bytes.buffer);
  let at = 0;

  function reserve(size: number): void {
    if (at + size <= bytes.length) return;
    const grown = new Uint8Array((at + size) * 2);
    grown.set(bytes);
    bytes = grown;
    view = new DataView(grown.buffer);
  }

  function header(size: number, fixed: number, fixedSizes: number, long: number): void {
    if (size < fixedSizes) {
      bytes[at++] = fixed + size;
    } else {
      bytes[at] = long;
      view.setUint32(at + 1, size);
      at += 5;
    }
  }

  function write(value: unknown): void {
    reserve(SHORT + 9);
    if (typeof value === "string") {
      if (value.length < SHORT && !/[^ -~]/.test(value)) {
        bytes[at++] = 0xa0 + value.length;
        for (let index = 0; index < value.length; index++) bytes[at++] = value.charCodeAt(index);
      } else {
        const text = utf8.encode(value);
        header(text.length, 0xa0, 32, 0xdb);
        reserve(text.length);
        bytes.set(text, at);
        at += text.length;
      }
    } else if (typeof value === "bigint") {
      if (!fitsHub(value)) throw new RangeError(`${value} has over 64 bits. Send it as a string.`);
      bytes[at] = value < 0 ? 0xd3 : 0xcf;
      view.setBigUint64(at + 1, value);
      at += 9;
    } else if (typeof value === "number") {
      if (!Number.isSafeInteger(value)) {
        bytes[at] = 0xcb;
        view.setFloat64(at + 1, value);
        at += 9;
      } else if (value >= 0 && value < 2 ** 32) {
        header(value, 0, 128, 0xce);
      } else {
        bytes[at] = 0xd3;
        view.setBigInt64(at + 1, BigInt(value));
        at += 9;
      }
    } else if (Array.isArray(value)) {
      header(value.length, 0x90, 16, 0xdd);
      for (const item of value) write(item);
    } else if (value && typeof value === "object") {
      const fields = Object.entries(value).filter((field) => field[1] !== undefined);
      header(fields.length, 0x80, 16, 0xdf);
      for (const [key, item] of fields) {
        write(key);
        write(item);
      }
    } else {
      bytes[at++] = value === true ? 0xc3 : value === false ? 0xc2 : 0xc0;
    }
  }

  write(root);
  return bytes.subarray(0, at);
}

/** Up to 65,535 encoded values as the list of them. One alone stays as it is. */
export function join(values: Uint8Array<ArrayBuffer>[]): Uint8Array<ArrayBuffer> {
  if (values.length === 1) return values[0] as Uint8Array<ArrayBuffer>;
  const bytes = new Uint8Array(values.reduce((size, { length }) => size + length, 3));
  let at = 0;
  for (const part of [[0xdc, values.length >> 8, values.length], ...values]) {
    bytes.set(part, at);
    at += part.length;
  }
  return bytes;
}

export function decode(bytes: Uint8Array): unknown {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let at = 0;

  /** Moves past `size` bytes, and says where they began. */
  function take(size: number): number {
    at += size;
    return at - size;
  }

  /** An integer of 2 ** `width` bytes. */
  function integer(width: number, signed = false): number | bigint {
    const start = take(2 ** width);
    if (width === 0) return signed ? view.getInt8(start) : view.getUint8(start);
    if (width === 1) return signed ? view.getInt16(start) : view.getUint16(start);
    if (width === 2) return signed ? view.getInt32(start) : view.getUint32(start);
    return narrowed(signed ? view.getBigInt64(start) : view.getBigUint64(start));
  }

  function string(size: number): string {
    const start = take(size);
    let text = "";
    for (let index = start; index < at; index++) {
      const code = view.getUint8(index);
      if (code > 127 || size >= SHORT) return fromUtf8.decode(bytes.subarray(start, at));
      text += String.fromCharCode(code);
    }
    return text;
  }

  const length = (width: number) => Number(integer(width));
  // A plain loop, because `Array.from` is slow enough to show when a long history loads.
  function array<Item>(length: number, item = read as () => Item): Item[] {
    const items: Item[] = [];
    while (items.length < length) items.push(item());
    return items;
  }
  const pair = () => [read(), read()];
  const map = (length: number): object => Object.fromEntries(array(length, pair));

  function read(): unknown {
    const tag = view.getUint8(take(1));
    if (tag < 0x80) return tag;
    if (tag < 0x90) return map(tag - 0x80);
    if (tag < 0xa0) return array(tag - 0x90);
    if (tag < 0xc0) return string(tag - 0xa0);
    if (tag === 0xc0) return null;
    if (tag === 0xc2 || tag === 0xc3) return tag === 0xc3;
    if (tag === 0xca) return view.getFloat32(take(4));
    if (tag === 0xcb) return view.getFloat64(take(8));
    if (tag >= 0xcc && tag <= 0xd3) return integer(tag % 4, tag >= 0xd0);
    if (tag >= 0xe0) return tag - 256;
    if (tag >= 0xde) return map(length(tag - 0xdd));
    if (tag >= 0xdc) return array(length(tag - 0xdb));
    if (tag >= 0xd9) return string(length(tag - 0xd9));
    throw new TypeError(`MessagePack type ${tag} is no JSON value.`);
  }

  return read();
}
