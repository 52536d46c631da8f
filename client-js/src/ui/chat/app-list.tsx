/** Open apps: a row for each, and the list of those that can be paired. */

import type { ComponentChildren } from "preact";
import type { AppInfo, AppRef } from "../../protocol";
import { Button, Failure, IconButton } from "../controls";
import { useShownOrigin } from "../host";
import { Icon } from "../icon";
import { useT } from "../words";
import { nameIn, outsiders } from "./apps";
import { useChat, useChatAction, useChatState } from "./context";

interface RowProps {
  app: AppRef;
  /** Unset once the app has closed. */
  open: AppInfo | undefined;
  name?: string;
  children: (run: (work: () => Promise<unknown>) => void) => ComponentChildren;
}

export function AppRow({ app, open, name = app.title, children }: RowProps) {
  const t = useT();
  const chat = useChat();
  const { run, error } = useChatAction();
  const origin = useShownOrigin(app.origin);
  const where = !open
    ? t("apps.closed")
    : open.here
      ? t("apps.here")
      : open.page_title !== app.title && open.page_title;
  return (
    <li class="field">
      <div class="row">
        <span class="tile">
          <Icon name="app" />
          <span class={`dot tone-${open ? "success" : "neutral"}`} />
        </span>
        <div class="grow">
          <div class="clip app-name" title={name}>
            {name}
          </div>
          {where && (
            <div class="clip hint" title={where}>
              {where}
            </div>
          )}
          {origin && <div class="hint">{origin}</div>}
        </div>
        {open && <IconButton icon="eye" label={t("apps.show")} onClick={() => run(() => chat.showApp(app.id))} />}
        {children(run)}
      </div>
      <Failure error={error} />
    </li>
  );
}

export function AppChoices({ apps, onPair }: { apps: AppInfo[]; onPair: (app: string) => Promise<unknown> }) {
  const t = useT();
  const { members } = useChat().state;
  return (
    <ul class="plain stack">
      {apps.map((app) => (
        <AppRow key={app.id} app={app} open={app} name={nameIn(members, app)}>
          {(run) => <Button onClick={() => run(() => onPair(app.id))}>{t("apps.pair")}</Button>}
        </AppRow>
      ))}
    </ul>
  );
}

export function Unpaired() {
  const t = useT();
  const chat = useChat();
  const { members, apps } = useChatState();
  const others = outsiders(apps, members);
  return (
    <div class="stack">
      <h3 class="caption">{t("apps.choose")}</h3>
      {others.length ? (
        <AppChoices apps={others} onPair={chat.pair} />
      ) : (
        <p class="hint">{t(members.length ? "apps.open_another" : "apps.open_one")}</p>
      )}
    </div>
  );
}
