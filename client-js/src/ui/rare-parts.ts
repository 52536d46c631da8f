/** The components that no first reply needs. /sdk/chat.js fetches them together, when one is first drawn by `<Rare>`. */

export { Buttons } from "../widget/buttons";
export { Metric } from "../widget/metric";
export { Pairing } from "../widget/pairing";
export { ChartView } from "./chart";
export { DraftFiles, FileArgument, SentFiles } from "./chat/attachments";
export { Changes } from "./chat/card-changes";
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
export { Suggestions } from "./chat/suggestions";
export { UndoQuestion } from "./chat/undo-question";
export { CodeBlock } from "./code-block";
export { SchemaForm } from "./schema-form";
