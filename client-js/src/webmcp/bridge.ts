/** Keeps an app's commands the same as the page's WebMCP tools. */

import { type App, type AppOptions, connect } from "../app/app";
import type { Command, JsonSchema } from "../app/command";
import type { Unsubscribe } from "../core/listeners";
import { fromJson } from "../core/numbers";
import { watchContexts } from "./contexts";
import { watchForms } from "./forms";
import { unwrap } from "./results";
import { agentFor, notify } from "./spec";
import { whenParsed, withAftermath } from "./tasks";
import { type PageTool, PageTools } from "./tools";

/** Time for a person to read a form and submit it. */
const ATTENDED_MS = 600_000;
const ATTENDED_NOTE = "This fills in the form, and then waits for the person to submit it in the page.";

/** A global, because the extension and the page may each bring a bridge. The later one takes over. */
const BRIDGE = Symbol.for("tabwire.webmcp");
const page = globalThis as { [BRIDGE]?: { tools: PageTools; stop?: Unsubscribe } };

export interface BridgeOptions extends Partial<Pick<AppOptions, "name" | "hub" | "allow">> {
  /** In place of the page's own connection. */
  link?(): AppOptions["connection"];
  /** Whether to show as an app yet, given the number of tools. By default, always. */
  wanted?(tools: number): boolean;
}

function parsed(text: string | null | undefined, otherwise: (number: string) => unknown): unknown {
  try {
    return fromJson(text ?? "", otherwise);
  } catch {
    return undefined;
  }
}

function commandOf(tool: PageTool): Command {
  const { name, title, description, inputSchema, annotations, attended } = tool;
  return {
    name,
    title: title || annotations?.title || undefined,
    description: attended ? `${description} ${ATTENDED_NOTE}`.trim() : description,
    // Text that is no JSON goes on as it is, for the hub to say what is wrong with it.
    input: ((typeof inputSchema === "string" && parsed(inputSchema, Number)) || inputSchema || undefined) as JsonSchema,
    readOnly: String(annotations?.readOnlyHint) === "true",
    timeout: attended ? ATTENDED_MS : undefined,
    preview: attended ? () => "Fills in the form. You then submit it in the page." : undefined,
    holds: tool.holds,
    async run(input, { signal, shown }) {
      // A form tells of itself once it is filled in.
      if (attended === undefined) notify("toolactivated", name);
      const agent = agentFor(signal);
      const execute = () => (tool.holds ? tool.execute(input, agent, shown) : tool.execute(input, agent));
      return unwrap(await withAftermath(execute, signal));
    },
  };
}

/** Where the tab is. After a form has navigated, the next page's JSON-LD is WebMCP's answer to the call. */
function describePage(app: App): void {
  const data = parsed(document.querySelector('script[type="application/ld+json"]')?.textContent, String);
  app.state("page", { path: location.pathname, title: document.title, data });
}

function serve(tools: PageTools, { wanted, link, ...options }: BridgeOptions): Unsubscribe {
  const commands = new Map<PageTool, Unsubscribe>();
  let app: App | undefined;

  function open(): App {
    const named = document.querySelector<HTMLMetaElement>(
      'meta[name="application-name"], meta[property="og:site_name"]',
    );
    const title = named?.content || document.title;
    const name = options.name || location.hostname.slice(-100) || "page";
    const opened = connect({ ...options, name, title, connection: link?.() });
    opened.beforeResult(() => describePage(opened));
    return opened;
  }

  function sync(): void {
    const now = new Set(tools.own().values());
    if (!app && wanted?.(now.size) === false) return;
    app ??= open();
    for (const [tool, withdraw] of commands) if (!now.has(tool) && commands.delete(tool)) withdraw();
    for (const tool of now) if (!commands.has(tool)) commands.set(tool, app.command(commandOf(tool)));
    describePage(app);
  }

  const stop = tools.onChange(sync);
  sync();
  return () => {
    stop();
    app?.close();
  };
}

/** Listens for tools at once, and becomes an app once the page has been parsed and has its title. */
export function bridge(options: BridgeOptions): void {
  if (!page[BRIDGE]) {
    const tools = new PageTools();
    const look = watchContexts(tools);
    watchForms(tools, look);
    // A script's load event does not bubble, and comes before the next script runs.
    document.addEventListener("load", look, true);
    whenParsed(look);
    page[BRIDGE] = { tools };
  }
  const running = page[BRIDGE];
  running.stop?.();
  let stopped = false;
  running.stop = () => {
    stopped = true;
  };
  whenParsed(() => {
    if (!stopped) running.stop = serve(running.tools, options);
  });
}

export const isBridged = () => !!page[BRIDGE];
