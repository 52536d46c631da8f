/** "Add tool": search among commands and every other toolset's tools, and choose several. */

import { SearchX } from "lucide-preact";
import { useState } from "preact/hooks";
import { toJson } from "../../core/numbers";
import { Badge } from "../../ui/controls";
import { useFirst } from "../../ui/values";
import { api } from "../api";
import type { Binding, ToolInfo } from "../api-types";
import { Dialog } from "../parts/dialog";
import { TextField } from "../parts/fields";
import { Empty, Loaded, Tabs } from "../parts/layout";
import { counted } from "../parts/text";
import { useQuery } from "../query";

const TITLES: Record<string, string> = { builtin: "Built in", mcp: "MCP servers", memory: "Memory" };

const toolsetOf = (ref: string) => ref.slice(0, ref.indexOf(":"));
const titleOf = (toolset: string) =>
  TITLES[toolset] ?? `${toolset.charAt(0).toUpperCase()}${toolset.slice(1).replaceAll("_", " ").replace(/s$/, "")}s`;
const idOf = ({ ref, origin }: ToolInfo) => `${origin} ${ref}`;

export const bindingOf = ({ ref, declared }: ToolInfo): Binding => ({
  tool: ref,
  declared: (declared ?? undefined) as Binding["declared"],
});

interface PickerProps {
  onPick: (bindings: Binding[]) => void;
  onClose: () => void;
  single?: boolean;
  /** The tools that are bound already. They can be bound again. */
  bound?: string[];
}

export function ToolPicker({ onPick, onClose, single, bound = [] }: PickerProps) {
  // The commands of an app that is opened meanwhile appear by themselves.
  const known = useQuery(() => api("GET /catalog"), [], 2000).value;
  const tools = useQuery(() => api("GET /tools"), [toJson(known)]);
  const [toolset, setToolset] = useState("command");
  const [sought, setSought] = useState("");
  const [chosen, setChosen] = useState<ToolInfo[]>([]);
  const all = tools.value ?? [];
  const toolsets = [...new Set(["command", ...all.map(({ ref }) => toolsetOf(ref))])];
  const words = sought.toLowerCase().split(/\s+/);
  const rank = ({ title, name, source, description }: ToolInfo) =>
    [`${title} ${name} ${source}`, `${title} ${name} ${source} ${description}`].findIndex((text) =>
      words.every((word) => text.toLowerCase().includes(word)),
    );
  const found = all
    .filter((tool) => toolsetOf(tool.ref) === toolset && rank(tool) >= 0)
    .sort((a, b) => rank(a) - rank(b));
  const [shown, more] = useFirst(found, 100);
  const isChosen = (tool: ToolInfo) => chosen.some((each) => idOf(each) === idOf(tool));
  const toggle = (tool: ToolInfo) =>
    setChosen(isChosen(tool) ? chosen.filter((each) => idOf(each) !== idOf(tool)) : [...(single ? [] : chosen), tool]);
  const search = `Search ${toolset === "command" ? "commands" : "tools"}`;
  return (
    <Dialog
      wide
      title="Add tool"
      submit={single ? "Choose" : chosen.length ? `Add ${counted(chosen.length, "tool")}` : "Add"}
      disabled={!chosen.length}
      onSubmit={() => onPick(chosen.map(bindingOf))}
      onClose={onClose}
    >
      <Tabs
        label="Kinds of tool"
        tabs={toolsets.map((id) => ({ id, title: titleOf(id) }))}
        current={toolset}
        onChange={setToolset}
      />
      <TextField
        hideLabel
        type="search"
        label={search}
        placeholder={`${search}…`}
        value={sought}
        onChange={setSought}
      />
      <div class="picks">
        <Loaded query={tools}>
          {() =>
            found.length ? (
              <ul class="rows">
                {shown.map((tool) => (
                  <li key={idOf(tool)}>
                    <label class="check grow">
                      <input
                        type="checkbox"
                        aria-label={tool.title}
                        checked={isChosen(tool)}
                        onChange={() => toggle(tool)}
                      />
                      <span class="grow">
                        <span class="row">
                          <span class="strong clip">{tool.title}</span>
                          {bound.includes(tool.ref) && <Badge tone="accent">Added</Badge>}
                          {tool.read_only && <Badge>Reads only</Badge>}
                          <span class="hint clip pushed">{[tool.source, tool.origin].filter(Boolean).join(" · ")}</span>
                        </span>
                        <span class="hint clip">{tool.description}</span>
                      </span>
                    </label>
                  </li>
                ))}
              </ul>
            ) : (
              <Empty icon={SearchX} title={sought ? "Nothing matches" : "The hub has seen no commands yet"}>
                {sought
                  ? "Try fewer words."
                  : "Open an app in another tab. Its commands appear here, and stay after it closes. If they do not, accept them under Apps."}
              </Empty>
            )
          }
        </Loaded>
        {more}
      </div>
    </Dialog>
  );
}
