/** A command as a developer writes it, and its two translations: to a declaration, and from a call's arguments. */

import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { Connection } from "../core/client";
import type { Declaration } from "../protocol";
import type { AskProps, CardProps, Content, RenderProps } from "./views";

// biome-ignore lint/suspicious/noExplicitAny: JSON Schema gives TypeScript no types, and the hub has checked the values.
export type Untyped = Record<string, any>;
/**
 * A command's `input`, written as JSON Schema.
 *
 * @example
 * const input: JsonSchema = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
 */
export type JsonSchema = Untyped & { "~standard"?: undefined };

/**
 * The second argument of a command's `run`.
 *
 * @example
 * async function run({ id }: { id: string }, call: CallContext) {
 *   await fetch(`/archive/${id}`, { method: "PUT", signal: call.signal, headers: { "Idempotency-Key": call.id } });
 *   call.undo(() => fetch(`/archive/${id}`, { method: "DELETE" }));
 * }
 */
export interface CallContext {
  /** The same however often the call is delivered, so it can serve as an idempotency key. */
  readonly id: string;
  /** Aborts on Stop, at the deadline, and when the page is left. */
  readonly signal: AbortSignal;
  /** Whether a person approved the values of the command's schema and `holds` on a card. */
  readonly shown?: boolean;
  /** Say how to take this call back, and what that depends on. If given several, they run last first. */
  undo(takeBack: () => unknown, basis?: UndoBasis): void;
}

/**
 * What an undo depends on. If that has changed since the call, the person is asked before anything is overwritten.
 * With neither field, it depends on every later write in the app, and on the state keys that the call changed.
 *
 * @example
 * const basis: UndoBasis = { changed: () => ticket.status !== "closed" && `The ticket is now ${ticket.status}.` };
 */
export interface UndoBasis {
  /** State keys, which must be as the call left them. */
  dependsOn?: readonly string[];
  /** Returns a sentence, or true, if things are no longer as the call left them. It runs often, so keep it quick. */
  changed?: () => string | boolean | undefined;
}

/**
 * Something that a bot may do in your app.
 *
 * @example
 * const add: Command<{ n: number }> = {
 *   name: "add",
 *   description: "Add a number to the counter.",
 *   input: z.object({ n: z.int() }),
 *   run: ({ n }) => ({ count: (count += n) }),
 * };
 */
export interface Command<Args = Untyped, Result = unknown, Drawn = Content> {
  name: string;
  /** For people. */
  title?: string;
  /** For the model: what it does, and when to use it. */
  description?: string;
  /** JSON Schema, or a Standard Schema that can give one (zod 4). Without it the command takes no arguments. */
  input?: StandardSchemaV1<unknown, Args> | JsonSchema;
  /** It changes nothing, so it is safe to run again. */
  readOnly?: boolean;
  /** Promises a `call.undo`. */
  undoable?: boolean;
  /** Its router changes the URL only after `run` has returned, as Next.js's does. The turn waits for the new route. */
  navigates?: boolean;
  /** Every call needs a card, whatever a bot's author or the person has allowed. */
  alwaysAsk?: boolean;
  /** Milliseconds. */
  timeout?: number;
  /** State keys. If one changes while the card is open, the person is asked again. */
  dependsOn?: readonly string[];
  /** Runs while the card is open, which shows what it returns or throws. The signal aborts when the card closes or is edited. */
  preview?(args: Args, card: { signal: AbortSignal }): unknown;
  /** Other values that `run` would use, such as those that a form holds. The card shows them, and asks again if they change. */
  holds?(args: Args): Record<string, unknown>;
  run(args: Args, call: CallContext): Result | PromiseLike<Result>;
  /** Shown on its approval in place of the arguments, which stay one click away. */
  card?(props: CardProps<Args>): Drawn;
  /** Shows its progress and its result. */
  render?(props: RenderProps<Args, Result>): Drawn;
  ask?: undefined;
}

/**
 * A command that the person answers, in a picker or a form. Their answer is its result, and nothing runs in the page.
 *
 * @example
 * const pickDay: AskCommand<object, string> = { name: "pick_day", description: "Let the person pick a day.", ask };
 */
export interface AskCommand<Args = Untyped, Answer = unknown, Drawn = Content>
  extends Pick<Command<Args, Answer, Drawn>, "name" | "title" | "description" | "input" | "card" | "render"> {
  ask(props: AskProps<Args, Answer>): Drawn;
  run?: undefined;
}

type Standard = StandardSchemaV1.Props & Partial<Pick<StandardJSONSchemaV1.Props, "jsonSchema">>;

export const standardOf = (input: unknown) => (input as { "~standard"?: Standard } | undefined)?.["~standard"];

export function jsonSchemaOf(input: unknown): unknown {
  const standard = standardOf(input);
  if (!standard) return input;
  if (!standard.jsonSchema) {
    throw new Error(`This ${standard.vendor} schema cannot give JSON Schema. Use zod 4.2 or later, or JSON Schema.`);
  }
  return standard.jsonSchema.input({ target: "draft-2020-12" });
}

export function declarationOf<Args>(command: Command<Args>): Declaration {
  if (command.ask ? command.run : typeof command.run !== "function") {
    throw new Error("It needs a run function or an ask, but not both.");
  }
  const { name, title, description, timeout } = command;
  return {
    name,
    title,
    description,
    timeout,
    input: jsonSchemaOf(command.input),
    read_only: !!command.readOnly,
    undoable: !!command.undoable,
    always_ask: command.alwaysAsk,
    preview: !!command.preview,
    ask: !!command.ask || undefined,
    prepares: !!(standardOf(command.input) || command.holds) || undefined,
    depends_on: command.dependsOn && [...command.dependsOn],
  };
}

/** The hub has checked the JSON Schema. Defaults, transforms and refinements exist only in the page. */
export async function argumentsFor(
  command: Command,
  sent: Untyped,
  filesFrom?: Connection | null | false,
): Promise<Untyped> {
  const given = filesFrom ? await (await import("./files")).withFiles(filesFrom, sent) : sent;
  const parsed = await standardOf(command.input)?.validate(given);
  if (!parsed) return given;
  if (!parsed.issues) return parsed.value as Untyped;
  const issues = parsed.issues.map(({ path, message }) => {
    const field = path?.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
    return field ? `${field}: ${message}` : message;
  });
  throw new Error(`Invalid arguments. ${issues.join("; ")}`);
}
