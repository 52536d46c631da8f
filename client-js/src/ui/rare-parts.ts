/** The components that no first reply needs. /sdk/chat.js fetches them together, when one is first drawn by `<Rare>`. */

export { Buttons } from "../widget/buttons";
export { Metric } from "../widget/metric";
export { Pairing } from "../widget/pairing";
export { ChartView } from "./chart";
export { Allowed } from "./chat/allowed";
export { Unpaired } from "./chat/app-list";
export { DraftFiles, FileArgument, SentFiles } from "./chat/attachments";
export { Changes } from "./chat/card-changes";
export { PairingPart } from "./chat/card-pairing";
export { AskPart, QuestionPart } from "./chat/card-questions";
export { Conversations } from "./chat/conversations";
export { ShowEarlier, SummaryMark } from "./chat/earlier-turns";
export { GroupControl, LinkSites } from "./chat/group";
export { Memories } from "./chat/memories";
export { MessageEditor } from "./chat/message-editor";
export { OfferForm } from "./chat/offer-form";
export { OptionsForm, summaryOf } from "./chat/options";
export { Reasoning } from "./chat/reasoning";
export { ReplyActions } from "./chat/reply-actions";
export { SaveMacro } from "./chat/save-macro";
export { Suggestions } from "./chat/suggestions";
export { UndoQuestion } from "./chat/undo-question";
export { CJK_EMPHASIS } from "./cjk-emphasis";
export { CodeBlock } from "./code-block";
export { SchemaForm } from "./schema-form";
