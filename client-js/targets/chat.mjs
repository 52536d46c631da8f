import { bundleWithSharingPart } from "../shrinking.mjs";

export default ({ bundle }) =>
  bundleWithSharingPart(bundle, { name: "chat", entry: "src/widget/index.ts", apart: /^\.\/(uploads|highlight)$/ });
