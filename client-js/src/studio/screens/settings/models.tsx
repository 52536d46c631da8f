/** Model providers, and a test of the connection to a model. */

import { Cpu } from "lucide-preact";
import { useState } from "preact/hooks";
import type { ProviderInfo } from "../../api-types";
import {
  api,
  Button,
  Empty,
  IconButton,
  Loaded,
  removeUsed,
  Section,
  Table,
  UserLinks,
  useQuery,
  useUsers,
} from "../../kit";
import { ConnectionTest } from "./connection-test";
import { ProviderDialog } from "./provider-dialog";

export function Models() {
  const providers = useQuery(() => api("GET /providers"), []);
  const models = useQuery(() => api("GET /models"), [providers.value]);
  const [open, setOpen] = useState<{ known?: ProviderInfo }>();
  const usersOf = useUsers("provider");
  const kinds = models.value?.kinds ?? [];
  const about = ({ kind }: ProviderInfo) => kinds.find((each) => each.kind === kind);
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
        hint="One named after its kind, such as anthropic, takes the place of the environment's."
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
                  { title: "Provider", cell: (row) => about(row)?.title ?? row.kind },
                  { title: "Address", cell: (row) => row.base_url ?? about(row)?.address ?? "The cloud's own" },
                  { title: "Key", cell: ({ has_key }) => (has_key ? "Stored" : "None") },
                  { title: "Used by", cell: ({ name }) => <UserLinks users={usersOf(name)} /> },
                  { title: "Actions", hidden: true, cell: tools },
                ]}
              />
            ) : (
              <Empty icon={Cpu} title="No saved providers">
                Add a vendor, a cloud, or a server or an agent of your own. Keys in the hub's environment work without
                one.
              </Empty>
            )
          }
        </Loaded>
      </Section>
      <Loaded query={models}>{({ suggestions }) => <ConnectionTest models={suggestions} />}</Loaded>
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
