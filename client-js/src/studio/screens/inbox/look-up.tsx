/** Support staff finding someone's conversations, and reading one. */

import { Search } from "lucide-preact";
import { useState } from "preact/hooks";
import type { ReadableChat } from "../../api-types";
import { api, Button, Dialog, Empty, Failure, Loaded, Table, Time, useAction, useQuery, useWhom } from "../../kit";
import { WebLines } from "./thread";

function Reading({ conversation, onClose }: { conversation: string; onClose: () => void }) {
  const chat = useQuery(() => api("GET /support/conversations/{conversation}", { conversation }), [conversation]);
  return (
    <Dialog title={chat.value?.name || "Conversation"} wide onClose={onClose}>
      <Loaded query={chat}>
        {({ lines }) => (
          <div class="thread-lines">
            <WebLines lines={lines} />
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}

export function LookUp() {
  const [chats, setChats] = useState<ReadableChat[]>();
  const [open, setOpen] = useState<string>();
  const { whom, fields } = useWhom(() => setChats(undefined));
  const { run, busy, error } = useAction();
  function find(event: Event) {
    event.preventDefault();
    if (whom) void run(() => api("POST /support/search", { body: whom }).then(setChats));
  }
  const read = ({ id }: ReadableChat) => (
    <Button small onClick={() => setOpen(id)}>
      Read
    </Button>
  );
  return (
    <>
      <form class="stack narrow" onSubmit={find}>
        {fields}
        <div class="row">
          <Button type="submit" icon={Search} disabled={!whom || busy}>
            Find conversations
          </Button>
          <span class="hint">Each one that you read is recorded in Activity.</span>
        </div>
        <Failure error={error} />
      </form>
      {chats?.length === 0 && (
        <Empty icon={Search} title="No conversations">
          They may have expired. Check the spelling and the tenant.
        </Empty>
      )}
      {!!chats?.length && (
        <Table
          label="Their conversations"
          rows={chats}
          idOf={({ id }) => id}
          columns={[
            { title: "Bot", cell: ({ bot }) => bot || "Built-in" },
            { title: "Last active", cell: ({ active_at }) => <Time at={active_at} /> },
            { title: "Actions", hidden: true, cell: read },
          ]}
        />
      )}
      {open && <Reading conversation={open} onClose={() => setOpen(undefined)} />}
    </>
  );
}
