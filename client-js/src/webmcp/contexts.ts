/**
 * Learns a page's imperative tools from whichever model contexts it has: the browser's, a polyfill's, or our stand-in.
 *
 * Registrations are overheard, and their handlers called directly, because a browser hides what a handler throws.
 */

import type { Unsubscribe } from "../core/listeners";
import { fromJson } from "../core/numbers";
import { eitherForm, type Host, type ModelContext, type Tool, type ToolInfo } from "./spec";
import { StandIn } from "./stand-in";
import type { PageTools } from "./tools";

const HOSTS = [document, navigator] as Host[];

/** Runs `heard` after each call of a method, if the context has it and lets it be replaced. */
function overhear<Name extends keyof ModelContext>(
  context: ModelContext,
  name: Name,
  heard: (returned: unknown, ...given: Parameters<NonNullable<ModelContext[Name]>>) => void,
): void {
  const original = context[name];
  if (typeof original !== "function") return;
  const value = (...given: Parameters<NonNullable<ModelContext[Name]>>) => {
    const returned = Reflect.apply(original, context, given);
    heard(returned, ...given);
    return returned;
  };
  Reflect.defineProperty(context, name, { value, configurable: true, writable: true });
}

function tap(context: ModelContext, tools: PageTools): void {
  const registrations = new Set<{ name: string; remove: Unsubscribe }>();
  const add = (tool: Tool, returned?: unknown, signal?: AbortSignal) => {
    if (signal?.aborted || typeof tool?.name !== "string" || typeof tool.execute !== "function") return;
    const forget = tools.add(tool);
    const remove = () => {
      registrations.delete(registration);
      forget();
    };
    const registration = { name: tool.name, remove };
    registrations.add(registration);
    signal?.addEventListener("abort", remove);
    if (returned instanceof Promise) returned.catch(remove);
    const handle = returned as { unregister?: () => void } | undefined;
    if (typeof handle?.unregister === "function") overhear(handle as never, "unregister" as never, remove);
  };
  const remove = (name?: string) => {
    for (const registration of registrations) if (!name || registration.name === name) registration.remove();
  };
  overhear(context, "registerTool", (returned, tool, options) => add(tool, returned, options?.signal));
  overhear(context, "unregisterTool", (_, tool) => tool && remove(typeof tool === "string" ? tool : tool.name));
  overhear(context, "clearContext", () => remove());
  overhear(context, "provideContext", (_, given) => {
    remove();
    for (const tool of given?.tools ?? []) add(tool);
  });
}

/** A context gives an object back as JSON text, and nothing as "undefined". */
function revived(result: unknown): unknown {
  try {
    return result === "undefined"
      ? null
      : typeof result === "string" && /^[[{]/.test(result)
        ? fromJson(result, String)
        : result;
  } catch {
    return result;
  }
}

async function listedBy(context: ModelContext): Promise<Tool[]> {
  const infos = (await (context.getTools ?? context.listTools)?.call(context)) ?? [];
  const run = (info: ToolInfo, input: object, signal: AbortSignal) => {
    if (context.callTool) return context.callTool({ name: info.name, arguments: input });
    return context.executeTool?.(context.getTools ? info : info.name, eitherForm(input), { signal });
  };
  return infos
    .filter((info) => (context.executeTool || context.callTool) && (info.window ?? window) === window)
    .map((info) => ({ ...info, execute: async (input, { signal }) => revived(await run(info, input, signal)) }));
}

/** Returns a function that looks again, for a polyfill that has since put its own context in place. */
export function watchContexts(tools: PageTools): () => void {
  const standIn = new StandIn(tools);
  const tapped = new Set<ModelContext>();
  let round = 0;

  async function list(): Promise<void> {
    const mine = ++round;
    const foreign = [(navigator as Host).modelContextTesting, ...tapped].filter((each) => each && each !== standIn);
    if (!foreign.length) return;
    const lists = await Promise.all((foreign as ModelContext[]).map((each) => listedBy(each).catch(() => [])));
    if (mine === round) tools.setListed(lists.flat());
  }

  function look(): void {
    for (const { modelContext: context } of HOSTS) {
      if (!context || tapped.has(context)) continue;
      tapped.add(context);
      tap(context, tools);
      if (context === standIn) continue;
      context.addEventListener?.("toolchange", list);
      // Older contexts have no event.
      for (const name of ["unregisterTool", "clearContext", "provideContext"] as const) overhear(context, name, list);
      void list();
    }
  }

  for (const host of HOSTS) {
    if (host.modelContext) continue;
    let context: ModelContext = standIn;
    Reflect.defineProperty(host, "modelContext", {
      configurable: true,
      get: () => context,
      set(replacement) {
        context = replacement;
        look();
      },
    });
  }
  look();
  return look;
}
