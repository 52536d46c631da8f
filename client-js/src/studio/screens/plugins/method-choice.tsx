/** Choosing among an API's operations, of which there may be thousands. */

import { useMemo, useState } from "preact/hooks";
import type { PluginMethod } from "../../api-types";
import { Button, Notice, TextField } from "../../kit";

export const MOST_METHODS = 1000;
const DRAWN = 100;

interface Props {
  methods: PluginMethod[];
  /** By name. */
  chosen: ReadonlySet<string>;
  onChange: (chosen: ReadonlySet<string>) => void;
}

const requestOf = ({ http_method = "GET", endpoint }: PluginMethod) => `${http_method} ${endpoint}`;

export function MethodChoice({ methods, chosen, onChange }: Props) {
  const [search, setSearch] = useState("");
  const [drawn, setDrawn] = useState(DRAWN);
  // Only a description's first line: further down, most operations mention most words.
  const texts = useMemo(
    () =>
      methods.map((each) => `${each.name} ${requestOf(each)} ${each.description?.split("\n")[0] ?? ""}`.toLowerCase()),
    [methods],
  );
  const words = search.toLowerCase().split(/\s+/);
  const found = methods.filter((_, at) => words.every((word) => texts[at]?.includes(word)));
  const all = found.every(({ name }) => chosen.has(name));

  function choose(some: PluginMethod[], wanted: boolean) {
    const next = new Set(chosen);
    for (const { name } of some) next[wanted ? "add" : "delete"](name);
    onChange(next);
  }

  return (
    <>
      <TextField
        type="search"
        label="Search operations"
        placeholder="Name, path or summary"
        value={search}
        onChange={setSearch}
      />
      <div class="row">
        <p class="hint grow" role="status">
          {found.length.toLocaleString()} of {methods.length.toLocaleString()} match. {chosen.size.toLocaleString()}{" "}
          chosen.
        </p>
        <Button small look="quiet" disabled={!found.length} onClick={() => choose(found, !all)}>
          {`${all ? "Clear" : "Select"} ${search.trim() ? "these" : "all"}`}
        </Button>
      </div>
      {chosen.size > MOST_METHODS && (
        <Notice tone="warning">A plugin holds {MOST_METHODS.toLocaleString()} methods. Choose fewer.</Notice>
      )}
      <ul class="rows">
        {found.slice(0, drawn).map((method) => (
          <li key={method.name}>
            <label class="check grow" title={method.description?.slice(0, 300)}>
              <input
                type="checkbox"
                checked={chosen.has(method.name)}
                onChange={({ currentTarget }) => choose([method], currentTarget.checked)}
              />
              <span class="strong clip">{method.name}</span>
              <span class="hint clip pushed">{requestOf(method)}</span>
            </label>
          </li>
        ))}
      </ul>
      {found.length > drawn && <Button onClick={() => setDrawn(drawn + DRAWN)}>Show more</Button>}
    </>
  );
}
