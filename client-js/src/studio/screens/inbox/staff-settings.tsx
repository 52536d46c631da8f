/** Who may take a bot's conversations over, and where. */

import type { Bot } from "../../api-types";
import { type Editor, ListField, Section, Switch, TextField } from "../../kit";

const ASK_STAFF = "builtin:ask_staff";

export function StaffSettings({ draft: { takeover, bindings = [] }, set, fault }: Editor<Bot>) {
  const change = (patch: Bot["takeover"]) => set({ takeover: { ...takeover, ...patch } });
  return (
    <Section
      title="Takeover"
      hint="From the Inbox, staff can pause this bot and answer in its place. On a channel they always can."
    >
      <Switch
        label="Allow it in web chats"
        hint="Staff can then read those chats."
        checked={takeover?.web}
        onChange={(web) => change({ web })}
      />
      <Switch
        label="Let the bot ask for a person"
        hint="It gets a tool that puts the conversation in the Inbox, wherever staff may take over."
        checked={bindings.some(({ tool }) => tool === ASK_STAFF)}
        onChange={(on) =>
          set({ bindings: on ? [...bindings, { tool: ASK_STAFF }] : bindings.filter(({ tool }) => tool !== ASK_STAFF) })
        }
      />
      <ListField
        label="Staff roles"
        item="role"
        placeholder="A role, such as support"
        hint="Signed-in users with one of these are staff in their own tenant. So are the owner and authors."
        values={takeover?.roles}
        error={fault("takeover", "roles")}
        onChange={(roles) => change({ roles })}
      />
      <TextField
        label="Hand back after"
        placeholder="30m"
        hint="If staff leave a message unanswered for this long, the bot goes on and staff are asked again."
        value={takeover?.hand_back_after}
        error={fault("takeover", "hand_back_after")}
        onChange={(after) => change({ hand_back_after: after || undefined })}
      />
    </Section>
  );
}
