import { join } from "node:path";
import { bundleWithParts, sharedWithSdk } from "../shrinking.mjs";

/** The modules that are fetched on first use, each with what stands for it until then. */
const STAND_INS = {
  "./views": "views-on-demand.ts",
  "./translated": "translation-on-demand.ts",
  "../i18n/follower": "translation-on-demand.ts",
};

const standIns = {
  name: "stand-ins",
  setup({ onResolve }) {
    onResolve(
      { filter: /^\./ },
      ({ path }) => STAND_INS[path] && { path: join(import.meta.dirname, "../src/entries", STAND_INS[path]) },
    );
  },
};

export default ({ bundle }) =>
  bundleWithParts(bundle, {
    name: "headless",
    entry: "src/chat/index.ts",
    folders: ["app", "chat", "core", "entries", "i18n", "protocol"],
    plugins: [sharedWithSdk, standIns],
  });
