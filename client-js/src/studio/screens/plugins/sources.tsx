/** Two ways to get a plugin without typing it: an official one, and an OpenAPI file. */

import { FileUp, Sparkles } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type { OpenApiImport } from "../../api-types";
import {
  api,
  Badge,
  Button,
  counted,
  Dialog,
  Failure,
  Field,
  go,
  Loaded,
  Loading,
  Notice,
  SecretDialog,
  TextField,
  useAction,
  useQuery,
  useStudio,
} from "../../kit";
import { MethodChoice, MOST_METHODS } from "./method-choice";

function Official({ onAdded, onClose }: { onAdded: () => void; onClose: () => void }) {
  const found = useQuery(() => api("GET /official-plugins"), []);
  const { run, error } = useAction();
  const [secret, setSecret] = useState<string>();
  const mayStoreKeys = useStudio().session.scopes.includes("admin");
  async function add(name: string) {
    await api("POST /official-plugins/{name}", { name });
    found.reload();
    onAdded();
  }
  return (
    <Dialog wide title="Official plugins" onClose={onClose}>
      <Loaded query={found}>
        {(plugins) => (
          <ul class="rows plugin-official">
            {plugins.map(({ name, title, description, avatar, added, missing_secrets: [missing] }) => (
              <li key={name}>
                <span class="tile" aria-hidden="true">
                  {avatar}
                </span>
                <div class="grow">
                  <p class="strong">{title}</p>
                  <p class="hint">{description}</p>
                </div>
                {added && missing && (
                  <Button disabled={!mayStoreKeys} onClick={() => setSecret(missing)}>
                    Add its key
                  </Button>
                )}
                {added && !missing && <Badge tone="success">Added</Badge>}
                {!added && (
                  <Button aria-label={`Add ${title}`} onClick={() => run(() => add(name))}>
                    Add
                  </Button>
                )}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      <Failure error={error} />
      {secret && <SecretDialog name={secret} onSaved={found.reload} onClose={() => setSecret(undefined)} />}
    </Dialog>
  );
}

function Import({ onClose }: { onClose: () => void }) {
  const reading = useAction();
  const [read, setRead] = useState<OpenApiImport>();
  const [name, setName] = useState("");
  const [chosen, setChosen] = useState<ReadonlySet<string>>(new Set());
  const methods = useMemo(() => [...(read?.plugin.methods ?? []), ...(read?.more_methods ?? [])], [read]);
  async function choose(file?: File) {
    setRead(undefined);
    if (!file) return;
    const made = await api("POST /plugins/openapi", { body: file });
    setRead(made);
    setName(made.plugin.name);
    setChosen(new Set(made.more_methods ? [] : made.plugin.methods?.map(({ name }) => name)));
  }
  async function create() {
    const body = { ...read?.plugin, name, methods: methods.filter((method) => chosen.has(method.name)) };
    await api("POST /definitions/{kind}", { kind: "plugin", body });
    go("plugins", name);
  }
  return (
    <Dialog
      wide
      title="Import OpenAPI"
      submit={read ? `Import ${counted(chosen.size, "method")}` : "Import"}
      disabled={!read || !chosen.size || chosen.size > MOST_METHODS}
      onSubmit={create}
      onClose={onClose}
    >
      <Field label="OpenAPI file" hint="OpenAPI 3 or Swagger 2, as one JSON or YAML file. Nothing is fetched.">
        {(links) => (
          <input
            {...links}
            type="file"
            class="plugin-file"
            accept=".json,.yaml,.yml"
            onChange={({ currentTarget }) => reading.run(() => choose(currentTarget.files?.[0]))}
          />
        )}
      </Field>
      {reading.busy && <Loading />}
      <Failure error={reading.error} />
      {read && (
        <>
          <TextField
            mono
            required
            label="Name"
            pattern="[a-zA-Z][a-zA-Z0-9_\-]{0,63}"
            value={name}
            onChange={setName}
          />
          {read.notes.map((note) => (
            <Notice key={note}>{note}</Notice>
          ))}
          <MethodChoice methods={methods} chosen={chosen} onChange={setChosen} />
          <LeftOut reasons={read.left_out} />
        </>
      )}
    </Dialog>
  );
}

export function LeftOut({ reasons }: { reasons: Record<string, string> }) {
  if (!Object.keys(reasons).length) return null;
  return (
    <Notice tone="warning">
      <span class="strong">Left out</span>
      {Object.entries(reasons).map(([what, why]) => (
        <p key={what}>
          {what}: {why}
        </p>
      ))}
    </Notice>
  );
}

export function Sources({ reload }: { reload: () => void }) {
  const [open, setOpen] = useState<"official" | "import">();
  const close = () => setOpen(undefined);
  return (
    <>
      <Button icon={Sparkles} onClick={() => setOpen("official")}>
        Official plugins
      </Button>
      <Button icon={FileUp} onClick={() => setOpen("import")}>
        Import OpenAPI
      </Button>
      {open === "official" && <Official onAdded={reload} onClose={close} />}
      {open === "import" && <Import onClose={close} />}
    </>
  );
}
