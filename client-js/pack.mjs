// Builds dist/, which is what the npm package holds. `npm pack` runs this first.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { bundlerInto } from "./bundler.mjs";

const here = import.meta.dirname;
const dist = join(here, "dist");
await rm(dist, { recursive: true, force: true });

const { bundle, copy } = bundlerInto(dist);
await bundle({
  entryPoints: {
    index: "src/app/index.ts",
    headless: "src/chat/index.ts",
    testing: "src/testing/index.ts",
    react: "src/react/index.ts",
    chat: "src/entries/chat.ts",
    elements: "src/entries/elements.ts",
  },
  outdir: ".",
  splitting: true,
  minify: false,
  packages: "external",
});
await copy("../LICENSE", "LICENSE");
// esbuild drops directives, and frameworks with server components need this one.
await writeFile(join(dist, "react.js"), `"use client";\n${await readFile(join(dist, "react.js"))}`);

const tsc = join(here, "node_modules/typescript/bin/tsc");
// `make lint` checks the types. This only writes them.
execFileSync(process.execPath, [tsc, "-p", join(here, "tsconfig.pack.json"), "--noCheck"], { stdio: "inherit" });

// Our imports name no extension, which only a bundler's rules allow. Node's rules must find the types too.
for (const name of await readdir(dist, { recursive: true })) {
  if (!name.endsWith(".d.ts")) continue;
  const file = join(dist, name);
  const whole = (path) => (existsSync(join(dirname(file), `${path}.d.ts`)) ? `${path}.js` : `${path}/index.js`);
  await writeFile(file, (await readFile(file, "utf8")).replace(/(?<=(?:from |import[ (])")\.[^"]*/g, whole));
}
