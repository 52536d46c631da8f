/** What has changed since a call, and what the person can do about its undo. */

import type { ComponentChildren } from "preact";
import type { UndoConflict, UndoOptions } from "../../chat";
import { ValueChange } from "../changes";
import { Button, Notice } from "../controls";
import { reveal } from "../invisible";
import { useT } from "../words";
import { titlesOf } from "./undo";

interface Props {
  conflict: UndoConflict;
  /** The later calls that the person had already agreed to undo. */
  agreed: string[];
  button: (label: string, options: UndoOptions) => ComponentChildren;
  onKeep: () => void;
  /** Any further button. */
  extra?: ComponentChildren;
}

export function UndoQuestion({ conflict, agreed, button, onKeep, extra }: Props) {
  const t = useT();
  const { id: overwrite, later, others, changes, notes } = conflict;
  const ids = later.map(({ id }) => id);
  const more = ids.some((id) => !agreed.includes(id));
  return (
    <>
      <Notice tone="warning">
        <div class="field" role="alert">
          <p class="strong">{t("undo.conflict")}</p>
          {notes.map((note) => (
            <p key={note}>{reveal(note)}</p>
          ))}
          {changes.map((change) => (
            <ValueChange key={change.key} change={change} />
          ))}
          {later.length > 0 && <p>{t("undo.later", { titles: titlesOf(t, later) })}</p>}
          {others > 0 && <p>{t("undo.others")}</p>}
        </div>
      </Notice>
      <div class="row wrap">
        {more && button(t("undo.later_too"), { later: ids })}
        {overwrite &&
          button(t(more && !agreed.length ? "undo.only_this" : "undo.anyway"), { later: agreed, overwrite })}
        <Button small onClick={onKeep}>
          {t("undo.keep")}
        </Button>
        {extra}
      </div>
    </>
  );
}
