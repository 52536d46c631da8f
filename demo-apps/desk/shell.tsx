/** The frame around every route: navigation, the user and language switches, and the chat. */
import { ArrowUpRight, FileText, LayoutDashboard, ReceiptText, Sparkles } from "lucide-react";
import { useSyncExternalStore } from "react";
import { Link, NavLink, Outlet, useMatch, useNavigation } from "react-router";
import { TabwireChat } from "tabwire/react";
import { DeskCommands } from "./commands";
import { LANGUAGES, type Lang, type Text, useLanguage } from "./language";
import { BOT, usePrompts } from "./parts";
import { ROLES, type Role, useUser } from "./users";

const PAGES = [
  { to: "/desk/", text: "overview", Icon: LayoutDashboard },
  { to: "/desk/invoices", text: "invoices", Icon: FileText },
  { to: "/desk/assistant", text: "assistant", Icon: Sparkles },
] as const;

const wide = matchMedia("(width >= 1100px)");

function onWidthChange(listener: () => void): () => void {
  wide.addEventListener("change", listener);
  return () => wide.removeEventListener("change", listener);
}

function Chat() {
  const { t } = useLanguage();
  const mode = useSyncExternalStore(onWidthChange, () => wide.matches) ? "inline" : "panel";
  const chat = <TabwireChat bot={BOT} mode={mode} hide={["macros", "apps", "origin"]} prompts={usePrompts()} />;
  return mode === "panel" ? chat : <aside aria-label={t("assistant")}>{chat}</aside>;
}

function Switches() {
  const { t, lang, choose } = useLanguage();
  const { role, switchTo } = useUser();
  return (
    <div className="switches">
      <label>
        <span>{t("user")}</span>
        <select value={role} onChange={({ target }) => switchTo(target.value as Role)}>
          {ROLES.map((each) => (
            <option key={each} value={each}>
              {t(each)}
            </option>
          ))}
        </select>
      </label>
      <label>
        <span>{t("language")}</span>
        <select value={lang} onChange={({ target }) => choose(target.value as Lang)}>
          {Object.entries(LANGUAGES).map(([tag, { name }]) => (
            <option key={tag} value={tag} lang={tag}>
              {name}
            </option>
          ))}
        </select>
      </label>
      <a className="other-demos" href="/map/">
        {t("otherDemos")} <ArrowUpRight size={14} />
      </a>
    </div>
  );
}

export function Shell() {
  const { t } = useLanguage();
  const hasOwnChat = useMatch("/desk/assistant");
  return (
    <>
      <DeskCommands />
      <header className="sidebar">
        <p className="brand">
          <ReceiptText size={28} />
          <span>{t("desk")}</span>
        </p>
        <nav>
          {PAGES.map(({ to, text, Icon }) => (
            <NavLink key={to} to={to} end={to === "/desk/"}>
              <Icon size={17} />
              {t(text)}
            </NavLink>
          ))}
        </nav>
        <Switches />
      </header>
      <main aria-busy={useNavigation().state === "loading"}>
        <Outlet />
      </main>
      {!hasOwnChat && <Chat />}
    </>
  );
}

export function Missing({ text }: { text: Text }) {
  const { t } = useLanguage();
  return (
    <div className="missing">
      <h1>{t(text)}</h1>
      <Link to="/desk/" reloadDocument={text === "routeFailed"}>
        {t("overview")}
      </Link>
    </div>
  );
}
