/** The form for one model provider. The hub says which settings each kind has. */

import { useState } from "preact/hooks";
import type { ProviderInfo, ProviderSettings } from "../../api-types";
import { api, Dialog, NumberField, SETTING_NAME, SelectField, TextField, useQuery } from "../../kit";
import { Pairs } from "../plugins/pairs";

const SECRET = "It is encrypted, and is never shown or exported.";
const AGENT = "ag-ui";
const KEY_HINTS: Record<string, string> = {
  [AGENT]: `Sent as a bearer token. ${SECRET}`,
  bedrock: `A Bedrock API key. Leave it empty to use the hub's own AWS credentials. ${SECRET}`,
  vertex: `A service account's JSON key. Leave it empty to use the hub's own Google credentials. ${SECRET}`,
};
const URL_HINTS: Record<string, string> = {
  [AGENT]: "Where it takes a run, such as http://localhost:8000/.",
  openai: "For llama.cpp, http://localhost:8080/v1.",
  azure: "The resource's endpoint, such as https://name.openai.azure.com.",
  vllm: "Such as http://localhost:8000/v1.",
};
const TEXTS = [
  ["workspace", "Workspace", "Only for a key that reaches several workspaces: wrkspc_…"],
  ["region", "Region", "Such as eu-west-1 for Bedrock. For Vertex AI, global by default."],
  ["project", "Project", "By default, the service account's."],
] as const;
const APIS = [
  ["", "Automatic"],
  ["responses", "Responses"],
  ["chat", "Chat Completions"],
] as const;

interface Props {
  name?: string;
  known?: ProviderInfo;
  taken: string[];
  onSaved: () => void;
  onClose: () => void;
}

export function ProviderDialog({ name: wanted, known, taken, onSaved, onClose }: Props) {
  const kinds = useQuery(() => api("GET /models"), []).value?.kinds ?? [];
  const headers = Object.fromEntries(known?.header_names.map((header) => [header, ""]) ?? []);
  const [typed, setSettings] = useState<Partial<ProviderSettings>>(known ? { ...known, headers } : {});
  const set = (change: Partial<ProviderSettings>) => setSettings((before) => ({ ...before, ...change }));
  const [typedName, setName] = useState(known?.name ?? wanted);
  // A provider that is asked for by name gets no kind by default, which could send its key to another company.
  const kind = typed.kind ?? (wanted ? (kinds.find((each) => each.kind === wanted)?.kind ?? "") : "anthropic");
  const settings = { ...typed, kind };
  const about = kinds.find((each) => each.kind === kind);
  const has = (setting: string) => about?.settings.includes(setting);
  const name = typedName ?? (kind === AGENT ? "agent" : kind);
  const model = kind === "azure" ? "<deployment>" : (about?.example ?? "<model id>");
  async function save() {
    if (!known && taken.includes(name)) throw new Error(`A provider named "${name}" exists already.`);
    await api("PUT /providers/{name}", { name, body: { ...settings, api_key: settings.api_key || null } });
    onSaved();
  }
  return (
    <Dialog title={known ? `Edit ${name}` : "Add provider"} disabled={!kind} onSubmit={save} onClose={onClose}>
      <SelectField
        label="Provider"
        value={kind}
        options={[
          ...(kind ? [] : [["", "Choose one"] as const]),
          ...kinds.map((each) => [each.kind, each.title] as const),
        ]}
        onChange={(chosen) => setSettings({ ...(!kind && typed), kind: chosen })}
      />
      <TextField
        {...SETTING_NAME}
        label="Name"
        disabled={!!known}
        hint={kind === AGENT ? `As a bot's model, write ${name}.` : `Its models are written ${name}:${model}.`}
        value={name}
        onChange={setName}
      />
      <TextField
        type="url"
        label="Base URL"
        required={about?.needs_address}
        placeholder={about?.needs_address ? "" : (about?.address ?? "The cloud's own")}
        hint={URL_HINTS[kind]}
        value={settings.base_url}
        onChange={(base_url) => set({ base_url })}
      />
      <TextField
        type="password"
        label="API key"
        placeholder={known?.has_key ? "Unchanged" : ""}
        hint={KEY_HINTS[kind] ?? SECRET}
        value={settings.api_key}
        onChange={(api_key) => set({ api_key })}
      />
      {TEXTS.filter(([setting]) => has(setting)).map(([setting, label, hint]) => (
        <TextField
          key={setting}
          {...{ label, hint }}
          value={settings[setting]}
          onChange={(value) => set({ [setting]: value })}
        />
      ))}
      {has("api") && (
        <SelectField
          label="Protocol"
          hint="Automatic is Responses for OpenAI and Azure, and Chat Completions for any other server."
          value={settings.api ?? ""}
          options={APIS}
          onChange={(api) => set({ api: api || null })}
        />
      )}
      {has("headers") && (
        <div class="stack">
          <Pairs noun="header" secret value={settings.headers ?? {}} onChange={(headers) => set({ headers })} />
          <p class="hint">Headers are as secret as the key. A value that is left empty stays as it is stored.</p>
        </div>
      )}
      {kind !== AGENT && (
        <NumberField
          label="Context size"
          hint="In tokens. Give it for a server of your own, or to have less history sent."
          value={settings.context_tokens}
          onChange={(context_tokens) => set({ context_tokens })}
        />
      )}
    </Dialog>
  );
}
