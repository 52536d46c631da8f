/**
 * A model context for a page that has none. It takes the calls of every generation of the API, and works on plain http.
 *
 * It keeps nothing itself: like any other context it is tapped, and the tap fills the page's table of tools.
 */

import { fromJson, toJson } from "../core/numbers";
import { agentFor, eitherForm, type ModelContext, type ToolInfo } from "./spec";
import type { PageTools } from "./tools";

export class StandIn extends EventTarget implements ModelContext {
  ontoolchange: ((event: Event) => void) | null = null;
  readonly #tools: PageTools;

  constructor(tools: PageTools) {
    super();
    this.#tools = tools;
    this.addEventListener("toolchange", (event) => this.ontoolchange?.(event));
    tools.onChange(() => this.dispatchEvent(new Event("toolchange")));
  }

  /** Today's pages await the result, and older ones call its `unregister`. */
  registerTool(tool: ToolInfo) {
    return Object.assign(Promise.resolve(), { unregister: () => this.unregisterTool(tool) });
  }

  unregisterTool(_tool: string | ToolInfo): void {}

  provideContext(): void {}

  clearContext(): void {}

  /** Pages call these on a polyfill that stands back when it finds a context. Neither has a use as a command. */
  registerPrompt = () => ({ unregister() {} });
  registerResource = this.registerPrompt;

  listTools(): ToolInfo[] {
    return [...this.#tools.all().values()].map(({ name, title, description, inputSchema, annotations }) => {
      const schema = inputSchema instanceof Object ? eitherForm(inputSchema) : inputSchema;
      return { name, title, description, inputSchema: schema, annotations, origin, window };
    });
  }

  async getTools(): Promise<ToolInfo[]> {
    return this.listTools();
  }

  async callTool(call: { name: string; arguments: unknown }, signal = new AbortController().signal): Promise<unknown> {
    const tool = this.#tools.all().get(call.name);
    if (!tool) throw new DOMException(`This page has no tool named "${call.name}".`, "UnknownError");
    return tool.execute((call.arguments ?? {}) as Record<string, unknown>, agentFor(signal));
  }

  async executeTool({ name }: ToolInfo, input: unknown, options?: { signal?: AbortSignal }): Promise<string> {
    const given = typeof input === "string" ? fromJson(input) : input;
    const result = await this.callTool({ name, arguments: given }, options?.signal);
    return typeof result === "string" ? result : toJson(result ?? null);
  }
}
