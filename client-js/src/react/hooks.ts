/** Commands and state that last as long as a component is mounted. */

import { type Dispatch, type SetStateAction, useCallback, useEffect, useRef, useState } from "react";
import {
  type AskCommand as AskCommandOf,
  type Command as CommandOf,
  declarationOf,
  type Untyped,
} from "../app/command";
import type { AppRoute } from "../app/routes";
import { OWNER } from "../app/undos";
import { toJson } from "../core/numbers";
import { useLatest } from "./latest";
import { useApp } from "./provider";
import { type ReactContent, useStableViews } from "./views";

/**
 * A command whose `card` and `render` are React components.
 *
 * @example
 * const rename: Command<{ title: string }> = { name: "rename", run: save, card: ({ args }) => <h3>{args.title}</h3> };
 */
export type Command<Args = Untyped, Result = unknown> = CommandOf<Args, Result, ReactContent>;

/**
 * A command that the person answers in a React component.
 *
 * @example
 * const pick: AskCommand = { name: "pick_day", ask: ({ respond }) => <Calendar onPick={respond} /> };
 */
export type AskCommand<Args = Untyped, Answer = unknown> = AskCommandOf<Args, Answer, ReactContent>;

/** A command's declaration as text. An inline schema is a new object at each render, but gives the same text. */
function useSignature(command: CommandOf): string {
  const known = useRef<{ input: unknown; text: string }>(undefined);
  const { input } = command;
  if (!known.current || known.current.input !== input) {
    known.current = { input, text: signatureOf({ name: "", input, run() {} }) };
  }
  return known.current.text + signatureOf({ ...command, input: undefined });
}

function signatureOf(command: CommandOf): string {
  try {
    return toJson(declarationOf(command));
  } catch {
    // Registering it puts the reason in the console.
    return "";
  }
}

/**
 * Offers a command while the component is mounted. It needs no dependency list: `run` and its components are always
 * the latest.
 *
 * @example
 * useCommand({
 *   name: "add",
 *   description: "Add a number to the counter.",
 *   input: z.object({ n: z.int() }),
 *   run: ({ n }) => setCount(count + n),
 * });
 */
export function useCommand<Args = Untyped, Result = unknown>(
  command: Command<Args, Result> | AskCommand<Args, Result>,
): void {
  const app = useApp();
  const { card, render, ask } = command;
  const views = useStableViews({ card, render, ask });
  const latest = useLatest(command as CommandOf);
  const signature = useSignature(command as CommandOf);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the signature says when to declare the latest command again.
  useEffect(() => {
    const get = (_: object, field: string | symbol) => {
      if (field === OWNER) return latest;
      return Object.hasOwn(views, field) ? views[field as string] : latest.current[field as keyof CommandOf];
    };
    return app.command(new Proxy({ ...latest.current }, { get }) as CommandOf);
  }, [app, latest, signature, views]);
}

/**
 * Publishes a value, which the model may see, while the component is mounted.
 *
 * @example
 * useAppState("selection", selectedIds);
 */
export function useAppState(key: string, value: unknown): void {
  const app = useApp();
  // Removing the key and setting it again in one go sends nothing but a change, if there is one.
  useEffect(() => {
    app.state(key, value);
    return () => app.state(key, undefined);
  }, [app, key, value]);
}

/**
 * Tells the model where things are in your app, and takes the links in its replies to your router.
 *
 * @example
 * useAppRoutes([{ path: "/invoices", description: "All invoices.", commands: ["filter"] }], useNavigate());
 */
export function useAppRoutes(routes: readonly AppRoute[], navigate?: (href: string) => unknown): void {
  const app = useApp();
  const latest = useLatest(navigate);
  // A list written inline is new at each render, but gives the same text.
  const text = JSON.stringify(routes);
  const takesLinks = !!navigate;
  useEffect(
    () => app.routes(JSON.parse(text), takesLinks ? (href) => latest.current?.(href) : undefined),
    [app, text, takesLinks, latest],
  );
}

/**
 * Like `useState`, but the value is published, and kept the same across paired apps that share the key.
 *
 * @example
 * const [region, setRegion] = useSharedState("region", "North");
 */
export function useSharedState<Value>(
  key: string,
  initial: Value | (() => Value),
): [Value, Dispatch<SetStateAction<Value>>] {
  const app = useApp();
  // `after` counts the values from other apps that came before this one.
  const [held, hold] = useState(() => ({
    value: initial instanceof Function ? initial() : initial,
    own: true,
    after: 0,
  }));
  const heard = useRef(0);
  const latest = useLatest(held);
  useEffect(() => {
    app.state(key, latest.current.value);
    const stop = app.share<Value>(key, (value) => hold({ value, own: false, after: ++heard.current }));
    return () => {
      stop();
      app.state(key, undefined);
    };
  }, [app, key, latest]);
  // Publish only values that were set here, and only if no newer one has arrived from another app.
  useEffect(() => {
    if (held.own && held.after === heard.current) app.state(key, held.value);
  }, [app, key, held]);
  const set = useCallback((action: SetStateAction<Value>) => {
    hold((before) => {
      const value = action instanceof Function ? action(before.value) : action;
      return Object.is(value, before.value) ? before : { ...before, value, own: true };
    });
  }, []);
  return [held.value, set];
}
