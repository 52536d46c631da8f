/** The frame around every screen: who is signed in, the navigation and the theme. */

import { LogOut, Monitor, Moon, SearchX, Sun } from "lucide-preact";
import { type ComponentChildren, render } from "preact";
import { useErrorBoundary, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { connectionTo, messageOf } from "../core/connection";
import { webStorage } from "../core/identity";
import chatCss from "../ui/chat/chat.css";
import { Button, IconButton } from "../ui/controls";
import { Icon } from "../ui/icon";
import { InApp } from "../ui/markdown";
import { adoptStyles } from "../ui/styles";
import { currentPath, href } from "./address";
import { api, credential, HUB } from "./api";
import type { Session } from "./api-types";
import { type Contribution, inOrder, type Screen, StudioContext } from "./contributions";
import { attempt, Overlays } from "./parts/dialog";
import { Empty, Loading, Page, Refusal } from "./parts/layout";
import partsCss from "./parts/parts.css";
import { useQuery } from "./query";
import shellCss from "./shell.css";
import { hasCredentialInAddress, SignedOut, signIn } from "./sign-in";

const GROUPS = ["Use", "Build", "Hub"] as const;
const THEMES = { system: [Monitor, "light"], light: [Sun, "dark"], dark: [Moon, "system"] } as const;
const { browser } = webStorage(HUB);

function ThemeButton() {
  const [chosen, choose] = useState(browser.get("theme"));
  const theme = chosen === "light" || chosen === "dark" ? chosen : "system";
  useLayoutEffect(() => {
    document.body.dataset.theme = theme;
    browser.set("theme", theme);
  }, [theme]);
  const [icon, next] = THEMES[theme];
  return <IconButton icon={icon} label={`Theme: ${theme}`} onClick={() => choose(next)} />;
}

/** A pasted token may be in use elsewhere, so it is only forgotten. */
async function signOut() {
  if (!credential.isPasted()) await api("DELETE /session");
  credential.drop();
  location.reload();
}

function Navigation({ screens, current, name }: { screens: Screen[]; current?: Screen; name: string }) {
  const groups = GROUPS.map((group) => [group, screens.filter((screen) => screen.group === group)] as const);
  return (
    <nav class="side" aria-label="Studio">
      <a class="brand" href={href()} aria-label="Tabwire">
        <img src="logo.svg" alt="" width="22" height="22" />
        <span class="side-words">Tabwire</span>
      </a>
      <div class="side-links">
        {groups
          .filter(([, members]) => members.length)
          .map(([group, members]) => (
            <div key={group} class="side-group">
              {group !== "Use" && <p class="side-title side-words">{group}</p>}
              {members.map((screen) => (
                <a
                  key={screen.path}
                  href={href(screen.path)}
                  title={screen.title}
                  aria-current={screen === current && "page"}
                >
                  <Icon name={screen.icon} />
                  <span class="side-words grow clip">{screen.title}</span>
                  {screen.badge && <screen.badge />}
                </a>
              ))}
            </div>
          ))}
      </div>
      <div class="side-foot">
        <span class="side-words grow clip hint">{name}</span>
        <ThemeButton />
        <IconButton icon={LogOut} label="Sign out" onClick={() => attempt(signOut)} />
      </div>
    </nav>
  );
}

/** One screen's failure leaves the navigation standing. */
function Contained({ children }: { children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary(reportError);
  if (!error) return <>{children}</>;
  return (
    <Page title="This screen failed">
      <Refusal error={messageOf(error)} onRetry={reset} />
    </Page>
  );
}

function Shell({ session, contributions }: { session: Session; contributions: Contribution[] }) {
  const [[first, ...rest], setPath] = useState(currentPath);
  useLayoutEffect(() => addEventListener("hashchange", () => setPath(currentPath())), []);
  const studio = useMemo(
    () => ({ session, contributions, connection: connectionTo({ hub: HUB, token: credential.get() }) }),
    [],
  );
  const screens = inOrder(contributions.flatMap((each) => each.screens ?? [])).filter(({ scope = "author" }) =>
    session.scopes.includes(scope),
  );
  const screen = first ? screens.find(({ path }) => path === first) : screens[0];
  useLayoutEffect(() => {
    document.title = [rest[0], screen?.title, "Tabwire"].filter(Boolean).join(" · ");
  });
  return (
    <StudioContext.Provider value={studio}>
      <div class="shell">
        <Button class="skip" onClick={() => document.querySelector("main")?.focus()}>
          Skip to content
        </Button>
        <Navigation screens={screens} current={screen} name={session.name} />
        <main class="screen" tabIndex={-1}>
          <Contained key={first}>
            {screen ? (
              <screen.view path={rest} />
            ) : !screens.length ? (
              <Page title="Nothing to open">
                <Empty icon="lock" title="This token opens no screen">
                  Its scopes are: {session.scopes.join(", ")}. The Studio needs author, admin, approve or chat. Sign
                  out, and use another.
                </Empty>
              </Page>
            ) : (
              <Page title="Not found">
                <Empty icon={SearchX} title="There is no such screen">
                  Or your sign-in does not reach it. Choose one from the navigation.
                  {session.kind === "user" &&
                    " Editing needs the role tabwire:author, and Settings needs tabwire:admin."}
                </Empty>
              </Page>
            )}
          </Contained>
        </main>
      </div>
      <Overlays />
    </StudioContext.Provider>
  );
}

function Root({ contributions }: { contributions: Contribution[] }) {
  const [refused, setRefused] = useState<string>();
  const found = useQuery(async () => ({ session: await signIn() }), []);
  useLayoutEffect(
    () =>
      credential.refused.add((reason) => {
        credential.drop();
        setRefused(reason);
      }),
    [],
  );
  const error = refused ?? found.error;
  if (!error && !found.value) return <Loading />;
  if (error || !found.value?.session) return <SignedOut error={error} onRetry={() => location.reload()} />;
  return <Shell session={found.value.session} contributions={contributions} />;
}

export function start(contributions: Contribution[]): void {
  adoptStyles(document, chatCss, shellCss, partsCss, ...contributions.flatMap(({ css }) => css ?? []));
  // A link pasted into an open tab changes only the fragment.
  addEventListener("hashchange", () => hasCredentialInAddress() && location.reload());
  render(
    <InApp.Provider value={false}>
      <Root contributions={contributions} />
    </InApp.Provider>,
    document.body,
  );
}
