/** Draws a command's `card`, `render` and `ask` as ordinary React components, each behind an error boundary. */

import {
  Component,
  createElement,
  type FunctionComponent,
  type ReactNode,
  Suspense,
  useMemo,
  useState,
  useSyncExternalStore,
} from "react";
import type { View } from "../app/views";
import type { Drawing } from "../chat";
import { Listeners } from "../core/listeners";
import { useLatest } from "./latest";
import { useBeforePaint } from "./provider";

/** What a component may return. A DOM node is shown as it is, so a view that was written for a plain page works too. */
export type ReactContent = ReactNode | Promise<ReactNode> | Node;

type Views = Record<string, ((props: never) => unknown) | undefined>;

function Foreign({ node }: { node: Node }): ReactNode {
  const ref = useMemo(() => (holder: HTMLElement | null) => holder?.replaceChildren(node), [node]);
  return createElement("div", { ref });
}

/** Calls a function component in place, so that one written inline keeps its state though it is new at each render. */
function Inline({ view, props }: { view: (props: never) => unknown; props: object }): ReactNode {
  const content = view(props as never);
  return content instanceof Node ? createElement(Foreign, { node: content }) : (content as ReactNode);
}

function elementOf(view: (props: never) => unknown, props: object): ReactNode {
  const plain = typeof view === "function" && !view.prototype?.isReactComponent;
  // Other source text means another component, with other hooks.
  if (plain) return createElement(Inline, { view, props, key: String(view) });
  return createElement(view as FunctionComponent, props);
}

/**
 * For each view that is set, a component that keeps its identity and always draws the latest one. It renders again
 * whenever the calling component does, so a view may use that component's props and state.
 */
export function useStableViews(views: Views): Record<string, View> {
  const latest = useLatest(views);
  const [renders] = useState(() => ({ listeners: new Listeners(), made: new Map<string, View>() }));
  useBeforePaint(() => renders.listeners.tell());
  const names = JSON.stringify(Object.keys(views).filter((name) => views[name]));
  return useMemo(() => {
    const subscribe = (listener: () => void) => renders.listeners.add(listener);
    const stable = (name: string): View => {
      // biome-ignore lint/correctness/noComponentHookFactories: it is made once for each name, and kept.
      function CommandView(props: object): ReactNode {
        const view = useSyncExternalStore(subscribe, () => latest.current[name]);
        return view ? elementOf(view, props) : null;
      }
      const view = renders.made.get(name) ?? Object.assign(CommandView, { react: true as const });
      renders.made.set(name, view);
      return view;
    };
    return Object.fromEntries((JSON.parse(names) as string[]).map((name) => [name, stable(name)]));
  }, [names, latest, renders]);
}

interface BoundaryProps {
  drawing: Drawing;
  fallback: ReactNode;
  children?: ReactNode;
}

/** It tries again with each new drawing, so a component that throws on unfinished arguments still shows the whole ones. */
class Boundary extends Component<BoundaryProps, { failed?: boolean; drawing?: Drawing }> {
  override state = { failed: false, drawing: this.props.drawing };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  static getDerivedStateFromProps({ drawing }: BoundaryProps, state: { drawing?: Drawing }) {
    return drawing === state.drawing ? null : { failed: false, drawing };
  }

  override render(): ReactNode {
    return this.state.failed ? this.props.fallback : this.props.children;
  }
}

/** Draws one drawing. `fallback` is shown while it is suspended, and if it throws. */
export function Drawn({ drawing, fallback = null }: { drawing: Drawing; fallback?: ReactNode }): ReactNode {
  // The signal is made in an effect, since StrictMode runs each clean-up once early.
  const [shown, show] = useState<{ drawing: Drawing; signal: AbortSignal }>();
  useBeforePaint(() => {
    const controller = new AbortController();
    show({ drawing, signal: controller.signal });
    return () => controller.abort();
  }, [drawing]);
  if (!shown) return null;
  const content = elementOf(shown.drawing.view, { ...shown.drawing.props, signal: shown.signal });
  return createElement(Boundary, { drawing: shown.drawing, fallback }, createElement(Suspense, { fallback }, content));
}
