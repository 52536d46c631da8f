/** Editing a message or regenerating a reply: first the offer to undo what the replaced turns have changed. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ReplaceOptions, StandingChanges } from "../../chat";
import { Button, Failure, Notice } from "../controls";
import { useT } from "../words";
import { textBoxOf, useChatAction } from "./context";
import { titlesOf } from "./undo";
import { UndoQuestion } from "./undo-question";

type Replace = (options?: ReplaceOptions) => Promise<StandingChanges | undefined>;

export interface Replacing {
  busy: boolean;
  /** `control` is what the person pressed. */
  start(control: HTMLElement): void;
  /** The question or the failure, if there is one. */
  notice: ComponentChildren;
}

export function useReplacing(replace: Replace): Replacing {
  const action = useChatAction();
  const [asked, setAsked] = useState<{ standing: StandingChanges; agreed: string[] }>();
  const pressed = useRef<HTMLElement>(null);
  const attempt = (options?: ReplaceOptions) =>
    action.run(async () => {
      // The whole turn is about to go, and would take the keyboard's place with it.
      const box = pressed.current?.closest(".chat")?.querySelector(":focus-visible") && textBoxOf(pressed.current);
      const standing = await replace(options);
      setAsked(standing && { standing, agreed: options?.later ?? [] });
      if (!standing) box?.focus();
    });
  const cancel = () => {
    setAsked(undefined);
    pressed.current?.focus();
  };
  return {
    busy: action.busy,
    start(control) {
      pressed.current = control;
      if (!action.busy) void attempt();
    },
    notice: (
      <>
        {asked && <Question {...asked} busy={action.busy} onAnswer={attempt} onCancel={cancel} />}
        <Failure error={action.error} />
      </>
    ),
  };
}

interface QuestionProps {
  standing: StandingChanges;
  /** The later calls that the person had already agreed to undo. */
  agreed: string[];
  busy: boolean;
  onAnswer(options: ReplaceOptions): void;
  onCancel(): void;
}

function Question({ standing, agreed, busy, onAnswer, onCancel }: QuestionProps) {
  const t = useT();
  const { undoable, lasting, conflict } = standing;
  const root = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => root.current?.focus(), [standing]);
  const undoButton = (label: string, options?: ReplaceOptions) => (
    <Button small icon="undo" disabled={busy} onClick={() => onAnswer({ ...options, changes: "undo" })}>
      {label}
    </Button>
  );
  const keep = () => onAnswer({ changes: "keep" });
  const cancel = (
    <Button small look="quiet" onClick={onCancel}>
      {t("action.cancel")}
    </Button>
  );
  return (
    <div class="stack undo" part="undo-first" ref={root} tabIndex={-1}>
      {conflict ? (
        <UndoQuestion conflict={conflict} agreed={agreed} button={undoButton} onKeep={keep} extra={cancel} />
      ) : (
        <>
          <Notice icon="undo">
            <div class="field" role="alert">
              <p class="strong">{t("replace.question")}</p>
              <p>{t("replace.undoable", { titles: titlesOf(t, undoable) })}</p>
              {lasting.length > 0 && <p>{t("replace.lasting", { titles: titlesOf(t, lasting) })}</p>}
            </div>
          </Notice>
          <div class="row wrap">
            {undoButton(t("replace.undo"))}
            <Button small disabled={busy} onClick={keep}>
              {t("replace.keep")}
            </Button>
            {cancel}
          </div>
        </>
      )}
    </div>
  );
}
