/** The roles that definitions name. People get them from their sign-in, so there is nothing here to add or delete. */

import { Users } from "lucide-preact";
import { api, Empty, Loaded, RenameButton, Section, Table, UserLinks, useQuery } from "../../kit";
import { Cancelled, confirm } from "../../parts/dialog";

export function Roles() {
  const users = useQuery(() => api("GET /uses/{kind}", { kind: "role" }), []);
  async function store(old: string, name: string) {
    if (users.value?.some(({ uses }) => uses === name)) {
      const text = `People with the role ${name} will get all that ${old} may do. Renaming it back will not part them.`;
      if (!(await confirm({ title: `Merge ${old} into ${name}?`, text, action: "Merge" }))) throw new Cancelled();
    }
    await api("POST /roles/rename", { body: { old, name } });
    users.reload();
  }
  const rename = (old: string) => (
    <RenameButton
      name={old}
      about="Every definition follows. People need the new role in their sign-in from then on."
      onRename={(name) => store(old, name)}
    />
  );
  return (
    <Section title="Roles" hint="People get their roles from your sign-in. These are the ones that definitions name.">
      <Loaded query={users}>
        {(all) =>
          all.length ? (
            <Table
              label="Roles"
              rows={[...new Set(all.map(({ uses }) => uses))].sort()}
              idOf={(role) => role}
              columns={[
                { title: "Name", cell: (role) => <code class="strong">{role}</code> },
                { title: "Used by", cell: (role) => <UserLinks users={all.filter(({ uses }) => uses === role)} /> },
                { title: "Actions", hidden: true, cell: (role) => role !== "everyone" && rename(role) },
              ]}
            />
          ) : (
            <Empty icon={Users} title="No roles yet">
              Name one in a tool, an action or an object type, to say who may use or approve it.
            </Empty>
          )
        }
      </Loaded>
    </Section>
  );
}
