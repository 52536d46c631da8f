/** The fields that name a user or a tenant. */

import { useState } from "preact/hooks";
import type { Whom } from "../api-types";
import { SelectField, TextField } from "./fields";

const WAYS = [
  ["user", "A signed-in user"],
  ["sender", "A channel's sender"],
  ["visitor", "A visitor"],
  ["conversation", "The person in a conversation"],
  ["tenant", "Everyone in a tenant"],
] as const;

type Way = (typeof WAYS)[number][0];
type Key = "sub" | "tenant" | "channel" | "sender" | "visitor" | "conversation";
/** The first of each names the subject. */
const FIELDS: Record<Way, { key: Key; label: string; hint?: string; optional?: boolean }[]> = {
  user: [
    { key: "sub", label: "User ID", hint: "The sub claim of their token." },
    { key: "tenant", label: "Tenant", hint: "Leave it empty if they have none, or it is your own.", optional: true },
  ],
  sender: [
    { key: "sender", label: "Sender", hint: "As the channel's list of conversations shows them." },
    { key: "channel", label: "Channel" },
  ],
  visitor: [{ key: "visitor", label: "Visitor ID", hint: "It begins with “visitor:”." }],
  conversation: [{ key: "conversation", label: "Conversation ID" }],
  tenant: [{ key: "tenant", label: "Tenant" }],
};

/** `whom` is undefined until enough is filled in. `words` names them in a sentence. */
export function useWhom(onChange: () => void) {
  const [way, setWay] = useState<Way>("user");
  const [typed, setTyped] = useState<Partial<Record<Key, string>>>({});
  const given = FIELDS[way].map(({ key }) => [key, typed[key]?.trim() || undefined] as const);
  const complete = FIELDS[way].every(({ key, optional }) => optional || typed[key]?.trim());
  const whom: Whom | undefined = complete ? { ...Object.fromEntries(given), everyone: way === "tenant" } : undefined;
  const prefix = { tenant: "everyone in ", conversation: "the person in " }[way as string] ?? "";
  const fields = (
    <>
      <SelectField
        label="Who"
        value={way}
        options={WAYS}
        onChange={(next) => {
          setWay(next);
          onChange();
        }}
      />
      {FIELDS[way].map(({ key, label, hint }) => (
        <TextField
          key={key}
          label={label}
          hint={hint}
          value={typed[key]}
          onChange={(value) => {
            setTyped((before) => ({ ...before, [key]: value }));
            onChange();
          }}
        />
      ))}
    </>
  );
  return { whom, fields, words: `${prefix}${given[0]?.[1]}` };
}
