import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { bundleWithParts } from "../shrinking.mjs";

/** Takes what src/entries/served.ts shares from /sdk/tabwire.js, which a page with its own chat nearly always has too. */
const sharedWithSdk = {
  name: "shared-with-sdk",
  async setup({ onResolve, onLoad }) {
    const served = await readFile(new URL("../src/entries/served.ts", import.meta.url), "utf8");
    const lists = new Map(
      [...served.matchAll(/\{([^}]*)\} from "\.\.\/core\/(.*?)"/g)].map(([, names, file]) => [file, names]),
    );
    onResolve({ filter: /^\.\/tabwire\.js$/ }, () => ({ external: true }));
    onLoad({ filter: /core[/\\][\w-]+\.ts$/ }, ({ path }) => {
      const names = lists.get(basename(path, ".ts"))?.replace(/(\w+) as (\w+)/g, "$2 as $1");
      return names && { contents: `export {${names}} from "./tabwire.js";` };
    });
  },
};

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
