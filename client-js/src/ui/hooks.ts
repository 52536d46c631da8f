/** Hooks for the three things that every screen does: follow a store, load something, and act. */

import { useLayoutEffect, useState } from "preact/hooks";
import type { Connection } from "../core/connection";
import { type Phrase, phraseOf } from "../i18n/translator";
import { useT } from "./words";

export function useStore<State>(store: { state: State; subscribe(listener: () => void): () => void }): State {
  const [, show] = useState(store.state);
  useLayoutEffect(() => {
    show(store.state);
    return store.subscribe(() => show(store.state));
  }, [store]);
  return store.state;
}

/** Loads again when `inputs` change. The last value stays meanwhile, and an overtaken answer is dropped. */
export function useLoaded<Value>(
  load: () => Promise<Value> | undefined,
  inputs: unknown[],
): { value?: Value; error?: string } {
  const [state, setState] = useState<{ value?: Value; error?: Phrase }>({});
  const t = useT();
  useLayoutEffect(() => {
    let wanted = true;
    load()?.then(
      (value) => wanted && setState({ value }),
      (error) => wanted && setState({ error: phraseOf(error) }),
    );
    return () => {
      wanted = false;
    };
  }, inputs);
  return { value: state.value, error: state.error && t.message(state.error) };
}

export interface Action {
  busy: boolean;
  error: string | undefined;
  run(work: () => Promise<unknown>): Promise<void>;
}

/** Holds the progress and the failure of what a click starts, to show beside that control. */
export function useAction(connection?: Connection): Action {
  const [{ busy, error }, setState] = useState<{ busy: boolean; error?: Phrase }>({ busy: false });
  const t = useT();
  async function run(work: () => Promise<unknown>) {
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (failure) {
      const failed = { busy: false, error: phraseOf(failure) };
      setState(failed);
      // That the hub could not be reached is no longer true once it is back.
      if ((failure as { code?: string })?.code === "offline")
        void connection?.ready().then(() => setState((now) => (now === failed ? { busy: false } : now)));
    }
  }
  return { busy, error: error && t.message(error), run };
}
