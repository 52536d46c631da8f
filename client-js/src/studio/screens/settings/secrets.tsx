/** Secrets, which can be written and named but never read. */

import { TextCursorInput } from "lucide-preact";
import { useState } from "preact/hooks";
import type { SecretInfo } from "../../api-types";
import {
  api,
  Button,
  Empty,
  IconButton,
  Loaded,
  RenameButton,
  removeUsed,
  SETTING_NAME,
  SecretDialog,
  Section,
  Table,
  Time,
  UserLinks,
  useQuery,
  useUsers,
} from "../../kit";

export function Secrets() {
  const secrets = useQuery(() => api("GET /secrets"), []);
  const [open, setOpen] = useState<{ name?: string }>();
  const usersOf = useUsers("secret", [secrets.value]);
  const tools = ({ name }: SecretInfo) => (
    <>
      <RenameButton
        name={name}
        icon={TextCursorInput}
        pattern={SETTING_NAME.pattern}
        about="Every definition that uses it follows."
        onRename={(next) => api("POST /secrets/{name}/rename", { name, body: { name: next } }).then(secrets.reload)}
      />
      <IconButton icon="pencil" label={`Replace ${name}`} onClick={() => setOpen({ name })} />
      <IconButton
        icon="trash"
        label={`Delete ${name}`}
        onClick={() =>
          removeUsed({ kind: "secret", name }, name, () => api("DELETE /secrets/{name}", { name }).then(secrets.reload))
        }
      />
    </>
  );
  const add = (
    <Button icon="plus" onClick={() => setOpen({})}>
      New secret
    </Button>
  );
  return (
    <Section title="Secrets" hint="Definitions refer to them by name, so no export holds their values." actions={add}>
      <Loaded query={secrets}>
        {(rows) =>
          rows.length ? (
            <Table
              label="Secrets"
              rows={rows}
              idOf={({ name }) => name}
              columns={[
                { title: "Name", cell: ({ name }) => <code class="strong">{name}</code> },
                { title: "Used by", cell: ({ name }) => <UserLinks users={usersOf(name)} /> },
                { title: "Set", cell: ({ updated_at }) => <Time at={updated_at} /> },
                { title: "Actions", hidden: true, cell: tools },
              ]}
            />
          ) : (
            <Empty icon="lock" title="No secrets yet">
              Add the key that a plugin or a channel needs.
            </Empty>
          )
        }
      </Loaded>
      {open && <SecretDialog {...open} onSaved={secrets.reload} onClose={() => setOpen(undefined)} />}
    </Section>
  );
}
