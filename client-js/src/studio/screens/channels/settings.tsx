/** A channel's bot, its connection, and the words that the hub says itself. */

import type { Channel, Texts, Webhook, WhatsApp } from "../../api-types";
import {
  api,
  DefinitionPicker,
  type Editor,
  Identity,
  Loaded,
  Notice,
  SecretPicker,
  Section,
  SelectField,
  Snippet,
  TextField,
  useQuery,
} from "../../kit";

function WebhookFields({ draft: { webhook }, set, fault }: Editor<Channel>) {
  const change = (patch: Webhook) => set({ webhook: { ...webhook, ...patch } });
  return (
    <>
      <SecretPicker
        label="Signing secret"
        hint="It signs messages both ways, as Standard Webhooks has it."
        value={webhook?.secret}
        onChange={(secret) => change({ secret })}
      />
      <TextField
        label="Reply URL"
        type="url"
        placeholder="https://example.com/replies"
        value={webhook?.reply_url}
        error={fault("webhook", "reply_url") && "Give a whole address, beginning with https:// or http://."}
        onChange={(url) => change({ reply_url: url.trim() || undefined })}
      />
    </>
  );
}

const SECRETS = [
  ["access_token", "Access token", "A system user's token that may send messages."],
  ["app_secret", "App secret", "Of your Meta app. It signs what comes in."],
  ["verify_token", "Verify token", "Make one up, and give Meta the same with the callback URL."],
] as const;

function WhatsAppFields({ draft: { whatsapp }, set, fault }: Editor<Channel>) {
  const change = (patch: WhatsApp) => set({ whatsapp: { ...whatsapp, ...patch } });
  return (
    <>
      <TextField
        mono
        label="Phone number ID"
        hint="Meta's ID for the number, not the number itself."
        value={whatsapp?.phone_number_id}
        error={fault("whatsapp", "phone_number_id") && "Give digits only."}
        onChange={(id) => change({ phone_number_id: id.trim() || undefined })}
      />
      {SECRETS.map(([name, label, hint]) => (
        <SecretPicker
          key={name}
          label={label}
          hint={hint}
          value={whatsapp?.[name]}
          onChange={(secret) => change({ [name]: secret })}
        />
      ))}
      <TextField
        label="API URL"
        type="url"
        placeholder="Meta's Graph API"
        hint="Give one, with its version, to use another."
        value={whatsapp?.api_url}
        error={fault("whatsapp", "api_url") && "Give a whole address, beginning with https:// or http://."}
        onChange={(url) => change({ api_url: url.trim() || undefined })}
      />
    </>
  );
}

export function Settings(editor: Editor<Channel>) {
  const { draft, set, fault, stored } = editor;
  const whatsapp = draft.type === "whatsapp";
  const connection = useQuery(() => api("GET /channels/{name}", { name: draft.name }), [stored.revision]);
  return (
    <>
      <div class="columns">
        <DefinitionPicker
          kind="bot"
          label="Bot"
          value={draft.bot}
          error={fault("bot")}
          onChange={(bot) => set({ bot })}
        />
        <SelectField
          label="Type"
          value={draft.type ?? "webhook"}
          options={[
            ["webhook", "Signed webhook"],
            ["whatsapp", "WhatsApp"],
          ]}
          onChange={(type) => set({ type })}
        />
      </div>
      <Section title="Connection">
        <Loaded query={connection}>
          {({ url, missing }) => (
            <>
              {missing.length > 0 && (
                <Notice>Not connected. You can try it here; for real senders, fill in these and publish.</Notice>
              )}
              <div class="field">
                <h3 class="field-label">Callback URL</h3>
                <Snippet label="Callback URL" text={url} />
              </div>
            </>
          )}
        </Loaded>
        {whatsapp ? <WhatsAppFields {...editor} /> : <WebhookFields {...editor} />}
      </Section>
      <Identity {...editor} />
    </>
  );
}

const TEXTS: [name: keyof Texts, label: string][] = [
  ["approve", "The button that approves"],
  ["reject", "The button that rejects"],
  ["with_staff", "While staff are deciding"],
  ["answered", "When an old button is pressed"],
  ["unsupported", "For a picture, a voice note or the like"],
  ["too_much", "For too many messages, or too long a one"],
  ["failed", "When the bot cannot answer"],
];

export function Wording({ draft, set, fault }: Editor<Channel>) {
  const defaults = useQuery(() => api("GET /channels/{name}", { name: draft.name }), []).value?.default_texts;
  return (
    <Section title="Wording" hint="What the hub itself says to senders. Left empty, it is in the bot's language.">
      {TEXTS.map(([name, label]) => (
        <TextField
          key={name}
          label={label}
          placeholder={defaults?.[name]}
          value={draft.texts?.[name]}
          error={fault("texts", name)}
          onChange={(text) => set({ texts: { ...draft.texts, [name]: text || undefined } })}
        />
      ))}
    </Section>
  );
}
