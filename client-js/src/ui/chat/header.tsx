/** The top of the chat: the bot, who is connected, and the way to the other views. */

import type { ChatState } from "../../chat";
import { IconButton } from "../controls";
import { useLoaded } from "../hooks";
import { useHidden } from "../host";
import { Icon } from "../icon";
import { useT } from "../words";
import { nameIn } from "./apps";
import { useChat } from "./context";

export type Sheet = "apps" | "conversations";

export const avatarOf = (avatar: string | undefined) =>
  avatar?.startsWith("data:image/") ? <img class="avatar-image" src={avatar} alt="" /> : avatar;

export function Avatar({ of }: { of: string | undefined }) {
  return (
    <span class="avatar" part="avatar" aria-hidden="true">
      {avatarOf(of) ?? <Icon name="chat" />}
    </span>
  );
}

interface HeaderProps {
  state: ChatState;
  sheet: Sheet | undefined;
  onSheet: (sheet: Sheet | undefined) => void;
  onNew: () => void;
  onClose?: () => void;
  botMenu?: boolean;
}

export function Header({
  state: { bot, botName, members, status, apps, takeover },
  sheet,
  onSheet,
  onNew,
  onClose,
  botMenu,
}: HeaderProps) {
  const t = useT();
  const chat = useChat();
  const appsHidden = useHidden("apps");
  const online = status === "online";
  const bots = useLoaded(() => (botMenu && online ? chat.listBots() : undefined), [chat, online, botMenu]).value;
  const title = bot?.title ?? t("chat.title");
  const group = members.map((member) => {
    const app = nameIn(members, member);
    return apps?.some(({ id }) => id === member.id) === false ? t("header.closed_app", { app }) : app;
  });
  const staff =
    takeover && t(takeover.staff ? "header.with_staff" : "header.asked_staff", { name: takeover.staff ?? "" });
  const link = online && group.length ? t("header.connected_to", { apps: t.list(group) }) : t(`header.${status}`);
  const words = (online && staff) || link;
  const toggle = (name: Sheet) => ({
    "aria-expanded": sheet === name,
    onClick: () => onSheet(sheet === name ? undefined : name),
  });
  return (
    <div class="header row" part="header">
      <Avatar of={bot?.avatar} />
      <div class="grow">
        {bots && bots.length > 1 ? (
          <select
            class="bot-menu clip"
            aria-label={t("header.bot")}
            value={botName}
            onChange={(event) => chat.chooseBot(event.currentTarget.value)}
          >
            {!bots.some(({ name }) => name === botName) && <option value={botName}>{title}</option>}
            {bots.map(({ name, title }) => (
              <option key={name} value={name}>
                {title}
              </option>
            ))}
          </select>
        ) : (
          <h2 class="card-title clip">{title}</h2>
        )}
        <p class="row hint presence" role="status" title={words}>
          <span class={`dot tone-${online ? "success" : status === "refused" ? "danger" : "warning"}`} />
          <span class="clip">{words}</span>
        </p>
      </div>
      <div class="tools">
        {!appsHidden && <IconButton icon="apps" label={t("header.apps")} {...toggle("apps")} />}
        <IconButton icon="clock" label={t("history.title")} {...toggle("conversations")} />
        <IconButton icon="plus" label={t("chat.new")} onClick={onNew} />
        {onClose && <IconButton icon="close" label={t("chat.close")} onClick={onClose} />}
      </div>
    </div>
  );
}
