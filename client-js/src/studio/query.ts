/** Loading something from the API, again on request or at an interval. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useLoaded } from "../ui/hooks";

export interface Query<Value> {
  value?: Value;
  error?: string;
  reload(): void;
}

export function useQuery<Value>(
  load: () => Promise<Value> | undefined,
  inputs: unknown[],
  every?: number,
): Query<Value> {
  const [round, setRound] = useState(0);
  const reload = () => setRound((count) => count + 1);
  const pending = useRef<Promise<Value> | undefined>(undefined);
  const loaded = useLoaded(() => {
    const asked: Promise<Value> | undefined = load()?.finally(() => {
      if (pending.current === asked) pending.current = undefined;
    });
    pending.current = asked;
    return asked;
  }, [...inputs, round]);
  // A round is skipped while the last is unanswered, so that a slow one is never overtaken.
  useLayoutEffect(() => {
    if (!every) return;
    const timer = setInterval(() => document.hidden || pending.current || reload(), every);
    return () => clearInterval(timer);
  }, [every]);
  return { ...loaded, reload };
}
