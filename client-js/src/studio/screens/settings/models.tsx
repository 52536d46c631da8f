/** Model providers, and a test of the connection to a model. */

import { Cpu } from "lucide-preact";
import { useState } from "preact/hooks";
import type { ProviderInfo } from "../../api-types";
import {
  api,
  Button,
  Dialog,
  Empty,
  Failure,
  IconButton,
  Loaded,
  lasting,
  Notice,
  removeUsed,
  SETTING_NAME,
  Section,
  SelectField,
  Table,
  TextField,
  UserLinks,
  useAction,
  useQuery,
  useUsers,
} from "../../kit";

const KINDS = { anthropic: "Anthropic", openai: "OpenAI or compatible" };

export function ProviderDialog(props: {
  name?: string;
  known?: ProviderInfo;
  taken: string[];
  onSaved: () => void;
  onClose: () => void;
}) {
  const { known } = props;
  const [kind, setKind] = useState(known?.kind ?? "anthropic");
  const [typedName, setName] = useState(known?.name ?? props.name);
  const [url, setUrl] = useState(known?.base_url ?? "");
  const [key, setKey] = useState("");
  const name = typedName ?? kind;
  async function save() {
    if (!known && props.taken.includes(name)) throw new Error(`A provider named "${name}" exists already.`);
    await api("PUT /providers/{name}", { name, body: { kind, base_url: url, api_key: key || null } });
    props.onSaved();
  }
  return (
    <Dialog title={known ? `Edit ${name}` : "Add provider"} onSubmit={save} onClose={props.onClose}>
      <SelectField
        label="API"
        value={kind}
        options={Object.entries(KINDS) as [typeof kind, string][]}
        onChange={setKind}
      />
      <TextField
        {...SETTING_NAME}
        label="Name"
        disabled={!!known}
        hint={`Its models are written ${name}:<model id>.`}
        value={name}
        onChange={setName}
      />
      <TextField
        type="url"
        label="Base URL"
        placeholder="The vendor's own"
        hint="For Ollama, http://localhost:11434/v1."
        value={url}
        onChange={setUrl}
      />
      <TextField
        type="password"
        label="API key"
        placeholder={known?.has_key ? "Unchanged" : ""}
        hint="It is encrypted, and is never shown or exported."
        value={key}
        onChange={setKey}
      />
    </Dialog>
  );
}

function Trial({ models }: { models: string[] }) {
  const [typed, setTyped] = useState<string>();
  const [answer, setAnswer] = useState<string>();
  const { run, busy, error } = useAction();
  const model = (typed ?? models[0] ?? "").trim();
  function test(event: Event) {
    event.preventDefault();
    setAnswer(undefined);
    void run(async () => {
      const { milliseconds } = await api("POST /models/test", { body: { model } });
      setAnswer(`${model} answered in ${lasting(milliseconds)}.`);
    });
  }
  return (
    <Section title="Connection test" hint={`It sends one short request. Bots that name no model use ${models[0]}.`}>
      <form class="with-button" onSubmit={test}>
        <TextField mono required label="Model" suggestions={models} value={model} onChange={setTyped} />
        <Button type="submit" icon={busy ? "spinner" : undefined} disabled={busy}>
          Test connection
        </Button>
      </form>
      <Failure error={error} />
      <div role="status">
        {answer && (
          <Notice tone="success" icon="done">
            {answer}
          </Notice>
        )}
      </div>
    </Section>
  );
}

export function Models() {
  const providers = useQuery(() => api("GET /providers"), []);
  const models = useQuery(() => api("GET /models"), [providers.value]);
  const [open, setOpen] = useState<{ known?: ProviderInfo }>();
  const usersOf = useUsers("provider");
  const tools = (known: ProviderInfo) => (
    <>
      <IconButton icon="pencil" label={`Edit ${known.name}`} onClick={() => setOpen({ known })} />
      <IconButton
        icon="trash"
        label={`Delete ${known.name}`}
        onClick={() =>
          removeUsed({ kind: "provider", name: known.name }, known.name, () =>
            api("DELETE /providers/{name}", { name: known.name }).then(providers.reload),
          )
        }
      />
    </>
  );
  const add = (
    <Button icon="plus" onClick={() => setOpen({})}>
      Add provider
    </Button>
  );
  return (
    <>
      <Section
        title="Providers"
        hint="One named anthropic or openai takes the place of the environment's."
        actions={add}
      >
        <Loaded query={providers}>
          {(rows) =>
            rows.length ? (
              <Table
                label="Providers"
                rows={rows}
                idOf={({ name }) => name}
                columns={[
                  { title: "Name", cell: ({ name }) => <span class="strong">{name}</span> },
                  { title: "API", cell: ({ kind }) => KINDS[kind] },
                  { title: "Address", cell: ({ base_url }) => base_url ?? "The vendor's own" },
                  { title: "Key", cell: ({ has_key }) => (has_key ? "Stored" : "None") },
                  { title: "Used by", cell: ({ name }) => <UserLinks users={usersOf(name)} /> },
                  { title: "Actions", hidden: true, cell: tools },
                ]}
              />
            ) : (
              <Empty icon={Cpu} title="No saved providers">
                Add Anthropic, OpenAI or a compatible server. Keys in the hub's environment work without one.
              </Empty>
            )
          }
        </Loaded>
      </Section>
      <Loaded query={models}>{({ suggestions }) => <Trial models={suggestions} />}</Loaded>
      {open && (
        <ProviderDialog
          {...open}
          taken={providers.value?.map(({ name }) => name) ?? []}
          onSaved={providers.reload}
          onClose={() => setOpen(undefined)}
        />
      )}
    </>
  );
}
