/** `<tabwire-chat>` as a React component. It sets the element's properties itself, which hydration would leave out. */

import {
  createElement,
  forwardRef,
  type HTMLAttributes,
  type ReactNode,
  useEffect,
  useImperativeHandle,
  useMemo,
  useRef,
  useState,
} from "react";
import type { CardProps } from "../app/views";
import type { Call, Labels } from "../chat";
import { toJson } from "../core/numbers";
import type { Hideable, Outlet } from "../ui/host";
import type { ChatElement, MessageProps } from "../widget/chat-element";
import type { EventDetails } from "../widget/events";
import { useLatest } from "./latest";
import { useBeforePaint } from "./provider";
import { NearestChat, type UseChatOptions, useSharedChat } from "./use-chat";
import { Drawn, type ReactContent, useStableViews } from "./views";

type Listeners = { [Name in keyof EventDetails as `on${Capitalize<Name>}`]?: (detail: EventDetails[Name]) => void };

/**
 * The props of `<TabwireChat>`. Others, such as `className`, `style` and `lang`, go to the element.
 *
 * @example
 * const Help = (props: TabwireChatProps) => <TabwireChat mode="panel" bot="help" {...props} />;
 */
export interface TabwireChatProps extends UseChatOptions, Listeners, Omit<HTMLAttributes<HTMLElement>, "children"> {
  mode?: "inline" | "panel";
  theme?: "light" | "dark";
  hide?: readonly Hideable[];
  prompts?: string[];
  /** Your own texts in place of the chat's, by key. */
  labels?: Labels;
  variables?: Record<string, unknown>;
  /** Draw results by `command` or `app/command`, for tools that bring no `render`, such as a plugin's. */
  renderers?: Record<string, (result: unknown, call: Call) => ReactContent>;
  /** In place of each message, and of the arguments on each card whose command brings no `card`. */
  components?: { message?: (props: MessageProps) => ReactContent; card?: (props: CardProps) => ReactContent };
  /** In place of the chat's own. `useChat()` inside them gives this chat. */
  header?: ReactNode;
  empty?: ReactNode;
  composer?: ReactNode;
  footer?: ReactNode;
}

/** Holds a drawing in its slot, and tells the chat whether there is anything in it. */
function Filled({ slot, outlet }: { slot: string; outlet: Outlet }): ReactNode {
  const ref = useRef<HTMLDivElement>(null);
  const { report } = outlet;
  useEffect(() => {
    const holder = ref.current as HTMLDivElement;
    const look = () => report(holder.hasChildNodes());
    const observer = new MutationObserver(look);
    observer.observe(holder, { childList: true });
    // By then the first drawing has been committed.
    queueMicrotask(look);
    return () => observer.disconnect();
  }, [report]);
  return createElement("div", { slot, ref }, createElement(Drawn, { drawing: outlet }));
}

/** The same object for as long as its content is the same, so that one written inline changes nothing. */
function useByContent<Value>(value: Value): Value {
  // biome-ignore lint/correctness/useExhaustiveDependencies: its text stands for the value.
  return useMemo(() => value, [toJson(value)]);
}

/** The element, once its code has loaded. That code is fetched only by apps that show this component. */
function useUpgraded(ref: { current: ChatElement | null }): ChatElement | undefined {
  const [element, setElement] = useState<ChatElement>();
  useEffect(() => {
    import("../widget").then(
      () => setElement(ref.current ?? undefined),
      // Thrown in a render, so that the app's error boundary hears of it.
      (error) =>
        setElement(() => {
          throw error;
        }),
    );
  }, [ref]);
  return element;
}

/**
 * The whole chat. It is safe under server rendering, and draws your commands' components inside your own tree.
 *
 * @example
 * <TabwireChat mode="panel" hide={["raw-json", "origin"]} prompts={["Which invoices are overdue?"]} />
 */
export const TabwireChat = /* @__PURE__ */ forwardRef<ChatElement, TabwireChatProps>((props, forwarded) => {
  const { hub, token, bot, name, hide, className, hidden, header, empty, composer, footer, ...more } = props;
  const { onConversation, onMessage, onCall, onRun, onVariables, ...others } = more;
  const {
    prompts: givenPrompts,
    variables: givenVariables,
    renderers: drawers,
    components: parts,
    labels: givenLabels,
    ...rest
  } = others;
  const shared = useSharedChat({ hub, token, bot, name });
  const { chat } = shared;
  const ref = useRef<ChatElement>(null);
  const element = useUpgraded(ref);
  useImperativeHandle(forwarded, () => (element ?? null) as ChatElement, [element]);

  const [outlets, setOutlets] = useState<Record<string, Outlet>>({});
  const prompts = useByContent(givenPrompts);
  const labels = useByContent(givenLabels);
  const variables = useByContent(givenVariables);
  const components = useStableViews({ ...parts });
  const renderers = useStableViews(
    Object.fromEntries(
      Object.entries(drawers ?? {}).map(([key, draw]) => [
        key,
        ({ result, call }: { result: unknown; call: Call }) => draw(result, call),
      ]),
    ),
  );
  useBeforePaint(() => {
    if (!element) return;
    element.fillFromReact = (slot, outlet) =>
      setOutlets((before) => {
        const { [slot]: old, ...kept } = before;
        return outlet ? { ...before, [slot]: outlet } : old ? kept : before;
      });
    Object.assign(element, { prompts, labels, components, renderers });
  }, [element, prompts, labels, components, renderers]);
  useEffect(() => {
    if (variables) chat.setVariables(variables);
  }, [chat, variables]);
  useEffect(() => {
    if (element) element.givenChat = chat;
  }, [element, chat]);

  const listeners = useLatest({
    conversation: onConversation,
    message: onMessage,
    call: onCall,
    run: onRun,
    variables: onVariables,
  });
  useEffect(() => {
    const listening = new AbortController();
    for (const type of Object.keys(listeners.current) as (keyof EventDetails)[]) {
      const tell = ({ detail }: CustomEvent) => listeners.current[type]?.(detail);
      ref.current?.addEventListener(`tabwire-${type}`, tell, { signal: listening.signal });
    }
    return () => listening.abort();
  }, [listeners]);

  const slots = Object.entries({ header, empty, composer, footer }).map(
    ([slot, content]) => content !== undefined && createElement("div", { slot, key: slot }, content),
  );
  const drawings = Object.entries(outlets).map(([slot, outlet]) => createElement(Filled, { slot, outlet, key: slot }));
  // React 18 writes a custom element's props as they are, so `className` and `hidden={false}` would be wrong.
  const attributes = {
    ...rest,
    class: className,
    hidden: hidden || undefined,
    hide: hide?.join(" "),
    managed: "",
    ref,
  };
  return createElement(
    "tabwire-chat",
    attributes,
    element && createElement(NearestChat.Provider, { value: shared }, slots, drawings),
  );
});
