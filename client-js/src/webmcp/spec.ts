/** WebMCP as pages use it: today's draft, and the older shapes that browsers and polyfills have shipped. */

import { toJson } from "../core/numbers";

export interface ToolInfo {
  name: string;
  title?: string;
  description?: string;
  /** Some lists give it as JSON text. */
  inputSchema?: unknown;
  annotations?: { title?: string; readOnlyHint?: unknown };
  window?: Window;
}

export interface Agent {
  signal: AbortSignal;
  requestUserInteraction(ask: () => unknown): Promise<unknown>;
}

export const agentFor = (signal: AbortSignal): Agent => ({ signal, requestUserInteraction: async (ask) => ask() });

export interface Tool extends ToolInfo {
  execute(input: Record<string, unknown>, agent: Agent): unknown;
}

export interface ModelContext extends Partial<EventTarget> {
  registerTool?(tool: Tool, options?: { signal?: AbortSignal }): unknown;
  getTools?(): Promise<ToolInfo[]> | ToolInfo[];
  executeTool?(tool: ToolInfo | string, input: unknown, options?: { signal?: AbortSignal }): unknown;
  unregisterTool?(tool: string | ToolInfo): unknown;
  provideContext?(context?: { tools?: Tool[] }): unknown;
  clearContext?(): unknown;
  listTools?(): Promise<ToolInfo[]> | ToolInfo[];
  callTool?(call: { name: string; arguments: unknown }): unknown;
}

export type Host = { modelContext?: ModelContext; modelContextTesting?: ModelContext };

/** Some generations pass an object where others pass JSON text, and trying both could run a tool twice. This is both. */
export function eitherForm(value: object): object {
  return Object.defineProperty({ ...value }, Symbol.toPrimitive, { value: () => toJson(value) });
}

export const currentContext = () => (document as Host).modelContext ?? (navigator as Host).modelContext;

/** What the SDK has offered to the browser, by name. A global, because the bridge is another bundle. */
export function offered<Offer>(): Map<string, Offer> {
  const key = Symbol.for("tabwire.offered");
  const page = globalThis as { [key]?: Map<string, Offer> };
  page[key] ??= new Map();
  return page[key];
}

/** Today's pages listen on the context, and older ones on the window. */
export function notify(type: "toolactivated" | "toolcancel", toolName: string): void {
  for (const target of [currentContext(), window])
    target?.dispatchEvent?.(Object.assign(new Event(type), { toolName }));
}
