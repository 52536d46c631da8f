import { bundleWithParts } from "../shrinking.mjs";

export default ({ bundle }) =>
  bundleWithParts(bundle, { name: "tabwire", entry: "src/entries/served.ts", folders: ["app", "core", "protocol"] });
