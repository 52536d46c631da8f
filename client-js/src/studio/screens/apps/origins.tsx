/** The sites that may connect, and those that were turned away. */

import { useState } from "preact/hooks";
import type { OriginInfo, OriginList } from "../../api-types";
import {
  api,
  attempt,
  Badge,
  Button,
  confirm,
  Dialog,
  Loaded,
  type Query,
  Section,
  TextField,
  UserLinks,
  useStudio,
  useUsers,
} from "../../kit";

export function Origins({ query }: { query: Query<OriginList> }) {
  const admin = useStudio().session.scopes.includes("admin");
  const [typed, setTyped] = useState<string>();
  const usersOf = useUsers("origin");
  const allow = (origin: string) => api("POST /origins", { body: { origin } }).then(query.reload);
  async function withdraw({ origin, standing }: OriginInfo) {
    const users = usersOf(origin).map(({ title }) => title);
    const text = `Its pages are disconnected at once. ${users.length ? `It is used by ${users.join(", ")}.` : ""}`;
    const question = { title: `Withdraw ${origin}?`, text, action: "Withdraw" };
    if (standing === "waiting" || (await confirm(question)))
      await attempt(() => api("DELETE /origins", { origin }).then(query.reload));
  }
  const hint = query.value?.local
    ? "Pages on this machine connect by themselves. Any other site must be allowed."
    : "A site's pages connect only once it is allowed.";
  const add = admin && (
    <Button icon="plus" onClick={() => setTyped("")}>
      Allow an origin
    </Button>
  );
  return (
    <Section title="Origins" hint={hint} actions={add}>
      <Loaded query={query}>
        {({ origins }) =>
          origins.length > 0 && (
            <ul class="rows" aria-label="Origins">
              {origins.map((each) => (
                <li key={each.origin}>
                  <span class="grow row wrap">
                    <span class="literal">{each.origin}</span>
                    {each.standing === "waiting" && <Badge tone="warning">Waiting</Badge>}
                    {each.standing === "allowed" && <Badge tone="success">Allowed</Badge>}
                    {each.standing === "configured" && <Badge icon="lock">Allowed by a setting</Badge>}
                    {usersOf(each.origin).length > 0 && <UserLinks users={usersOf(each.origin)} />}
                  </span>
                  {admin && each.standing !== "configured" && (
                    <Button small look="quiet" onClick={() => withdraw(each)}>
                      {each.standing === "waiting" ? "Dismiss" : "Withdraw"}
                    </Button>
                  )}
                  {admin && each.standing === "waiting" && (
                    <Button small onClick={() => attempt(() => allow(each.origin), `Allowed ${each.origin}`)}>
                      Allow
                    </Button>
                  )}
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
      {typed !== undefined && (
        <Dialog
          title="Allow an origin"
          submit="Allow"
          onSubmit={() => allow(typed)}
          onClose={() => setTyped(undefined)}
        >
          <TextField
            required
            label="Origin"
            placeholder="https://app.example.com"
            hint="Its pages can then declare apps and chat, at your model's cost."
            value={typed}
            onChange={setTyped}
          />
        </Dialog>
      )}
    </Section>
  );
}
