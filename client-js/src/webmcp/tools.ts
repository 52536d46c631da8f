/** Every WebMCP tool in this page, whichever way it was declared. */

import { Listeners, type Unsubscribe } from "../core/listeners";
import { type Agent, offered, type Tool } from "./spec";

export interface PageTool extends Tool {
  /** A form that the person must submit. */
  attended?: boolean;
  /** What a form would submit beside this input. */
  holds?(input: Record<string, unknown>): Record<string, unknown>;
  /** With `shown`, a form is submitted only with the values that it was given and held at the start. */
  execute(input: Record<string, unknown>, agent: Agent, shown?: boolean): unknown;
}

export class PageTools {
  private readonly changes = new Listeners();
  private readonly registered = new Set<{ tool: PageTool }>();
  private forms: PageTool[] = [];
  private listed: PageTool[] = [];
  /** A context lists these too, and its list lags behind, so for them it is never consulted. */
  private readonly seenFirstHand = new Set<string>();
  private scheduled = false;

  /** Including what the SDK has offered. Of several with one name, a form wins, and then the latest. */
  all(): Map<string, PageTool> {
    const listed = this.listed.filter(({ name }) => !this.seenFirstHand.has(name));
    const tools = [...listed, ...[...this.registered].map(({ tool }) => tool), ...this.forms];
    return new Map(tools.map((tool) => [tool.name, tool]));
  }

  /** The tools that are not already commands. */
  own(): Map<string, PageTool> {
    return new Map([...this.all()].filter(([name]) => !offered().has(name)));
  }

  /** Many changes in a row are told once. */
  onChange(listener: () => void): Unsubscribe {
    return this.changes.add(listener);
  }

  add(tool: Tool): Unsubscribe {
    const entry = { tool };
    this.registered.add(entry);
    this.seenFirstHand.add(tool.name);
    this.changed();
    return () => {
      if (this.registered.delete(entry)) this.changed();
    };
  }

  setForms(forms: PageTool[]): void {
    this.forms = forms;
    for (const { name } of forms) this.seenFirstHand.add(name);
    this.changed();
  }

  /** What the page's contexts list, which is all that can be known of tools that came before the bridge. */
  setListed(tools: PageTool[]): void {
    for (const name of offered().keys()) this.seenFirstHand.add(name);
    this.listed = tools;
    this.changed();
  }

  private changed(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    queueMicrotask(() => {
      this.scheduled = false;
      this.changes.tell();
    });
  }
}
