/** Reads JSON Schema for display: what kind of input a value needs. The hub does the validating. */

import { isNumber, toJson } from "../core/numbers";
import { reveal } from "./invisible";

export interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  format?: string;
  minimum?: number;
  maximum?: number;
  minItems?: number;
  maxItems?: number;
  items?: Schema | Schema[] | boolean;
  prefixItems?: Schema[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  $ref?: string;
}

export type Fields = Record<string, unknown>;

export function isRecord(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A parameter may be called "constructor", which every object inherits. */
export function own<Value>(record: Record<string, Value> | undefined, key: string): Value | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

export function same(one: unknown, other: unknown): boolean {
  return toJson(one) === toJson(other);
}

export function typeOf(value: unknown): string {
  if (isNumber(value)) return "number";
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

function merge(base: Schema, over: Schema): Schema {
  const merged = { ...base, ...over };
  if (base.properties && over.properties) {
    const refined = Object.entries(over.properties).map(([key, part]) => [
      key,
      { ...own(base.properties, key), ...part },
    ]);
    merged.properties = { ...base.properties, ...Object.fromEntries(refined) };
  }
  if (base.required && over.required) merged.required = [...base.required, ...over.required];
  return merged;
}

function lookUp(reference: string, root: unknown): unknown {
  if (reference !== "#" && !reference.startsWith("#/")) return undefined;
  return reference
    .split("/")
    .slice(1)
    .map((part) => decodeURIComponent(part).replaceAll("~1", "/").replaceAll("~0", "~"))
    .reduce((node, key) => (node as Fields | undefined)?.[key], root);
}

/** Follows local `$ref`s and folds `allOf`, one level deep, so that a recursive schema unfolds only as far as its value. */
export function resolve(schema: unknown, root: unknown, followed: string[] = []): Schema {
  if (!isRecord(schema)) return {};
  const { $ref, allOf = [], ...rest } = schema as Schema;
  const parts = allOf.map((part) => resolve(part, root, followed));
  if ($ref && !followed.includes($ref)) {
    // A definition's title names its type, which would make a poor label for the parameter.
    const { title: _, ...target } = resolve(lookUp($ref, root), root, [...followed, $ref]);
    parts.unshift(target);
  }
  return [...parts, rest].reduce(merge);
}

const EVERY_TYPE = ["string", "number", "boolean", "array", "object", "null"];

/** The values to pick from, when there is a fixed set. */
export function choicesOf(schema: Schema): unknown[] | undefined {
  return "const" in schema ? [schema.const] : schema.enum;
}

/** The shapes that a value may take, each with one type or a fixed set of values. Never empty. */
export function variantsOf(schema: Schema, root: unknown, depth = 0): Schema[] {
  const { anyOf, oneOf, title: _, ...shared } = schema;
  const branches = anyOf ?? oneOf;
  if (branches?.length && depth < 4) {
    return branches.flatMap((branch) => variantsOf(merge(shared, resolve(branch, root)), root, depth + 1));
  }
  if (choicesOf(schema)) return [schema];
  const implied = schema.properties ? "object" : schema.items || schema.prefixItems ? "array" : EVERY_TYPE;
  const types = [schema.type ?? implied].flat();
  return types.length === 1 ? [{ ...schema, type: types[0] }] : types.map((type) => ({ ...shared, type }));
}

/** How well a value suits a variant: below zero if it cannot be one. */
function fit(variant: Schema, value: unknown, root: unknown): number {
  const choices = choicesOf(variant);
  if (choices) return choices.some((choice) => same(choice, value)) ? 1 : -1;
  if (variant.type === "integer") return isNumber(value) ? 0 : -1;
  if (variant.type !== typeOf(value)) return -1;
  if (Array.isArray(value))
    return value.length && variantFor(variantsOf(itemOf(variant, 0, root), root), value[0], root) >= 0 ? 1 : 0;
  if (!isRecord(value)) return 0;
  let score = (variant.required ?? []).every((key) => Object.hasOwn(value, key)) ? 1000 : 0;
  for (const [key, part] of Object.entries(value)) {
    const property = own(variant.properties, key);
    if (!property) continue;
    const tags = choicesOf(resolve(property, root));
    if (tags && !tags.some((tag) => same(tag, part))) return 0;
    score += 1;
  }
  return score;
}

/** The index of the variant that suits a value best, or -1. */
export function variantFor(variants: Schema[], value: unknown, root: unknown): number {
  const scores = variants.map((variant) => fit(variant, value, root));
  const best = Math.max(...scores);
  return best < 0 ? -1 : scores.indexOf(best);
}

export function tupleOf(schema: Schema): Schema[] {
  return schema.prefixItems ?? (Array.isArray(schema.items) ? schema.items : []);
}

export function itemOf(schema: Schema, index: number, root: unknown): Schema {
  return resolve(tupleOf(schema)[index] ?? schema.items, root);
}

export function propertyOf(schema: Schema, key: string, root: unknown): Schema {
  return resolve(own(schema.properties, key) ?? schema.additionalProperties, root);
}

/** `stroke_width` and `strokeWidth` as "Stroke width". A lone letter, or what is no identifier, stays as it is. */
export function humanised(key: string): string {
  if (!/^[a-z][\w-]+$/i.test(key)) return key;
  const words = key.split(/[_-]+|(?<=[a-z])(?=[A-Z])/).filter(Boolean);
  const text = words.map((word) => (/^[A-Z][a-z]+$/.test(word) ? word.toLowerCase() : word)).join(" ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * The label of each of an object's keys. One that the schema does not list is data, and stays as it is.
 * Keys whose labels would be alike are told apart, so that nobody approves one value for another.
 */
export function labelsOf(schema: Schema, keys: string[], root: unknown): Map<string, string> {
  const wanted = keys.map((key) => {
    const property = own(schema.properties, key);
    return [key, property ? resolve(property, root).title || humanised(key) : key] as const;
  });
  const uses = new Map<string, number>();
  for (const [, label] of wanted) uses.set(label, (uses.get(label) ?? 0) + 1);
  return new Map(
    wanted.map(([key, label]) => [key, reveal(uses.get(label) === 1 || label === key ? label : `${label} (${key})`)]),
  );
}

/** What a new value starts as: only what the schema itself settles. Text and numbers are left for the person. */
export function startingValue(given: unknown, root: unknown = given, depth = 0): unknown {
  const schema = resolve(given, root);
  if (schema.default !== undefined && schema.default !== null) return schema.default;
  const variants = variantsOf(schema, root);
  const variant = variants.find(({ type }) => type !== "null") ?? (variants[0] as Schema);
  const choices = choicesOf(variant);
  if (choices) return choices.length === 1 && variants.length === 1 ? choices[0] : undefined;
  if (variant.type === "boolean") return false;
  if (variant.type === "null") return null;
  if (depth > 6) return undefined;
  if (variant.type === "array") {
    const length = Math.min(Math.max(Number(variant.minItems ?? 0), tupleOf(variant).length), 20);
    return Array.from({ length }, (_, index) => startingValue(itemOf(variant, index, root), root, depth + 1));
  }
  if (variant.type !== "object") return undefined;
  const entries = (variant.required ?? []).map((key) => [
    key,
    startingValue(propertyOf(variant, key, root), root, depth + 1),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
