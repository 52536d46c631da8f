// What keeps the scripts in /sdk/ within their size budgets. Each stays one file, and fetches its rare parts on demand.
import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { transform } from "esbuild";

const source = join(import.meta.dirname, "src");

/**
 * The private members of the classes in these folders, whose names can be shortened. A name is left alone if anything
 * outside its class could mean it too: if it is read from another object than `this`, or is a key or a public member.
 */
async function privateNames(folders) {
  const lists = await Promise.all(
    folders.map(async (folder) =>
      (await readdir(join(source, folder), { recursive: true })).map((file) => join(source, folder, file)),
    ),
  );
  const files = lists.flat().filter((file) => /\.tsx?$/.test(file));
  const texts = await Promise.all(files.map((file) => readFile(file, "utf8")));
  const code = texts.join("\n").replace(/\/\*.*?\*\/|^ *\/\/ [^\n]*/gms, "");
  const declared = /\bprivate (?:readonly |async |get )*(\w+)/g;
  const names = new Set([...code.matchAll(declared)].map(([, name]) => name));
  const rest = code.replace(declared, "").replace(/\bthis\.\w+/g, "");
  const member = (name) => `^(  (readonly |async |get )*${name}(\\??[(<]| =)| *(async |get )?${name}\\(.*\\) \\{$)`;
  const usedElsewhere = (name) =>
    new RegExp(`(?<!\\.\\.)\\.${name}\\b|\\b${name}\\??:|${member(name)}`, "m").test(rest);
  return new RegExp(`^(${[...names].filter((name) => !usedElsewhere(name)).join("|")})$`);
}

/** Takes what src/entries/served.ts shares from /sdk/tabwire.js, in place of a second copy. */
export const sharedWithSdk = {
  name: "shared-with-sdk",
  async setup({ onResolve, onLoad }) {
    const served = await readFile(new URL("./src/entries/served.ts", import.meta.url), "utf8");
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

/** Leaves out each module that matches and is loaded with `import()`, and lists it in `parts` under its file's name. */
const partsApart = (name, parts, filter) => ({
  name: "parts-apart",
  setup({ onResolve }) {
    onResolve({ filter }, ({ kind, path, resolveDir }) => {
      if (kind !== "dynamic-import") return undefined;
      const part = `${name}-${basename(path)}`;
      parts[part] = join(resolveDir, `${path}.ts`);
      return { path: `./${part}.js`, external: true };
    });
  },
});

/**
 * Builds /sdk/<name>.js, and /sdk/<name>-<part>.js for each module that it loads with `import()`. A part is bundled by
 * itself, so it must share no state with the script. `folders` hold all the code whose property names the script uses.
 */
export async function bundleWithParts(bundle, { name, entry, folders, plugins = [] }) {
  const parts = {};
  await bundle({
    entryPoints: { [name]: entry },
    outdir: "sdk",
    smallest: true,
    // All of the script's code has been searched, so a name that the platform has too is known not to be used as that.
    privateNames: { regex: await privateNames(folders), builtins: true },
    // This helps gzip on a small script. It makes the chat's larger.
    compress: { hoist_funs: true },
    plugins: [partsApart(name, parts, /^\.[\w./-]*\/[\w-]+$/), ...plugins],
    // A field with no first value then needs no declaration.
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
  });
  const ofParts = [partsApart(name, {}, /^\.\/files$/), sharedWithSdk];
  await bundle({ entryPoints: parts, outdir: "sdk", smallest: true, plugins: ofParts });
}

/** A plugin that puts these English labels in the script, and has the rare parts bring the rest. */
const withLabels = (atOnce, later) => ({
  name: "with-labels",
  setup({ onLoad }) {
    onLoad({ filter: /i18n[/\\]en\.ts$/ }, () => ({ contents: `export const LABELS = ${JSON.stringify(atOnce)};` }));
    onLoad({ filter: /rare-parts\.ts$/ }, async ({ path }) => {
      const adding = `import { LABELS } from "../i18n/en"; Object.assign(LABELS, ${JSON.stringify(later)});`;
      return { contents: adding + (await readFile(path, "utf8")), loader: "ts" };
    });
  },
});

/** The English labels whose keys this code names, whole or by the start of a template, and the others. */
async function splitLabels(code) {
  const catalog = await transform(await readFile(join(source, "i18n/en.ts")), { loader: "ts" });
  const { LABELS } = await import(`data:text/javascript,${encodeURIComponent(catalog.code)}`);
  const prefixes = [...code.matchAll(/`([\w.]+\.\w*)\$\{/g)].map(([, prefix]) => prefix);
  const isNamed = ([key]) => code.includes(`"${key}"`) || prefixes.some((prefix) => key.startsWith(prefix));
  const labels = Object.entries(LABELS);
  return [labels.filter(isNamed), labels.filter((label) => !isNamed(label))].map(Object.fromEntries);
}

/**
 * Builds /sdk/<name>.js with one part that shares its modules, as components must share their Preact. esbuild puts
 * what they share in a third file. That is folded back into the script, which hands it to the part on loading it.
 * The modules that match `apart` share nothing, and are each bundled by themselves.
 */
export async function bundleWithSharingPart(bundle, { name, entry, apart }) {
  const parts = {};
  const first = { entryPoints: { [name]: entry }, outdir: "sdk", splitting: true, chunkNames: `${name}-[name]-[hash]` };
  const split = async (labels) => {
    const morePlugins = [partsApart(name, parts, apart), withLabels(...labels)];
    return (await bundle({ ...first, inMemory: true, morePlugins })).outputFiles;
  };
  const atOnce = (await split([{}, {}])).filter(({ path }) => !basename(path).includes("rare-parts"));
  const outputFiles = await split(await splitLabels(atOnce.map(({ text }) => text).join("\n")));
  await bundle({ entryPoints: parts, outdir: "sdk" });
  const texts = new Map(outputFiles.map(({ path, text }) => [`./${basename(path)}`, text]));
  const shared = [...texts.keys()].find((path) => path.includes("-chunk-"));
  const part = [...texts.keys()].find((path) => path !== shared && path !== `./${name}.js`);
  if (texts.size !== 3) throw new Error(`${name}.js may import() only src/ui/rare-parts.ts. Export yours from there.`);

  const load = `import("${part}")`;
  const handOver = `${load}.then((part) => part.default(sharedModules))`;
  const handingOver = (path) => `import * as sharedModules from "${shared}";${texts.get(path).replace(load, handOver)}`;
  const fromMemory = {
    name: "from-memory",
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^\.\// }, ({ path }) =>
        path === shared ? { path, namespace: "built" } : { external: true },
      );
      onLoad({ filter: /./, namespace: "built" }, ({ path }) => ({ contents: handingOver(path) }));
    },
  };
  const contents = handingOver(`./${name}.js`);
  await bundle({
    stdin: { contents },
    entryNames: name,
    outdir: "sdk",
    smallest: true,
    privateNames: { regex: await privateNames(["."]) },
    plugins: [fromMemory],
  });
  await bundle({
    stdin: { contents: texts.get(part) },
    entryNames: basename(part, ".js"),
    outdir: "sdk",
    bundle: false,
    format: "cjs",
    supported: { "dynamic-import": true },
    banner: { js: "export default (shared) => { const module = {}, require = () => shared;" },
    footer: { js: "return module.exports; };" },
  });
}
