/** Outside MCP servers: where one is, and the tools that it listed when last asked. */

import { Server } from "lucide-preact";
import { useState } from "preact/hooks";
import type { McpListing, McpServer, McpTool } from "../../api-types";
import {
  api,
  Badge,
  Button,
  type Contribution,
  counted,
  Disclosure,
  definitionScreen,
  type Editor,
  Empty,
  Failure,
  Identity,
  Notice,
  NumberField,
  Section,
  TextField,
  useAction,
  Values,
} from "../../kit";
import { Credentials } from "../plugins/credentials";
import { LeftOut } from "../plugins/sources";

function ToolRow({ tool, listing }: { tool: McpTool; listing?: McpListing }) {
  return (
    <li>
      <div class="stack grow">
        <div class="row">
          <span class="strong clip">{tool.title || tool.name}</span>
          {listing?.added.includes(tool.name) && <Badge tone="accent">New</Badge>}
          {listing?.changed.includes(tool.name) && <Badge tone="warning">Changed</Badge>}
        </div>
        {tool.description && <p class="hint literal">{tool.description}</p>}
        <Disclosure class="hint" summary="Parameters">
          {() => <Values value={tool.input?.properties ?? {}} />}
        </Disclosure>
      </div>
    </li>
  );
}

function Tools({ draft: { name, url, tools = [] }, set, flush }: Editor<McpServer>) {
  const { run, busy, error } = useAction();
  const [listing, setListing] = useState<McpListing>();
  async function refresh() {
    setListing(undefined);
    await flush();
    const listed = await api("POST /mcp-servers/{name}/refresh", { name, save: false });
    set({ tools: listed.tools });
    setListing(listed);
  }
  const button = (
    <Button icon={busy ? "spinner" : "retry"} disabled={busy || !url} onClick={() => run(refresh)}>
      Refresh tools
    </Button>
  );
  const hint =
    "Bots get this list once you publish it. Each call needs approval, unless the bot's binding says otherwise.";
  return (
    <Section title="Tools" hint={hint} actions={button}>
      <Failure error={error} />
      {listing && (
        <div role="status">
          <Notice>
            The server lists {counted(listing.tools.length, "tool")}: {listing.added.length} new,{" "}
            {listing.changed.length} changed.
            {listing.removed.length > 0 && ` Gone: ${listing.removed.join(", ")}.`}
          </Notice>
        </div>
      )}
      {listing && <LeftOut reasons={listing.set_aside} />}
      {tools.length ? (
        <ul class="rows">
          {tools.map((tool) => (
            <ToolRow key={tool.name} tool={tool} listing={listing} />
          ))}
        </ul>
      ) : (
        <Empty icon={Server} title="No tools yet">
          Give the server's URL, then refresh.
        </Empty>
      )}
    </Section>
  );
}

function Form(editor: Editor<McpServer>) {
  const { draft, set, fault } = editor;
  return (
    <>
      <Section title="Server">
        <TextField
          mono
          label="URL"
          placeholder="https://example.com/mcp"
          hint="Streamable HTTP. The hub starts no programs, so put a stdio server behind an HTTP bridge."
          value={draft.url}
          error={draft.url ? fault("url") : undefined}
          onChange={(url) => set({ url })}
        />
        <div class="columns">
          <NumberField
            label="Seconds to wait for a call"
            placeholder="60"
            value={draft.timeout}
            error={fault("timeout")}
            onChange={(timeout) => set({ timeout })}
          />
          <div />
        </div>
      </Section>
      <Credentials {...editor} />
      <Tools {...editor} />
      <Identity {...editor} />
    </>
  );
}

export default {
  screens: [
    definitionScreen<McpServer>({
      kind: "mcp_server",
      path: "mcp-servers",
      title: "MCP servers",
      noun: "MCP server",
      renamable: true,
      icon: Server,
      order: 25,
      about: "Let bots use the tools of an outside MCP server, with approval.",
      tabs: [{ id: "server", title: "Server", view: Form }],
    }),
  ],
} satisfies Contribution;
