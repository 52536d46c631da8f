/** The conversation so far. Pages and sections that have not changed are not drawn again. */

import { type ComponentChildren, Fragment } from "preact";
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Message as ChatMessage, type ChatState, callsOf, type Receipt, type Section } from "../../chat";
import type { Call, MessageAdded, Progress } from "../../protocol";
import { Button, Disclosure, Failure, Notice } from "../controls";
import { HostContext } from "../host";
import { Link, Markdown } from "../markdown";
import { Rare } from "../rare";
import { useT } from "../words";
import { CallRow, StreamingRow, wasCorrected } from "./call";
import { DecisionCard } from "./card";
import { useChat, useChatAction, useChatState } from "./context";
import { useOutlet } from "./outlet";
import { ReceiptRows } from "./receipts";
import { onlyAsked, UndoOffer } from "./undo";

/** Preact passes over a node that it has already drawn. */
function Kept({ inputs, children }: { inputs: unknown[]; children: () => ComponentChildren }) {
  return useMemo(() => <>{children()}</>, inputs);
}

type Said = Pick<ChatMessage, "role" | "name" | "text" | "sources" | "attachments">;

function Message({ message, status = "done" }: { message: Said; status?: "sending" | "streaming" | "done" }) {
  const view = useContext(HostContext).components?.message;
  const { role, name, text, sources, attachments } = message;
  const drawing = useMemo(
    () => view && { view, props: { status, role, name, text, sources } },
    [view, status, text, sources],
  );
  const [slot, drawn] = useOutlet(drawing);
  return (
    <>
      {attachments && <Rare>{({ SentFiles }) => <SentFiles files={attachments} />}</Rare>}
      {slot}
      {!drawn && text && <OwnMessage {...message} />}
    </>
  );
}

function OwnMessage({ role, name, text, sources }: Said) {
  if (role === "staff")
    return (
      <div class="staff" data-role={role} part="message staff-message">
        <p class="caption" dir="auto">
          {name}
        </p>
        <p class="literal" dir="auto">
          {text}
        </p>
      </div>
    );
  if (role !== "assistant")
    return (
      <p
        class={`literal ${role === "user" ? "said" : "aside hint"}`}
        data-role={role}
        part={`message ${role}-message`}
        dir="auto"
      >
        {text}
      </p>
    );
  return (
    <div class="field" data-role={role} part={`message ${role}-message`}>
      <Markdown text={text} sources={sources} />
      {sources?.map(({ number, title, url, excerpt }) => (
        <Disclosure
          key={number}
          class="hint"
          summary={
            <span class="clip">
              [{number}] {title}
            </span>
          }
        >
          {() => (
            <div class="nested hint">
              <p class="literal">{excerpt}</p>
              {url && <Link href={url}>{url}</Link>}
            </div>
          )}
        </Disclosure>
      ))}
    </div>
  );
}

function EntryView({ entry, calls }: { entry: Section["entries"][number]; calls: Call[] }) {
  if (entry.type === "message") return <Message message={entry} />;
  if (entry.type === "reasoning") return <Rare>{({ Reasoning }) => <Reasoning {...entry} />}</Rare>;
  const waiting = entry.calls.filter(({ interrupt }) => interrupt);
  const others = entry.calls.filter((call) => !call.interrupt && !onlyAsked(call));
  return (
    <>
      {others.length > 0 && (
        <div class="calls">
          {others.map((call) => (
            <CallRow key={call.id} call={call} corrected={wasCorrected(call, calls)} />
          ))}
        </div>
      )}
      {waiting.length > 0 && <DecisionCard calls={waiting} />}
    </>
  );
}

function Shots({ answers }: { answers: MessageAdded[] }) {
  const t = useT();
  return (
    <div class="shots">
      {answers.map((answer) => (
        <div key={answer.id}>
          <p class="caption">{t("transcript.answer", { number: answer.shot ?? 1 })}</p>
          <Message message={answer} />
        </div>
      ))}
    </div>
  );
}

function SectionView({ section, last }: { section: Section; last: boolean }) {
  const t = useT();
  const chat = useChat();
  const { run, kind, ended, entries } = section;
  const calls = callsOf(section);
  const messages = entries.filter((entry) => entry.type === "message");
  const further = messages.filter(({ shot }) => shot);
  const first = further.length ? messages.findLast(({ role, shot }) => role === "assistant" && !shot) : undefined;
  const answers = first ? [first, ...further] : [];
  const action = useChatAction();
  const retry = last && kind === "turn" && (
    <Button small icon="retry" disabled={action.busy} onClick={() => action.run(chat.retry)}>
      {t("action.retry")}
    </Button>
  );
  return (
    <>
      {entries.map((entry) => (
        <Fragment key={entry.id}>
          {!answers.includes(entry as MessageAdded) && <EntryView entry={entry} calls={calls} />}
          {ended && run === `turn:${entry.id}` && (
            <Rare optional>{({ MessageEditor }) => <MessageEditor message={entry as MessageAdded} />}</Rare>
          )}
        </Fragment>
      ))}
      {first && <Shots answers={answers} />}
      {ended?.status === "stopped" && <p class="hint">{t("transcript.stopped")}</p>}
      {ended?.status === "failed" && (
        <Notice tone="danger" action={retry}>
          {ended.error ?? t("error.unknown")}
        </Notice>
      )}
      <Failure error={action.error} />
      {ended && kind === "turn" && <Rare optional>{({ ReplyActions }) => <ReplyActions section={section} />}</Rare>}
      {run && ended && calls.some(({ undo }) => undo === "offered") && (
        <UndoOffer calls={calls} undo={(options) => chat.undo(run, options)} />
      )}
      {section.summarized && <Rare optional>{({ SummaryMark }) => <SummaryMark />}</Rare>}
      {run && last && kind === "turn" && ended?.status === "done" && (
        <Rare optional>{({ SaveMacro }) => <SaveMacro run={run} calls={calls} />}</Rare>
      )}
    </>
  );
}

function Unsent({ item: { id, text, attachments, error } }: { item: ChatState["unsent"][number] }) {
  const t = useT();
  const chat = useChat();
  const { status } = useChatState();
  return (
    <>
      <Message message={{ role: "user", text, attachments }} status="sending" />
      {!error && status !== "online" && <p class="hint end">{t("transcript.unsent")}</p>}
      {error && (
        <Notice tone="danger">
          <div class="stack">
            {error}
            <div class="row">
              <Button small onClick={() => chat.resend(id)}>
                {t("action.try_again")}
              </Button>
              <Button small onClick={() => chat.discard(id)}>
                {t("action.discard")}
              </Button>
            </div>
          </div>
        </Notice>
      )}
    </>
  );
}

const megabytes = (bytes: number) => Math.round(bytes / 1e6);

function Waiting({ progress: { text, done, total } }: { progress: Progress }) {
  const t = useT();
  return (
    <div class="field">
      <p class="row hint">
        <span class="grow">{text}</span>
        {!!total && (
          <span aria-hidden="true">
            {t("transcript.megabytes", { done: megabytes(done ?? 0), total: megabytes(total) })}
          </span>
        )}
      </p>
      {total ? <progress aria-label={text} max={total} value={done ?? 0} /> : <Working />}
    </div>
  );
}

const Working = () => (
  <div class="working" role="img" aria-label={useT()("transcript.working")}>
    <span />
    <span />
    <span />
  </div>
);

/** Marked busy, so that a screen reader waits for the finished message and does not start again at each word. */
function Draft({ text }: { text: string }) {
  // Words can come faster than the screen changes, so they are read and laid out once a frame.
  const [shown, show] = useState(text);
  const latest = useRef(text);
  latest.current = text;
  const behind = shown !== text;
  useLayoutEffect(() => {
    if (!behind) return;
    const frame = requestAnimationFrame(() => show(latest.current));
    return () => cancelAnimationFrame(frame);
  }, [behind, shown]);
  return useMemo(
    () => (
      <div aria-busy="true">
        <Message message={{ role: "assistant", text: shown }} status="streaming" />
      </div>
    ),
    [shown],
  );
}

/** A receipt stays after the run that was the last when it came, while that shows. Undefined is before the first. */
function useReceiptsBySection({ receipts, loaded, pages }: ChatState): Map<string | undefined, Receipt[]> {
  const places = useRef(new Map<string, string | undefined>());
  const last = pages.at(-1)?.at(-1)?.run;
  return useMemo(() => {
    const bySection = new Map<string | undefined, Receipt[]>();
    const isShown = (run?: string) => !run || pages.some((page) => page.some((section) => section.run === run));
    const known = places.current;
    places.current = new Map();
    for (const receipt of receipts) {
      const { id } = receipt.call;
      const place = known.has(id) && isShown(known.get(id)) ? known.get(id) : last;
      if (loaded) places.current.set(id, place);
      bySection.set(place, [...(bySection.get(place) ?? []), receipt]);
    }
    return bySection;
  }, [receipts, loaded, receipts.length && last]);
}

const PAGES_DRAWN_AT_ONCE = 5;

/** The first page to draw, and a way to go further back. A long conversation opens with its latest turns only. */
function useFirstPage({ pages, loaded, conversation }: ChatState): [number, (page: number) => void] {
  const latest = Math.max(pages.length - 2, 0);
  const opened = useMemo(() => {
    const unfinished = pages.findIndex((page) => page.some(({ kind, ended }) => kind && !ended));
    return { first: pages.length <= PAGES_DRAWN_AT_ONCE ? 0 : unfinished < 0 ? latest : Math.min(unfinished, latest) };
  }, [loaded, conversation]);
  const [asked, ask] = useState({ opened, page: opened.first });
  const first = asked.opened === opened ? asked.page : opened.first;
  return [loaded ? Math.min(first, latest) : pages.length, (page) => ask({ opened, page })];
}

export function Transcript({ state }: { state: ChatState }) {
  const { pages, members, drafts, streaming, unsent, progress, thinking, suggestions } = state;
  const last = pages.at(-1)?.at(-1);
  const receipts = useReceiptsBySection(state);
  const [first, showFrom] = useFirstPage(state);
  return (
    <>
      <ReceiptRows receipts={receipts.get(undefined)} />
      {state.loaded && first > 0 && (
        <Rare>{({ ShowEarlier }) => <ShowEarlier show={() => showFrom(Math.max(2 * first - pages.length, 0))} />}</Rare>
      )}
      {pages.map(
        (page, index) =>
          index >= first && (
            <Kept key={index} inputs={[page, Math.min(pages.length - index, 3), members, receipts]}>
              {() => (
                <div class={index < pages.length - 2 ? "turns earlier" : "turns"}>
                  {page.map((section, at) => (
                    <Fragment key={section.run ?? at}>
                      <Kept inputs={[section, section === last, members]}>
                        {() => <SectionView section={section} last={section === last} />}
                      </Kept>
                      {section.run && <ReceiptRows receipts={receipts.get(section.run)} />}
                    </Fragment>
                  ))}
                </div>
              )}
            </Kept>
          ),
      )}
      {drafts.map(({ message, text, reasoning }, at) =>
        reasoning ? (
          <Rare key={message}>
            {({ Reasoning }) => text && <Reasoning id={message} text={text} writing={!drafts[at + 1]} />}
          </Rare>
        ) : (
          <Draft key={message} text={text} />
        ),
      )}
      {suggestions.length > 0 && <Rare optional>{({ Suggestions }) => <Suggestions texts={suggestions} />}</Rare>}
      {streaming.length > 0 && (
        <div class="calls">
          {streaming.map((call) => (
            <StreamingRow key={call.id} call={call} />
          ))}
        </div>
      )}
      {unsent.map((item) => (
        <Unsent key={item.id} item={item} />
      ))}
      {progress ? <Waiting progress={progress} /> : thinking && !drafts.length && !streaming.length && <Working />}
    </>
  );
}
