/** Someone's conversation, on the web or on a channel, and what staff can do in it. */

import { Paperclip } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { StandaloneCards, useInbox } from "../../../ui/started-chat";
import type { Call, ChatLine, ReplyButton, ThreadLine } from "../../api-types";
import {
  ApiError,
  api,
  attempt,
  Badge,
  Button,
  download,
  Icon,
  Loading,
  Notice,
  Outcome,
  SCROLLS,
  Time,
  useQuery,
  useStudio,
} from "../../kit";
import { StaffAction } from "./staff-actions";
import { Takeover } from "./takeover";

const POLL_MS = 700;
const WRITERS = { user: "sender", assistant: "bot", staff: "staff", system: "hub" } as const;
const SPOKEN = { sender: "Person: ", bot: "Bot: ", staff: "Staff: ", hub: "" };

async function load(conversation: string) {
  try {
    const chat = await api("GET /conversations/{conversation}/takeover", { conversation });
    const [state, sent] = await Promise.all([
      api("GET /conversations/{conversation}/state", { conversation }),
      chat.channel
        ? api("GET /channels/{name}/conversations/{conversation}", { name: chat.channel, conversation })
        : undefined,
    ]);
    return { chat, sent, ...state };
  } catch (error) {
    if (error instanceof ApiError && error.code === "not_found") return null;
    throw error;
  }
}

interface LineProps {
  line: Omit<ThreadLine, "inbound">;
  name?: string | null;
  onPress?: (button: ReplyButton) => void;
}

function Line({ line, name, onPress }: LineProps) {
  const held = line.status === "held";
  return (
    <div class={`thread-line thread-${line.by}`}>
      {name && <span class="caption">{name}</span>}
      <p dir="auto">
        <span class="unseen">{SPOKEN[line.by]}</span>
        {line.text}
      </p>
      {!!line.buttons?.length && (
        <div class="row thread-wrap">
          {line.buttons.map((button) => (
            <Button key={button.id} small disabled={!onPress} onClick={() => onPress?.(button)}>
              {button.title}
            </Button>
          ))}
        </div>
      )}
      {!onPress && line.status && (
        <span class={line.error || held ? "hint thread-failed" : "hint"}>
          {held ? "Not sent: held until they write again" : [line.status, line.error].filter(Boolean).join(": ")}
        </span>
      )}
    </div>
  );
}

function WebLine({ line, conversation }: { line: ChatLine; conversation?: string }) {
  const { role, name, text, status, attachments } = line;
  const save = (id: string, file: string) =>
    conversation &&
    attempt(() => download("GET /conversations/{conversation}/takeover/attachments/{id}", { conversation, id }, file));
  if (role !== "call")
    return (
      <>
        {text && <Line line={{ by: WRITERS[role], text }} name={name} />}
        {attachments?.map(({ id, name }) => (
          <div key={id} class="thread-line thread-sender">
            <Button small icon={Paperclip} onClick={() => save(id, name)}>
              {name}
            </Button>
          </div>
        ))}
      </>
    );
  return (
    <p class="row hint">
      {text} <Outcome status={status as Call["status"]} />
    </p>
  );
}

export function WebLines({ lines, conversation }: { lines: ChatLine[]; conversation?: string }) {
  return (
    <>
      {lines.map((line) => (
        <WebLine key={line.id} line={line} conversation={conversation} />
      ))}
    </>
  );
}

function ClosedWindow({ expiresAt }: { expiresAt: number }) {
  return (
    <div class="thread-foot">
      <Notice tone="warning">
        WhatsApp's 24-hour window has closed. Replies are held, and sent when this person writes again. They are lost if
        the conversation expires first, <Time at={expiresAt} />.
      </Notice>
    </div>
  );
}

interface Props {
  conversation: string;
  /** Given for a channel's trial, in which whoever looks is the sender too. */
  onPress?: (button: ReplyButton) => void;
}

export function Thread({ conversation, onPress }: Props) {
  const { connection } = useStudio();
  const query = useQuery(() => load(conversation), [conversation], POLL_MS);
  // While the hub is away, what was last seen stays, with whatever is being typed under it.
  const last = useRef(query.value);
  if (!query.error) last.current = query.value;
  const value = last.current;
  const { chat, sent } = value ?? {};
  const cards = useInbox(connection).inbox.filter((card) => card.conversation === conversation);
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(
    () => scroller.current?.scrollTo(0, scroller.current.scrollHeight),
    [chat?.lines.at(-1)?.id, sent?.lines.length, chat?.busy, chat?.status, cards.length],
  );
  const actions = value?.actions.filter(({ model_may_call, roles }) => !model_may_call || roles.length) ?? [];
  const closes = sent?.window_closed ? undefined : sent?.window_closes_at;
  return (
    <>
      {(value?.state || closes || actions.length > 0) && (
        <div class="row thread-wrap thread-bar">
          {value?.state && <Badge>State: {value.state}</Badge>}
          {closes && (
            <Badge icon="clock">
              <span>
                WhatsApp's window closes <Time at={closes} />
              </span>
            </Badge>
          )}
          <span class="grow" />
          {actions.length > 0 && <span class="hint">As staff</span>}
          {actions.map((action) => (
            <StaffAction key={action.alias} conversation={conversation} action={action} />
          ))}
        </div>
      )}
      <div class="thread-lines" role="log" aria-label="Messages" ref={scroller} {...SCROLLS}>
        {value === undefined && !query.error && <Loading />}
        {value === null && <p class="hint">There is nothing here yet, or it has expired.</p>}
        {sent?.lines.map((line, at) => (
          <Line key={at} line={line} onPress={onPress} />
        ))}
        {chat && !sent && <WebLines lines={chat.lines} conversation={conversation} />}
        {sent?.failure && <Notice tone="danger">{sent.failure}</Notice>}
        {chat?.busy && (
          <p class="row hint">
            <Icon name="spinner" /> Answering…
          </p>
        )}
        {sent?.with_staff && <Notice>Waiting for staff.</Notice>}
        <StandaloneCards connection={connection} cards={cards} />
        {query.error && <Notice tone="danger">{query.error}</Notice>}
      </div>
      {chat && sent?.window_closed && <ClosedWindow expiresAt={chat.expires_at} />}
      {chat && <Takeover chat={chat} onChange={query.reload} />}
    </>
  );
}
