/** Apps: who is connected, their commands and live state, and the apps that the hub remembers. */

import { AppWindow } from "lucide-preact";
import { useState } from "preact/hooks";
import { toJson } from "../../../core/numbers";
import { useFirst } from "../../../ui/values";
import type { AppInside, Connected, KnownApp } from "../../api-types";
import {
  api,
  attempt,
  Badge,
  Button,
  Code,
  type Contribution,
  counted,
  Dialog,
  Disclosure,
  Empty,
  Icon,
  Loaded,
  Notice,
  Page,
  Section,
  Table,
  Time,
  useQuery,
  useStudio,
  Values,
} from "../../kit";
import { Origins } from "./origins";

const EVERY = 2000;

function Inside({ declarations, problems, state }: AppInside) {
  const [shown, more] = useFirst(declarations, 50);
  return (
    <>
      {problems.map(({ command, reason }, at) => (
        <Notice key={at} tone="warning">
          <span class="strong">{command || "A command"} was set aside.</span> {reason}
        </Notice>
      ))}
      <Section title="Live state">
        {state ? <Values value={state} /> : <p class="hint">This is someone else's tab, so its state is private.</p>}
      </Section>
      <Section title="Commands">
        {shown.length ? (
          <ul class="rows">
            {shown.map(({ name, description, input, read_only, undoable }) => (
              <li key={name}>
                <div class="grow">
                  <Disclosure
                    summary={
                      <>
                        <code class="strong">{name}</code>
                        {read_only && <Badge>Reads only</Badge>}
                        {undoable && <Badge>Undoable</Badge>}
                      </>
                    }
                  >
                    {() => <Code text={toJson(input ?? {}, 2)} />}
                  </Disclosure>
                  <p class="hint">{description}</p>
                </div>
              </li>
            ))}
          </ul>
        ) : (
          <p class="hint">It declares none at the moment.</p>
        )}
        {more}
      </Section>
    </>
  );
}

/** What is accepted is what was on screen when the dialog opened, so a page cannot swap it under the pointer. */
function Acceptance({ id, inside, onAccepted }: { id: string; inside: AppInside; onAccepted: () => void }) {
  const [read, setRead] = useState(inside.digest);
  if (!inside.not_in_catalog) return null;
  if (read !== inside.digest) {
    const reread = (
      <Button small onClick={() => setRead(inside.digest)}>
        Review again
      </Button>
    );
    return (
      <Notice tone="warning" action={reread}>
        The app has changed its commands since you opened this.
      </Notice>
    );
  }
  const accept = () => attempt(() => api("POST /catalog", { body: { id, digest: read } }).then(onAccepted), "Accepted");
  return (
    <Notice
      action={
        <Button small onClick={accept}>
          Accept commands
        </Button>
      }
    >
      Accept {counted(inside.not_in_catalog, "new or changed command")} to bind from this app. Read them first: a page
      can declare anything.
    </Notice>
  );
}

function AppDialog({ app, onClose }: { app: Connected["app"]; onClose: () => void }) {
  const inside = useQuery(() => api("GET /connections/{id}", { id: app.id }), [app.id], 1000);
  return (
    <Dialog wide title={`${app.title} · ${app.origin}`} onClose={onClose}>
      <Loaded query={inside}>
        {(found) => (
          <>
            <Acceptance id={app.id} inside={found} onAccepted={inside.reload} />
            <Inside {...found} />
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function OpenApps({ apps }: { apps: Connected[] }) {
  const [open, setOpen] = useState<Connected["app"]>();
  const [shown, more] = useFirst(apps, 50);
  const { demo_url: demo } = useStudio().session;
  const entry = ({ app }: Connected) => (
    <button type="button" class="entry" onClick={() => setOpen(app)}>
      <span class="tile">
        <Icon name="app" />
      </span>
      <span class="grow">
        <span class="strong clip">{app.title}</span>
        <span class="hint clip">{app.page_title || app.name}</span>
      </span>
    </button>
  );
  const commands = ({ app, set_aside, not_in_catalog }: Connected) => (
    <span class="row">
      {app.commands} {set_aside > 0 && <Badge tone="warning">{set_aside} set aside</Badge>}
      {not_in_catalog > 0 && <Badge>{not_in_catalog} to accept</Badge>}
    </span>
  );
  const tryDemo = demo && (
    <a href={demo} target="_blank" rel="noreferrer">
      Open the demo map
    </a>
  );
  return (
    <>
      {apps.length ? (
        <Table
          label="Open apps"
          rows={shown}
          idOf={({ app }) => app.id}
          columns={[
            { title: "App", cell: entry },
            { title: "Origin", cell: ({ app }) => app.origin },
            { title: "Person", cell: ({ person }) => person },
            { title: "Commands", cell: commands },
          ]}
        />
      ) : (
        <Empty icon="app" title="No app is open" action={tryDemo}>
          Open a page that declares commands, and it will appear here.
        </Empty>
      )}
      {more}
      {open && <AppDialog app={open} onClose={() => setOpen(undefined)} />}
    </>
  );
}

function AppsScreen() {
  const connected = useQuery(() => api("GET /connections"), [], EVERY);
  const origins = useQuery(() => api("GET /origins"), [], EVERY);
  const known = useQuery(() => api("GET /catalog"), [connected.value?.length]);
  const closed = known.value?.filter(
    ({ origin, name }) => !connected.value?.some(({ app }) => app.origin === origin && app.name === name),
  );
  const forget = ({ origin, name }: KnownApp) => (
    <Button
      small
      look="quiet"
      onClick={() => attempt(() => api("DELETE /catalog", { origin, name }).then(known.reload))}
    >
      Forget
    </Button>
  );
  return (
    <Page title="Apps" about="The pages that are connected now, and what they offer.">
      <Loaded query={connected}>{(apps) => <OpenApps apps={apps} />}</Loaded>
      <Origins query={origins} />
      {!!closed?.length && (
        <Section title="Seen before" hint="Their commands can be bound while they are closed.">
          <Table
            label="Apps seen before"
            rows={closed}
            idOf={({ origin, name }) => `${origin} ${name}`}
            columns={[
              { title: "App", cell: ({ title }) => <span class="strong">{title}</span> },
              { title: "Origin", cell: ({ origin }) => origin },
              { title: "Offers", cell: ({ commands }) => counted(commands, "command") },
              { title: "Seen", cell: ({ seen_at }) => <Time at={seen_at} /> },
              { title: "Actions", hidden: true, cell: forget },
            ]}
          />
        </Section>
      )}
    </Page>
  );
}

export default {
  screens: [
    { path: "apps", title: "Apps", icon: AppWindow, group: "Hub", order: 80, scope: "author", view: AppsScreen },
  ],
} satisfies Contribution;
