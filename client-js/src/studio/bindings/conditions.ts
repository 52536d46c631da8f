/** A rule as the menus hold it, and its text. A rule that the menus could not write back unchanged stays text. */

import { resolve, type Schema } from "../../ui/schema";

export interface Condition {
  /** An expression, such as `arguments.amount` or `arguments.rows | length`. */
  subject: string;
  test: Test;
  /** As it is written in the rule: `100`, `"paid"`, `true`. */
  value: string;
}

export interface Conditions {
  joiner: "and" | "or";
  list: Condition[];
}

export const TESTS = {
  ">": "is more than",
  ">=": "is at least",
  "<": "is less than",
  "<=": "is at most",
  "==": "is",
  "!=": "is not",
  in: "contains",
  "not in": "does not contain",
};
export type Test = keyof typeof TESTS;

export type Kind = "number" | "text" | "boolean" | "list" | "any";

export interface Subject {
  expression: string;
  words: string;
  kind: Kind;
  choices?: unknown[];
}

export const TESTS_FOR: Record<Kind, Test[]> = {
  number: [">", ">=", "<", "<=", "==", "!="],
  text: ["==", "!=", "in", "not in"],
  boolean: ["=="],
  list: ["in", "not in"],
  any: Object.keys(TESTS) as Test[],
};

const STRING = String.raw`"(?:[^"\\]|\\.)*"`;
const VALUE = String.raw`${STRING}|-?\d+(?:\.\d+)?|true|false`;
const SUBJECT = String.raw`[A-Za-z_]\w*(?:\.\w+|\[${STRING}\])*(?: \| (?:length|float))?`;
const CONDITION = `(${SUBJECT}) ([<>]=?|[=!]=) (${VALUE})|(${VALUE}) (in|not in) (${SUBJECT})`;

export function textOf({ joiner, list }: Conditions): string {
  const written = ({ subject, test, value }: Condition) =>
    (test.endsWith("in") ? [value, test, subject] : [subject, test, value]).join(" ");
  return list.map(written).join(` ${joiner} `);
}

export function conditionsOf(text: string): Conditions | undefined {
  const list = [...text.matchAll(new RegExp(CONDITION, "g"))].map(
    (found) =>
      ({ subject: found[1] ?? found[6], test: found[2] ?? found[5], value: found[3] ?? found[4] }) as Condition,
  );
  return (["or", "and"] as const).map((joiner) => ({ joiner, list })).find((each) => textOf(each) === text);
}

/** What has been typed, as a value in a rule. A number keeps every digit. */
export function literalOf(typed: string, kind: Kind): string {
  const bare = kind === "number" || (kind === "any" && /^(-?\d+(\.\d+)?|true|false)$/.test(typed));
  return bare ? typed : JSON.stringify(typed);
}

export function typedOf(literal: string): string {
  try {
    return literal.startsWith('"') ? JSON.parse(literal) : literal;
  } catch {
    return literal.slice(1, -1);
  }
}

const KINDS: Record<string, Kind> = { number: "number", integer: "number", string: "text", boolean: "boolean" };

const member = (owner: string, key: string) =>
  /^[A-Za-z_]\w*$/.test(key) ? `${owner}.${key}` : `${owner}[${JSON.stringify(key)}]`;

function fieldsOf(owner: string, words: string, given: Schema | undefined, root: unknown, depth = 0): Subject[] {
  return Object.entries(resolve(given, root).properties ?? {}).flatMap(([key, property]): Subject[] => {
    const [schema, expression, named] = [resolve(property, root), member(owner, key), words + key];
    if (schema.type === "object") return depth < 2 ? fieldsOf(expression, `${named}.`, schema, root, depth + 1) : [];
    if (schema.type !== "array") {
      return [{ expression, words: named, kind: KINDS[String(schema.type)] ?? "any", choices: schema.enum }];
    }
    return [
      { expression: `${expression} | length`, words: `${named}: how many`, kind: "number" },
      { expression, words: named, kind: "list" },
    ];
  });
}

/** What the menu offers, for a tool with this input schema. */
export function subjectsOf(input: unknown, variables: string[], stateKeys: string[]): Subject[] {
  return [
    ...fieldsOf("arguments", "Argument ", input as Schema, input),
    { expression: "user.roles", words: "The user's roles", kind: "list" },
    { expression: "user.id", words: "The user's id", kind: "text" },
    { expression: "user.tenant", words: "The user's tenant", kind: "text" },
    {
      expression: "user.kind",
      words: "The kind of user",
      kind: "text",
      choices: ["owner", "visitor", "user", "token"],
    },
    ...variables.flatMap((name): Subject[] => [
      { expression: name, words: `Variable ${name}`, kind: "any" },
      { expression: `${name} | float`, words: `Variable ${name}, as a number`, kind: "number" },
    ]),
    ...stateKeys.map(
      (key): Subject => ({ expression: member("app.state", key), words: `App state ${key}`, kind: "any" }),
    ),
  ];
}
