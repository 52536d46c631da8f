/** The same conversation as in the side panel, drawn wholly from `useChat()`. */
import { ArrowUp, Check, CircleAlert, LoaderCircle, Sparkles, Square, X } from "lucide-react";
import { type FormEvent, useEffect, useRef, useState } from "react";
import Markdown, { type Components } from "react-markdown";
import { Link } from "react-router";
import { type Call, CallView, type ChatState, type Message, toJson, useChat, type WaitingCall } from "tabwire/react";
import { useLanguage } from "../language";
import { BOT, PageHeading, usePrompts } from "../parts";

const useDeskChat = () => useChat({ bot: BOT });

/** A reply is the model's text, so only the desk's own routes become links, and no image is fetched. */
const MARKDOWN: Components = {
  a: ({ href, children }) => (href?.startsWith("/desk/") ? <Link to={href}>{children}</Link> : children),
  img: ({ alt }) => alt,
};

/** A button whose action needs the hub. It says why if that fails. */
function Action({ label, primary, run }: { label: string; primary?: boolean; run(): Promise<void> }) {
  const { translate } = useDeskChat();
  const [error, setError] = useState<string>();
  const act = () => run().catch((failure) => setError(translate(failure)));
  return (
    <>
      <button type="button" className={primary ? "button primary" : "button"} onClick={act}>
        {label}
      </button>
      {error && <p role="alert">{error}</p>}
    </>
  );
}

function Step({ call }: { call: Call }) {
  const { chat } = useDeskChat();
  const { t } = useLanguage();
  if (call.status === "waiting") return null;
  const busy = call.status === "queued" || call.status === "running";
  const Icon = busy ? LoaderCircle : call.status === "ok" ? Check : call.status === "rejected" ? X : CircleAlert;
  const outcome = call.undo === "done" ? t("undone") : call.status === "rejected" ? t("rejected") : call.message;
  return (
    <>
      <p className="step">
        <Icon size={15} className={busy ? "spins" : call.status} />
        {[call.title, outcome].filter(Boolean).join(" · ")}
      </p>
      <CallView chat={chat} call={call} />
    </>
  );
}

/** `undo` resolves with a conflict if it would overwrite a later change. */
function Undo({ undo }: { undo(): Promise<unknown> }) {
  const { t } = useLanguage();
  async function takeBack() {
    if (await undo()) throw new Error(t("changedSince"));
  }
  return <Action label={t("undo")} run={takeBack} />;
}

/** A call that a script or an MCP client made in this page. */
function Received({ receipt: { call, own, requested_by } }: { receipt: ChatState["receipts"][number] }) {
  const { canUndo, undoReceipt } = useDeskChat();
  const { t } = useLanguage();
  return (
    <li className="assistant">
      <Step call={call} />
      {!own && <p className="step">{`${t("requestedBy")}: ${requested_by}`}</p>}
      {canUndo([call]) && <Undo undo={() => undoReceipt(call.id)} />}
    </li>
  );
}

function Said({ message, last }: { message: Message; last: boolean }) {
  const { canUndo, undo, resend, retry } = useDeskChat();
  const { t } = useLanguage();
  const { id, role, text, calls, run, error, status } = message;
  const again = status === "failed" ? async () => resend(id) : last && retry;
  return (
    <li className={role}>
      {text && <div dir="auto">{role === "user" ? text : <Markdown components={MARKDOWN}>{text}</Markdown>}</div>}
      {calls.map((call) => (
        <Step key={call.id} call={call} />
      ))}
      {run && canUndo(calls) && <Undo undo={() => undo(run)} />}
      {error && <p role="alert">{error}</p>}
      {error && again && <Action label={t("tryAgain")} run={again} />}
    </li>
  );
}

function Waiting({ call }: { call: WaitingCall }) {
  const { chat, approve, reject } = useDeskChat();
  const { t } = useLanguage();
  const approval = call.interrupt.kind === "approval";
  return (
    <li className="panel waiting">
      <h2>{call.title}</h2>
      {call.requestedBy && <p>{`${t("requestedBy")}: ${call.requestedBy}`}</p>}
      <CallView chat={chat} call={call} />
      {approval && (
        <details>
          <summary>{t("exactValues")}</summary>
          <pre dir="ltr">{toJson({ ...call.arguments, ...call.applied }, 2)}</pre>
        </details>
      )}
      <div className="actions">
        {approval && <Action primary label={t("approve")} run={() => approve(call.id)} />}
        <Action label={t("reject")} run={() => reject(call.id)} />
      </div>
    </li>
  );
}

function Composer() {
  const { send, stop, running, waiting } = useDeskChat();
  const { t } = useLanguage();
  const [text, setText] = useState("");
  function submit(event: FormEvent) {
    event.preventDefault();
    if (text.trim()) send(text);
    setText("");
  }
  return (
    <form className="composer" onSubmit={submit}>
      <input
        dir="auto"
        aria-label={t("message")}
        placeholder={t("askAbout")}
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      {running && !waiting.length && !text ? (
        // If the hub is away, the page already says so.
        <button type="button" className="button" aria-label={t("stop")} onClick={() => stop().catch(() => {})}>
          <Square size={14} />
        </button>
      ) : (
        <button type="submit" className="button primary" aria-label={t("send")} disabled={!text.trim()}>
          <ArrowUp size={16} />
        </button>
      )}
    </form>
  );
}

function Welcome() {
  const { send } = useDeskChat();
  return (
    <div className="welcome">
      <Sparkles size={44} />
      <h2>{useLanguage().t("welcome")}</h2>
      {usePrompts().map((prompt) => (
        <button key={prompt} type="button" className="button" onClick={() => send(prompt)}>
          {prompt}
        </button>
      ))}
    </div>
  );
}

export function Component() {
  const { messages, receipts, waiting, thinking, progress, loaded, problem, error, newConversation } = useDeskChat();
  const { t } = useLanguage();
  const scroller = useRef<HTMLDivElement>(null);
  // biome-ignore lint/correctness/useExhaustiveDependencies: each new message or card scrolls to the end.
  useEffect(() => void scroller.current?.scrollTo(0, 0), [messages.length, receipts.length, waiting.length]);
  return (
    <div className="page fills conversation">
      <PageHeading title={t("assistant")} about={t("aboutAssistant")}>
        {messages.length > 0 && (
          <button type="button" className="button" onClick={newConversation}>
            {t("newChat")}
          </button>
        )}
      </PageHeading>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <div className="transcript" role="log" aria-label={t("assistant")} tabIndex={0} ref={scroller}>
        {loaded && !messages.length && !receipts.length && !waiting.length ? (
          <Welcome />
        ) : (
          <ol>
            {messages.map((message) => (
              <Said key={message.id} message={message} last={message === messages.at(-1)} />
            ))}
            {receipts.map((receipt) => (
              <Received key={receipt.call.id} receipt={receipt} />
            ))}
            {waiting.map((call) => (
              <Waiting key={call.id} call={call} />
            ))}
            {thinking && (
              <li className="step">
                <LoaderCircle size={15} className="spins" /> {progress?.text ?? t("thinking")}
              </li>
            )}
          </ol>
        )}
      </div>
      {(problem ?? error) && <p role="alert">{problem ?? error}</p>}
      <Composer />
    </div>
  );
}
