/** All that a screen is built from. */

export { ChartView } from "../ui/chart";
export * from "../ui/controls";
export * from "../ui/hooks";
export * from "../ui/icon";
export { Markdown } from "../ui/markdown";
export { SchemaField, SchemaForm } from "../ui/schema-form";
export { Code, Values } from "../ui/values";
export * from "./address";
export { ApiError, api, download, HUB, type Reply } from "./api";
export { BindingDialog } from "./bindings/binding-dialog";
export { Bindings } from "./bindings/bindings";
export { RuleFields } from "./bindings/rules";
export { ToolPicker } from "./bindings/tool-picker";
export * from "./contributions";
export type { Editor } from "./definitions/draft";
export { DefinitionEditor, Identity } from "./definitions/editor";
export { DefinitionList, type DefinitionScreen, definitionScreen } from "./definitions/list";
export { removeUsed, UserLinks, useUsers } from "./definitions/uses";
export * from "./parts/calls";
export * from "./parts/dialog";
export * from "./parts/fields";
export * from "./parts/layout";
export * from "./parts/pager";
export * from "./parts/pickers";
export * from "./parts/rename";
export * from "./parts/text";
export * from "./query";
