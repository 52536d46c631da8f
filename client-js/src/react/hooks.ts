/** Commands and state that last as long as a component is mounted. */

import { type Dispatch, type SetStateAction, useCallback, useEffect, useRef, useState } from "react";
import { type Command, declarationOf, type Untyped } from "../app/command";
import { toJson } from "../core/numbers";
import { useLatest } from "./latest";
import { useApp } from "./provider";

/** A command's declaration as text. An inline schema is a new object at each render, but gives the same text. */
function useSignature<Args>(command: Command<Args>): string {
  const known = useRef<{ input: unknown; text: string }>(undefined);
  const { input } = command;
  if (!known.current || known.current.input !== input) {
    known.current = { input, text: signatureOf({ name: "", input, run() {} }) };
  }
  return known.current.text + signatureOf({ ...command, input: undefined });
}

function signatureOf<Args>(command: Command<Args>): string {
  try {
    return toJson(declarationOf(command));
  } catch {
    // Registering it puts the reason in the console.
    return "";
  }
}

/**
 * Offers a command while the component is mounted. It needs no dependency list: `run` is always the latest.
 *
 * @example
 * useCommand({
 *   name: "add",
 *   description: "Add a number to the counter.",
 *   input: z.object({ n: z.int() }),
 *   run: ({ n }) => setCount(count + n),
 * });
 */
export function useCommand<Args = Untyped>(command: Command<Args>): void {
  const app = useApp();
  const latest = useLatest(command);
  const signature = useSignature(command);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the signature says when to declare the latest command again.
  useEffect(() => {
    const current = new Proxy({} as Command<Args>, { get: (_, field) => latest.current[field as keyof Command] });
    return app.command(current);
  }, [app, latest, signature]);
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
