/** A definition's published versions: compare any two, or go back to one. */

import { useState } from "preact/hooks";
import { Badge, Button } from "../../ui/controls";
import { api } from "../api";
import type { Stored } from "../api-types";
import { attempt, confirm } from "../parts/dialog";
import { SelectField } from "../parts/fields";
import { Empty, Loaded, Section, Table } from "../parts/layout";
import { Diff, Time } from "../parts/text";
import { useQuery } from "../query";
import type { Draft } from "./draft";
import { confirmingEffects } from "./effects";

function Comparison({ store, stored, versions }: { store: Draft; stored: Stored; versions: number[] }) {
  const [newest, previous] = versions;
  const [before, setBefore] = useState(String(stored.changed ? newest : (previous ?? newest)));
  const [after, setAfter] = useState(stored.changed ? "" : String(newest));
  const lines = useQuery(
    () =>
      api("GET /definitions/{kind}/{name}/compare", { ...store.key, before: +before || null, after: +after || null }),
    [before, after, stored.revision],
  );
  const options = [["", "The draft"] as const, ...versions.map((each) => [String(each), `Version ${each}`] as const)];
  return (
    <Section title="Compare">
      <div class="columns">
        <SelectField label="From" options={options} value={before} onChange={setBefore} />
        <SelectField label="To" options={options} value={after} onChange={setAfter} />
      </div>
      <Loaded query={lines}>
        {(found) => (found.length ? <Diff lines={found} /> : <p class="hint">They are the same.</p>)}
      </Loaded>
    </Section>
  );
}

export function Versions({ store, stored }: { store: Draft; stored: Stored }) {
  const versions = useQuery(() => api("GET /definitions/{kind}/{name}/versions", store.key), [stored.version]);
  async function rollBack(version: number) {
    const loss = stored.changed ? ", and its unpublished changes" : "";
    const text = `It is published again under a new number. It also replaces the draft${loss}.`;
    if (!(await confirm({ title: `Roll back to version ${version}?`, text, action: "Roll back" }))) return;
    const change = (seen: { revision: number }) =>
      confirmingEffects("Roll back", (confirm) =>
        api("POST /definitions/{kind}/{name}/rollback", { ...store.key, body: { ...seen, version }, confirm }),
      );
    await attempt(() => store.replace(change), `Rolled back to version ${version}`);
  }
  return (
    <Loaded query={versions}>
      {(rows) =>
        rows.length ? (
          <>
            <Section
              title="Versions"
              hint="A version never changes. Whatever has begun keeps the one that it began with."
            >
              <Table
                label="Versions"
                rows={rows}
                idOf={({ version }) => version}
                columns={[
                  { title: "Version", cell: ({ version }) => <span class="strong">v{version}</span> },
                  { title: "Published", cell: ({ published_at }) => <Time at={published_at} /> },
                  { title: "By", cell: ({ published_by }) => published_by },
                  {
                    title: "Actions",
                    hidden: true,
                    cell: ({ version, same_as_live }, at) =>
                      same_as_live ? (
                        <Badge tone={at ? "neutral" : "success"}>{at ? "Same as live" : "Live"}</Badge>
                      ) : (
                        <Button small aria-label={`Roll back to version ${version}`} onClick={() => rollBack(version)}>
                          Roll back
                        </Button>
                      ),
                  },
                ]}
              />
            </Section>
            <Comparison key={rows.length} store={store} stored={stored} versions={rows.map(({ version }) => version)} />
          </>
        ) : (
          <Empty icon="clock" title="Not published yet">
            Choose Publish to make the first version.
          </Empty>
        )
      }
    </Loaded>
  );
}
