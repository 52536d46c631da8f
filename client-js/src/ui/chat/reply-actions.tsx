/** The quiet bar of icon buttons under a turn that has ended. */

import type { Section } from "../../chat";
import type { MessageAdded } from "../../protocol";
import { Failure, IconButton } from "../controls";
import { CopyButton } from "../copy";
import { useHidden } from "../host";
import { styledWith } from "../styles";
import { useT } from "../words";
import { useChat, useChatAction } from "./context";
import { RatingButtons } from "./rating";
import { useReplaceable } from "./replaceable";
import { useReplacing } from "./replacing";
import css from "./reply-actions.css" with { type: "text" };
import { Versions } from "./versions";

/** A `ref` that brings this file's styles along, since it is loaded on demand. */
export const styled = styledWith(css);

/** One button of the bar. `label` is its accessible name and its tooltip. */
export const ActionButton: typeof IconButton = (props) => <IconButton small part="reply-action" {...props} />;

/** The turn's last words. A turn that failed, or only made calls, may have none. */
const replyOf = ({ entries }: Section) =>
  entries.findLast(
    (entry): entry is MessageAdded => entry.type === "message" && entry.role === "assistant" && !entry.shot,
  );

export function ReplyActions({ section }: { section: Section }) {
  const t = useT();
  const reply = replyOf(section);
  const chat = useChat();
  const { run = "", versions } = section;
  const regenerating = useReplacing((options) => chat.regenerate(run, options));
  const flipping = useChatAction();
  const replaceable = useReplaceable(run);
  const mayRegenerate = !useHidden("regenerate") && replaceable;
  return (
    <>
      {/* biome-ignore lint/a11y/useSemanticElements: a fieldset is for the inputs of a form */}
      <div class="row reply-actions" part="reply-actions" role="group" aria-label={t("reply.actions")} ref={styled}>
        {versions && <Versions run={run} versions={versions} action={flipping} />}
        {/* Buttons that are about the reply's text, such as Copy and the ratings. */}
        {reply && <CopyButton part="reply-action" text={reply.text} />}
        {section.run && <RatingButtons run={section.run} rated={section.rated} />}
        {mayRegenerate && (
          <ActionButton
            icon="retry"
            label={t("replace.regenerate")}
            aria-disabled={regenerating.busy}
            onClick={({ currentTarget }) => regenerating.start(currentTarget)}
          />
        )}
      </div>
      {regenerating.notice}
      <Failure error={flipping.error} />
    </>
  );
}
