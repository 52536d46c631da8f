/** Getting a session from the address or from storage, and the page for those who have none. */

import { useState } from "preact/hooks";
import { Button, Failure } from "../ui/controls";
import { useAction } from "../ui/hooks";
import { api, credential } from "./api";
import type { Session } from "./api-types";
import { TextField } from "./parts/fields";
import { Snippet } from "./parts/text";

export const hasCredentialInAddress = () => /^#(.*&)?(code|token)=/.test(location.hash);

export async function signIn(): Promise<Session | undefined> {
  const given = new URLSearchParams(hasCredentialInAddress() ? location.hash.slice(1) : "");
  if (given.size) history.replaceState(null, "", `${location.pathname}#/`);
  const [code, token] = [given.get("code"), given.get("token")];
  if (token) credential.keep(token, "tab");
  if (code) {
    try {
      credential.keep((await api("POST /session", { body: { code } })).token, "browser");
    } catch (error) {
      // A spent link is harmless in the browser that spent it.
      if (!credential.get()) throw error;
    }
  }
  if (!credential.get()) return undefined;
  const session = await api("GET /session");
  if (given.has("demo") && session.demo_url) {
    location.assign(session.demo_url);
  }
  return session;
}

export function SignedOut({ error, onRetry }: { error?: string; onRetry: () => void }) {
  const [token, setToken] = useState<string>();
  const action = useAction();
  function submit(event: Event) {
    event.preventDefault();
    action.run(async () => {
      credential.keep(token?.trim() ?? "", "tab");
      onRetry();
    });
  }
  return (
    <main class="gate stack">
      <img src="logo.svg" alt="" width="40" height="40" />
      <h1>Sign in to Tabwire</h1>
      <Failure error={error} />
      {error && credential.get() && <Button onClick={onRetry}>Try again</Button>}
      <p class="muted">
        Run this on the machine where the hub is, and open the link that it prints. A link works once.
      </p>
      <Snippet label="Command" text="tabwire link" />
      {token === undefined ? (
        <Button look="quiet" class="start" onClick={() => setToken("")}>
          Use a token instead
        </Button>
      ) : (
        <form class="stack" onSubmit={submit}>
          <TextField label="Token" type="password" required value={token} error={action.error} onChange={setToken} />
          <Button type="submit" look="primary">
            Sign in
          </Button>
        </form>
      )}
    </main>
  );
}
