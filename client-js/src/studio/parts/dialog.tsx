/** What appears over a screen: dialogs, confirmations and toasts. */

import { type ComponentChildren, createPortal } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../core/errors";
import { Listeners } from "../../core/listeners";
import { Button, Failure, IconButton, Notice, SCROLLS, type Tone } from "../../ui/controls";
import { useAction } from "../../ui/hooks";

interface DialogProps {
  title: string;
  onClose: () => void;
  /** The dialog closes when this succeeds, and shows the error when it fails. */
  onSubmit?: () => unknown;
  submit?: string;
  danger?: boolean;
  disabled?: boolean;
  wide?: boolean;
  children: ComponentChildren;
}

export function Dialog({ title, onClose, onSubmit, submit = "Save", danger, disabled, wide, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  const { run, busy, error } = useAction();
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current as HTMLDialogElement, document.activeElement as HTMLElement | null];
    element.showModal();
    element.querySelector<HTMLElement>(".modal-body :is(input, select, textarea):enabled")?.focus();
    return () => queueMicrotask(() => opener?.focus());
  }, []);
  function send(event: Event) {
    event.preventDefault();
    if (busy || disabled || !onSubmit) return;
    void run(async () => {
      try {
        await onSubmit();
        onClose();
      } catch (error) {
        if (!(error instanceof Cancelled)) throw error;
      }
    });
  }
  const forgetError = () => error && run(async () => {});
  // It stands outside its opener, which may itself be a form.
  return createPortal(
    <dialog ref={dialog} class={wide ? "modal modal-wide" : "modal"} aria-labelledby={id} onClose={onClose}>
      <form onSubmit={send} onInput={forgetError}>
        <div class="modal-head row">
          <h2 id={id} class="grow">
            {title}
          </h2>
          <IconButton icon="close" label="Close" onClick={onClose} />
        </div>
        <div class="modal-body" {...SCROLLS}>
          {children}
        </div>
        {onSubmit && (
          <div class="modal-foot">
            <Failure error={error} />
            <Button onClick={onClose}>Cancel</Button>
            <Button
              type="submit"
              look={danger ? "danger" : "primary"}
              icon={busy ? "spinner" : undefined}
              disabled={disabled}
            >
              {submit}
            </Button>
          </div>
        )}
      </form>
    </dialog>,
    document.body,
  );
}

interface Question {
  title: string;
  text: ComponentChildren;
  /** Whether going ahead destroys nothing. */
  harmless?: boolean;
  /** The words on the button that goes ahead. */
  action: string;
}
type Asked = Question & { answer: (yes: boolean) => void };
type Toast = { text: string; tone: Tone };

const questions = new Listeners<Asked>();
const toasts = new Listeners<Toast>();

export const confirm = (question: Question) =>
  new Promise<boolean>((answer) => questions.tell({ ...question, answer }));

export const toast = (text: string, tone: Tone = "success") => toasts.tell({ text, tone });

/** The author was asked, and said no. It has no message, since there is nothing to tell them. */
export class Cancelled extends Error {}

/** Does what a click asks for, and tells how it went. */
export async function attempt(work: () => Promise<unknown>, done?: string): Promise<boolean> {
  try {
    await work();
    if (done) toast(done);
    return true;
  } catch (error) {
    if (!(error instanceof Cancelled)) toast(messageOf(error), "danger");
    return false;
  }
}

export function Overlays() {
  const [asked, setAsked] = useState<Asked>();
  const [shown, setShown] = useState<Toast>();
  useLayoutEffect(() => questions.add(setAsked), []);
  useLayoutEffect(() => toasts.add(setShown), []);
  const place = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    // Showing it anew puts it above any dialog that has opened since.
    place.current?.togglePopover(false);
    place.current?.togglePopover(true);
    const timer = setTimeout(() => setShown(undefined), shown?.tone === "danger" ? 12_000 : 3000);
    return () => clearTimeout(timer);
  }, [shown]);
  function close() {
    asked?.answer(false);
    setAsked((now) => (now === asked ? undefined : now)); // The answer may have led to the next question already.
  }
  return (
    <>
      {asked && (
        <Dialog
          danger={!asked.harmless}
          title={asked.title}
          submit={asked.action}
          onSubmit={() => asked.answer(true)}
          onClose={close}
        >
          {typeof asked.text === "string" ? <p>{asked.text}</p> : asked.text}
        </Dialog>
      )}
      <div ref={place} class="toast" role="status" popover="manual">
        {shown && (
          <Notice tone={shown.tone} icon={shown.tone === "success" ? "done" : undefined}>
            {shown.text}
          </Notice>
        )}
      </div>
    </>
  );
}

/** Asks before something is destroyed, then does it. */
export async function remove(what: string, text: string, work: () => Promise<unknown>, action = "Delete") {
  if (await confirm({ title: `${action} ${what}?`, text, action })) await attempt(work);
}
