/** What uses a definition, a secret, a provider or a site: as a list, and as a warning before it is deleted. */

import { Link } from "lucide-preact";
import { useState } from "preact/hooks";
import { Badge, Button, Notice } from "../../ui/controls";
import { href } from "../address";
import { api } from "../api";
import type { User } from "../api-types";
import { useStudio } from "../contributions";
import { attempt, confirm } from "../parts/dialog";
import { Empty, Loaded, Section, Table } from "../parts/layout";
import { useQuery } from "../query";

const NAMED = 8;
const LISTED = 100;

export const nounOf = (kind: string) => kind.replace("_", " ").replace("mcp", "MCP");

function UserLink({ kind, name, title }: User) {
  const screen = useStudio()
    .contributions.flatMap(({ screens }) => screens ?? [])
    .find((each) => each.kind === kind);
  return screen ? <a href={href(screen.path, name)}>{title}</a> : <span>{title}</span>;
}

/** For a cell of a table. */
export function UserLinks({ users }: { users: User[] }) {
  if (!users.length) return <span class="muted">Nothing</span>;
  return (
    <span class="row wrap">
      {users.slice(0, NAMED).map((user) => (
        <UserLink key={`${user.kind}/${user.name}`} {...user} />
      ))}
      {users.length > NAMED && <span class="muted">and {users.length - NAMED} more</span>}
    </span>
  );
}

/** Everything of one kind that is in use, as a function from a name to its users. */
export function useUsers(kind: string, inputs: unknown[] = []): (name: string) => User[] {
  const { value = [] } = useQuery(() => api("GET /uses/{kind}", { kind }), [kind, ...inputs]);
  return (name) => value.filter(({ uses }) => uses === name);
}

export function UsedBy({ kind, name }: { kind: string; name: string }) {
  const users = useQuery(() => api("GET /uses/{kind}", { kind, name }), [kind, name]);
  const [most, setMost] = useState(LISTED);
  return (
    <Loaded query={users}>
      {(rows) =>
        rows.length ? (
          <Section title="Used by" hint="Publishing tells you first if a change would break one of these.">
            <Table
              label="Used by"
              rows={rows.slice(0, most)}
              columns={[
                { title: "Name", cell: (row) => <UserLink {...row} /> },
                { title: "Kind", cell: (row) => nounOf(row.kind) },
                { title: "Uses", cell: (row) => row.parts.join(", ") || "All of it" },
                { title: "In", cell: (row) => (row.live ? <Badge tone="success">Live</Badge> : <Badge>Draft</Badge>) },
              ]}
            />
            {rows.length > most && <Button onClick={() => setMost(rows.length)}>Show all {rows.length}</Button>}
          </Section>
        ) : (
          <Empty icon={Link} title="No other definition uses this">
            Pages and scripts that ask for it by name are not listed here.
          </Empty>
        )
      }
    </Loaded>
  );
}

function Warning({ users }: { users: User[] }) {
  if (!users.length) return <p>No definition uses it. This cannot be undone.</p>;
  return (
    <>
      <Notice tone="warning">
        <p class="strong">{users.length === 1 ? "This uses it" : `These ${users.length} use it`}, and will break:</p>
        {users.slice(0, NAMED).map(({ kind, name, title, live }) => (
          <p key={`${kind}/${name}`}>
            {title} ({live ? "live" : "draft"} {nounOf(kind)})
          </p>
        ))}
        {users.length > NAMED && <p>And {users.length - NAMED} more.</p>}
      </Notice>
      <p>This cannot be undone.</p>
    </>
  );
}

/** Shows what uses the thing and asks, then deletes it. True if it is gone. */
export async function removeUsed(thing: { kind: string; name: string }, title: string, work: () => Promise<unknown>) {
  let users: User[] = [];
  const ask = () => confirm({ title: `Delete ${title}?`, text: <Warning users={users} />, action: "Delete" });
  const found = await attempt(async () => {
    users = await api("GET /uses/{kind}", thing);
  });
  return found && (await ask()) && attempt(work, "Deleted");
}
