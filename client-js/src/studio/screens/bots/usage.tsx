/** Where a published bot can be reached. */

import { useState } from "preact/hooks";
import type { Bot } from "../../api-types";
import {
  api,
  Button,
  type Editor,
  ListField,
  Notice,
  Section,
  SelectField,
  Snippet,
  Switch,
  useQuery,
  useStudio,
} from "../../kit";

export function Usage({ draft: { name, usage }, set, fault, stored, publish }: Editor<Bot>) {
  const { hub_url: hub, scopes } = useStudio().session;
  const [mode, setMode] = useState("inline");
  const change = (patch: Bot["usage"]) => set({ usage: { ...usage, ...patch } });
  const listed = usage?.origins ?? [];
  const asked = useQuery(() => api("GET /bots/{bot}/turned-away", { bot: name }), [name, stored.version], 3000);
  const turnedAway = (asked.value ?? []).filter((origin) => !listed.includes(origin));
  // One click must not publish other changes that are waiting in the draft.
  const add = (origin: string) => {
    change({ origins: [...listed, origin] });
    if (!stored.changed) publish();
  };
  const snippet = `<script type="module" src="${hub}/sdk/chat.js"></script>
<tabwire-chat bot="${name}"${mode === "panel" ? ' mode="panel"' : ""}></tabwire-chat>`;
  const input = '{"text": "Hello"}';
  const request = `curl ${hub}/api/run/${name} \\
  -H "Authorization: Bearer $TABWIRE_TOKEN" \\
  -H "Content-Type: application/json" \\
  -d '{"input": ${input}}'`;
  const allowing = scopes.includes("admin")
    ? "Publishing also allows them on the hub, until no bot lists them."
    : "An admin must also allow them, under Apps.";
  return (
    <>
      {stored.changed && <Notice>What you set here takes effect when you publish.</Notice>}
      {turnedAway.map((origin) => (
        <Notice
          key={origin}
          tone="warning"
          action={
            <Button small onClick={() => add(origin)}>
              {stored.changed ? "Add" : "Add and publish"}
            </Button>
          }
        >
          A page at <span class="strong">{origin}</span> asked for this bot and was turned away. Add it only if you
          trust that site.
        </Notice>
      ))}
      <Section title="Side panel">
        <Switch
          label="Offer it in the menu"
          hint="People can choose it in the side panel of the sites below, and in this hub's own chat."
          checked={usage?.menu}
          onChange={(menu) => change({ menu })}
        />
      </Section>
      <Section title="Embed" hint="Paste this into a page. The chat pairs with the apps of that page and its iframes.">
        <SelectField
          label="Show it"
          value={mode}
          options={[
            ["inline", "Inside the page"],
            ["panel", "As a side panel"],
          ]}
          onChange={setMode}
        />
        <Snippet label="Snippet" text={snippet} />
        <ListField
          label="Sites that may embed it"
          item="site"
          placeholder="https://app.example.com"
          hint={`${allowing} On a local hub, http://localhost:* is any port of this machine. With none listed, pages on this machine get the bot only if it has no tools on the hub and no memory.`}
          values={usage?.origins}
          error={fault("usage", "origins")}
          onChange={(origins) => change({ origins })}
        />
      </Section>
      <Section title="Function">
        <Switch
          label="Publish as a function"
          hint="Programs can call it. It has no browser there, so its commands are ignored."
          checked={usage?.function}
          onChange={(on) => change({ function: on })}
        />
        {usage?.function && (
          <>
            <Snippet label="Command" text={`tabwire run ${name} --input '${input}'`} />
            <Snippet label="Request" text={request} />
          </>
        )}
      </Section>
    </>
  );
}
