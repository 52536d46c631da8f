/** Gives a React tree its app, and holds back each result until React has shown the handler's effect. */

import {
  createContext,
  createElement,
  type ReactNode,
  startTransition,
  useCallback,
  useContext,
  useEffect,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import { type App, type AppOptions, prepare } from "../app/app";
import type { Connection } from "../core/client";
import { TokenSource } from "../core/token-source";
import { useLatest } from "./latest";

/** The longest that a result waits for React. A suspended tree commits nothing, and must not block the result. */
const PATIENCE_MS = 1_000;

export const AppContext = createContext<App | undefined>(undefined);

/**
 * The options of `connect`, or an app that was connected outside React.
 *
 * @example
 * const ShopProvider = (props: TabwireProviderProps) => <TabwireProvider {...props} />;
 */
export type TabwireProviderProps = (AppOptions | { app: App }) & { children?: ReactNode };

/**
 * Our update is a transition, which React commits last, so once it has committed, so have all the handler's.
 * Its scheduler runs on messages, not timers or animation frames, so this is as quick in a hidden tab.
 */
function Settle({ app }: { app: App }): null {
  const [committed, commit] = useState<{ done: () => void }>();
  useEffect(() => committed?.done(), [committed]);
  const mounted = useRef(false);
  useEffect(() => {
    const waiting = new Set<() => void>();
    const rendered = () =>
      new Promise<void>((resolve) => {
        if (!mounted.current) return resolve();
        const done = () => {
          clearTimeout(timer);
          waiting.delete(done);
          resolve();
        };
        const timer = setTimeout(done, PATIENCE_MS);
        waiting.add(done);
        startTransition(() => commit({ done }));
      });
    mounted.current = true;
    // The second round is for state that an effect derives from the first.
    const stop = app.beforeResult(() => rendered().then(rendered));
    return () => {
      mounted.current = false;
      stop();
      for (const done of waiting) done();
    };
  }, [app]);
  return null;
}

/** Runs before the browser paints, so no click or call falls between a new user and their token. */
export const useBeforePaint = globalThis.document ? useLayoutEffect : useEffect;

/** Gives the page its token on mounting, and again whenever the prop changes. */
export function useToken(
  connect: (() => Connection | undefined) | undefined,
  kind: string,
  token: AppOptions["token"],
): void {
  const latest = useLatest(token);
  const given = useRef<{ source: TokenSource; token: AppOptions["token"] }>(undefined);
  useBeforePaint(() => {
    const connection = connect?.();
    if (!connection) return;
    const before = given.current;
    const source = new TokenSource(connection, kind);
    given.current = { source, token: latest.current };
    // The token was cleared in the same render that made a new app.
    if (before?.token && !latest.current) before.source.set(undefined);
    source.mount(latest.current);
    return () => source.unmount();
  }, [connect, kind, latest]);
  useBeforePaint(() => {
    if (!given.current || given.current.token === token) return;
    given.current.token = token;
    given.current.source.set(token);
  }, [token]);
}

/**
 * Makes the tree below it an app. When `token` stands for another user, or is cleared, all of the last user's data
 * goes.
 *
 * @example
 * <TabwireProvider name="shop" token={user ? () => fetchToken(user) : null}>
 *   <Shop />
 * </TabwireProvider>
 */
export function TabwireProvider(props: TabwireProviderProps): ReactNode {
  const given = "app" in props ? props.app : undefined;
  const { name, title, hub, token, allow, webmcp, connection } = props as AppOptions;
  // An array written inline is new at each render, which must not make a new app.
  const origins = allow?.join(" ");
  const { app, open } = useMemo(() => {
    if (given) return { app: given, open: undefined };
    return prepare({ name, title, hub, webmcp, connection, allow: origins ? origins.split(" ") : [] });
  }, [given, name, title, hub, webmcp, connection, origins]);
  useToken(
    useCallback(() => app.connection, [app]),
    `provider ${app.name}`,
    connection ? undefined : token,
  );
  useEffect(() => open?.(), [open]);
  return createElement(AppContext.Provider, { value: app }, props.children, createElement(Settle, { app }));
}

/**
 * The app of the nearest `<TabwireProvider>`. Use it in effects and event handlers.
 *
 * @example
 * const app = useApp();
 * return <button onClick={() => app.call("map", "zoom_out")}>Zoom out</button>;
 */
export function useApp(): App {
  const app = useContext(AppContext);
  if (!app) throw new Error('Tabwire\'s hooks need a provider above them: <TabwireProvider name="my-app">.');
  return app;
}
