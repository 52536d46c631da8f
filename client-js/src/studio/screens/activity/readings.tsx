/** Who has read whose conversation. */

import { Eye } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, Empty, Loaded, Pager, Table, Time, useQuery } from "../../kit";

export function Readings() {
  const [cursors, setCursors] = useState<string[]>([]);
  const query = useQuery(() => api("GET /readings", { cursor: cursors.at(-1) }), [cursors]);
  return (
    <Loaded query={query}>
      {({ enabled, rows, older }) =>
        rows.length ? (
          <>
            <Table
              label="Readings"
              rows={rows}
              idOf={({ id }) => id}
              columns={[
                { title: "Read by", cell: ({ reader_name }) => <span class="strong">{reader_name}</span> },
                { title: "Conversation of", cell: ({ name }) => name || "Someone" },
                { title: "Bot", cell: ({ bot }) => bot || "Built-in" },
                { title: "Conversation", cell: ({ conversation }) => <code>{conversation}</code> },
                { title: "When", cell: ({ at }) => <Time at={at} /> },
              ]}
            />
            <Pager cursors={cursors} older={older} onChange={setCursors} />
          </>
        ) : (
          <Empty icon={Eye} title={enabled ? "No readings yet" : "Support cannot read conversations"}>
            {enabled
              ? "Each time that staff read someone's conversation, it is recorded here."
              : "To allow it, name their roles in the setting support_roles. Each reading is then recorded here."}
          </Empty>
        )
      }
    </Loaded>
  );
}
