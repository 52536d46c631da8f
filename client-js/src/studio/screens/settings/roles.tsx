/** The roles that definitions name. People get them from their sign-in, so there is nothing here to add or delete. */

import { Users } from "lucide-preact";
import { api, Empty, Loaded, RenameButton, Section, Table, UserLinks, useQuery } from "../../kit";

export function Roles() {
  const users = useQuery(() => api("GET /uses/{kind}", { kind: "role" }), []);
  const rename = (old: string) => (
    <RenameButton
      name={old}
      about="Every definition follows. People need the new role in their sign-in from then on."
      onRename={(name) => api("POST /roles/rename", { body: { old, name } }).then(users.reload)}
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
