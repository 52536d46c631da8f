/** A bot's default mode and options, what people may change of them, and its search provider. */

import type { Options as Changed } from "../../../protocol";
import { OPTION_NAMES, OptionsForm } from "../../../ui/chat/options";
import { ENGLISH } from "../../../ui/words";
import type { Bot, Chain, Prompt, WebSearch } from "../../api-types";
import {
  api,
  Checkbox,
  type Editor,
  Failure,
  href,
  Loaded,
  SecretPicker,
  Section,
  SelectField,
  TextField,
  useQuery,
} from "../../kit";

const NAMES = [...OPTION_NAMES];
const DEFAULTS: Changed = {
  mode: "chat",
  exchanges: "all",
  shots: 1,
  collection: 0,
  memories: 5,
  browse: false,
  web_search: false,
  depth: 1,
  learn: false,
};

function Picks<Item extends string | number>(props: {
  label: string;
  items: [item: Item, words: string][];
  picked: Item[] | undefined;
  onChange: (picked: Item[]) => void;
}) {
  const { label, items, picked = [], onChange } = props;
  // What was picked and has since gone is still shown, so that it can be taken off.
  const gone = picked.filter((item) => !items.some(([each]) => each === item));
  const all = [...items, ...gone.map((item) => [item, String(item)] as const)];
  if (!all.length) return null;
  return (
    <fieldset class="memory-picks">
      <legend class="field-label">{label}</legend>
      <div class="option-grid">
        {all.map(([item, words]) => (
          <Checkbox
            key={item}
            label={words}
            checked={picked.includes(item)}
            onChange={(on) => onChange(on ? [...picked, item] : picked.filter((each) => each !== item))}
          />
        ))}
      </div>
    </fieldset>
  );
}

function Provider({ draft: { web_search: search }, set, fault }: Editor<Bot>) {
  const change = (patch: WebSearch) => set({ web_search: { ...search, ...patch } });
  const provider = search ? (search.provider ?? "searxng") : "";
  return (
    <Section title="Web search" hint="The provider is sent the words of each message that is searched for.">
      <SelectField
        label="Provider"
        value={provider}
        error={search ? undefined : fault("web_search")}
        options={[
          ["", "None"],
          ["searxng", "SearXNG, which needs no key"],
          ["brave", "Brave Search"],
        ]}
        onChange={(provider) => set({ web_search: provider ? { provider } : undefined })}
      />
      {provider === "searxng" && (
        <TextField
          label="Address"
          type="url"
          placeholder="https://searx.example.org"
          hint="An instance that lists json under search.formats."
          value={search?.url}
          error={fault("web_search", "url")}
          onChange={(url) => change({ url: url.trim() || undefined })}
        />
      )}
      {provider === "brave" && (
        <SecretPicker
          label="Key"
          value={search?.secret}
          error={fault("web_search", "secret")}
          onChange={(secret) => change({ secret })}
        />
      )}
    </Section>
  );
}

export function Modes(editor: Editor<Bot>) {
  const { draft, set, fault } = editor;
  const { allow = {}, name: bot } = draft;
  const found = useQuery(
    () =>
      Promise.all([
        api("GET /definitions/{kind}", { kind: "prompt" }),
        api("GET /bots/{bot}/memory", { bot }),
        api("GET /definitions/{kind}", { kind: "chain" }),
      ]),
    [bot],
  );
  return (
    <Loaded query={found}>
      {([stored, { collections }, storedChains]) => {
        const chains = storedChains.flatMap(({ draft, version }) => {
          const { name, title, macro } = draft as unknown as Chain;
          return version && !macro ? [{ name, title: title || name, description: "", inputs: [] }] : [];
        });
        const prompts = stored.map(({ draft }) => {
          const { name, title, description = "", inputs = [] } = draft as unknown as Prompt;
          const asked = inputs.map((input) => ({ description: "", ...input, default: input.default ?? undefined }));
          return { name, title: title || name, description, inputs: asked };
        });
        const hint = (
          <>
            How a message is answered unless it says otherwise. Prompt mode needs a <a href={href("prompts")}>prompt</a>
            .
          </>
        );
        return (
          <>
            <Section title="Defaults" hint={hint}>
              <OptionsForm
                choices={{ options: NAMES, defaults: DEFAULTS, prompts, chains }}
                value={(draft.options ?? {}) as Changed}
                onChange={(options) => set({ options })}
              />
              <Failure error={fault("options")} />
            </Section>
            <Section
              title="What people may change"
              hint="These appear under Options in the chat. The test pane always has them all."
            >
              <Picks
                label="Options"
                items={NAMES.map((name) => [name, ENGLISH(`options.${name}`)])}
                picked={allow.options}
                onChange={(options) => set({ allow: { ...allow, options } })}
              />
              <Picks
                label="Prompts to choose from"
                items={prompts.map(({ name, title }) => [name, title])}
                picked={allow.prompts}
                onChange={(prompts) => set({ allow: { ...allow, prompts } })}
              />
              <Picks
                label="Chains to choose from"
                items={chains.map(({ name, title }) => [name, title])}
                picked={allow.chains}
                onChange={(chains) => set({ allow: { ...allow, chains } })}
              />
              <Picks
                label="Collections that anyone may read"
                items={collections.filter(({ number }) => number).map(({ number }) => [number, `Collection ${number}`])}
                picked={allow.collections}
                onChange={(collections) => set({ allow: { ...allow, collections } })}
              />
              <Failure error={fault("allow")} />
            </Section>
            <Provider {...editor} />
            <Section
              title="Pages"
              hint="A page that is searched or read goes with its conversation. Kept, it is recalled for that person alone, until they delete it."
            >
              <Checkbox
                label="Keep pages in each person's memories"
                checked={!!draft.memory?.keep_pages}
                onChange={(keep_pages) => set({ memory: { ...draft.memory, keep_pages } })}
              />
            </Section>
          </>
        );
      }}
    </Loaded>
  );
}
