// /sdk/tabwire.js, and one file beside it for each part that it loads with `import()`.
import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";

const source = join(import.meta.dirname, "../src");

/**
 * The private members of the SDK's classes, whose names can be shortened. A name is left alone if anything outside its
 * class could mean it too: if it is ever read from another object than `this`, or is a key or a public member anywhere.
 */
async function privateNames() {
  const folders = await Promise.all(
    ["app", "core", "protocol"].map(async (folder) =>
      (await readdir(join(source, folder))).map((file) => join(source, folder, file)),
    ),
  );
  const texts = await Promise.all(folders.flat().map((file) => readFile(file, "utf8")));
  const code = texts.join("\n").replace(/\/\*.*?\*\/|^ *\/\/ [^\n]*/gms, "");
  const declared = /\bprivate (?:readonly |async |get )*(\w+)/g;
  const names = new Set([...code.matchAll(declared)].map(([, name]) => name));
  const rest = code.replace(declared, "").replace(/\bthis\.\w+/g, "");
  const usedElsewhere = (name) =>
    new RegExp(`(?<!\\.\\.)\\.${name}\\b|\\b${name}\\??:|^ *(readonly |async |get )*${name}(\\??[(<]| =)`, "m").test(
      rest,
    );
  return new RegExp(`^(${[...names].filter((name) => !usedElsewhere(name)).join("|")})$`);
}

export default async ({ bundle }) => {
  const parts = {};
  // Each part is bundled by itself. Splitting would move what they share out of tabwire.js, into a second request.
  const partsApart = {
    name: "parts-apart",
    setup({ onResolve }) {
      onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) => {
        if (kind !== "dynamic-import") return undefined;
        const name = `tabwire-${basename(path)}`;
        parts[name] = join(resolveDir, `${path}.ts`);
        return { path: `./${name}.js`, external: true };
      });
    },
  };
  await bundle({
    entryPoints: { tabwire: "src/entries/served.ts" },
    outdir: "sdk",
    smallest: true,
    privateNames: await privateNames(),
    plugins: [partsApart],
    // A field with no first value then needs no declaration.
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
  });
  await bundle({ entryPoints: parts, outdir: "sdk" });
};
