/** Who has written to a channel, and what became of the replies. */

import { MessagesSquare } from "lucide-preact";
import type { Channel, Thread as Summary } from "../../api-types";
import { api, Badge, Button, type Editor, Empty, go, Loaded, Table, Time, useQuery } from "../../kit";

const POLL_MS = 3000;

const who = ({ name, address }: Summary) => (name ? `${name} (${address})` : address);

export function Conversations({ draft: { name } }: Editor<Channel>) {
  const threads = useQuery(() => api("GET /channels/{name}/conversations", { name }), [name], POLL_MS);
  const columns = [
    {
      title: "Sender",
      cell: (thread: Summary) => (
        <span class="row thread-wrap">
          {who(thread)}
          {thread.trial && <Badge>Trial</Badge>}
          {thread.failed > 0 && <Badge tone="danger">{thread.failed} not delivered</Badge>}
        </span>
      ),
    },
    { title: "Last active", cell: ({ active_at }: Summary) => <Time at={active_at} /> },
    {
      title: "Open",
      hidden: true,
      cell: (thread: Summary) => (
        <Button
          small
          aria-label={`Open ${who(thread)}`}
          onClick={() => go("inbox", "conversations", thread.conversation)}
        >
          Open
        </Button>
      ),
    },
  ];
  return (
    <Loaded query={threads}>
      {(rows) =>
        rows.length ? (
          <Table label="Conversations" rows={rows} idOf={({ conversation }) => conversation} columns={columns} />
        ) : (
          <Empty icon={MessagesSquare} title="Nobody has written yet">
            Each sender gets a conversation here. Start one under Try it.
          </Empty>
        )
      }
    </Loaded>
  );
}
