/** The two demo users, and switching between them. */
import { createContext, type ReactNode, useContext, useMemo, useState } from "react";
import { signOut } from "tabwire";
import { sessionSlot } from "../shared/session";

export const ROLES = ["clerk", "controller"] as const;
export type Role = (typeof ROLES)[number];

interface Session {
  role: Role;
  tokens: Record<Role, string>;
}

const saved = sessionSlot<Session>("desk.session");

/** A product gets each user's token from its backend. The demo hub has no login, so each user here is a visitor. */
function visitorSecret(): string {
  const digits = [...crypto.getRandomValues(new Uint8Array(43))].map((byte) => (byte % 32).toString(32));
  return `twv_${digits.join("")}`;
}

function firstSession(): Session {
  const session = saved.load() ?? { role: "clerk", tokens: { clerk: visitorSecret(), controller: visitorSecret() } };
  saved.save(session);
  return session;
}

const UserContext = createContext<{ role: Role; token: string; switchTo(role: Role): void }>(undefined as never);

export const useUser = () => useContext(UserContext);

export function UserProvider({ children }: { children: ReactNode }) {
  const [{ role, tokens }, setSession] = useState(firstSession);
  const user = useMemo(() => {
    function switchTo(next: Role) {
      // The last user's transcript, cards and undo offers go at once, even with the hub away.
      signOut();
      saved.save({ role: next, tokens });
      setSession({ role: next, tokens });
    }
    return { role, token: tokens[role], switchTo };
  }, [role, tokens]);
  return <UserContext value={user}>{children}</UserContext>;
}
