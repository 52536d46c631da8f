// esbuild with this project's defaults. Files are replaced whole, so that a running hub never serves half of one.
import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { basename, dirname, posix, resolve } from "node:path";
import { build, transform } from "esbuild";
import { minify } from "terser";

/** Our components live in shadow roots, so they import their CSS as a string. */
const cssAsText = {
  name: "css-as-text",
  setup({ onLoad }) {
    onLoad({ filter: /\.css$/ }, async ({ path }) => {
      const { code } = await transform(await readFile(path), { loader: "css", minify: true, sourcefile: path });
      return { contents: code, loader: "text" };
    });
  },
};

/**
 * We use only marked's lexer. Its module ends by making a default instance, which keeps esbuild from dropping the HTML
 * renderer, so that end is cut off. A release that is laid out in another way is bundled whole.
 */
const markedLexerOnly = {
  name: "marked-lexer-only",
  setup({ onLoad }) {
    onLoad({ filter: /marked\.esm\.js$/ }, async ({ path }) => {
      const source = await readFile(path, "utf8");
      const localName = (name) => new RegExp(`(\\w+) as ${name}\\b`).exec(source)?.[1];
      const end = source.search(new RegExp(`var \\w+=new ${localName("Marked")};`));
      return end < 0 ? undefined : { contents: `${source.slice(0, end)}export{${localName("Lexer")} as Lexer};` };
    });
  },
};

/** A bundle that is one file fetches a language from /sdk/, where targets/languages.mjs puts them. */
const languagesApart = (outdir) => ({
  name: "languages-apart",
  setup({ onResolve }) {
    onResolve({ filter: /^\.\/languages\/\w+\.json$/ }, ({ path }) => ({
      path: `./${posix.join(posix.relative(outdir, "sdk"), `language-${basename(path, ".json")}.js`)}`,
      external: true,
    }));
  },
});

/** For esbuild's `alias`, so that the demo apps import the package by its public names. */
const alias = {
  tabwire: resolve(import.meta.dirname, "src/app/index.ts"),
  "tabwire/chat": resolve(import.meta.dirname, "src/entries/chat.ts"),
  "tabwire/headless": resolve(import.meta.dirname, "src/chat/index.ts"),
  "tabwire/react": resolve(import.meta.dirname, "src/react/index.ts"),
};

/** esbuild writes an import of /sdk/tabwire.js for each module that needs it, and terser does not join them. */
function withOneSdkImport(code) {
  const imports = /import\{([^}]+)\}from"\.\/tabwire\.js";/g;
  const names = [...code.matchAll(imports)].map(([, list]) => list);
  return names.length > 1 ? `import{${names}}from"./tabwire.js";${code.replace(imports, "")}` : code;
}

export function bundlerInto(folder) {
  async function emit(path, contents) {
    const file = resolve(folder, path);
    const draft = `${file}.${randomUUID()}`;
    await mkdir(dirname(file), { recursive: true });
    await writeFile(draft, contents);
    await rename(draft, file);
  }

  const copy = async (source, path) => emit(path, await readFile(resolve(import.meta.dirname, source)));

  /**
   * Takes esbuild's options. Sources are relative to client-js. `plugins: []` gives CSS files in place of text.
   * `smallest` adds a pass of terser, which is slower than esbuild and saves a further 3 to 4% after gzip.
   * `privateNames` is terser's option for the properties that it may shorten, and `compress` adds to its options of that name.
   * `morePlugins` come before the usual ones.
   * With `inMemory` nothing is written.
   */
  async function bundle({
    outdir,
    smallest,
    privateNames,
    compress,
    inMemory,
    morePlugins = [],
    plugins = [...morePlugins, cssAsText, markedLexerOnly],
    ...options
  }) {
    const result = await build({
      absWorkingDir: import.meta.dirname,
      bundle: true,
      minify: true,
      format: "esm",
      target: "es2022",
      legalComments: "eof",
      logLevel: "warning",
      ...options,
      plugins:
        (options.splitting && !inMemory) || options.platform === "node"
          ? plugins
          : [...plugins, languagesApart(outdir)],
      outdir: resolve(folder, outdir),
      write: false,
    });
    if (inMemory) return result;
    const terser = () => ({
      module: true,
      ecma: 2020,
      compress: { passes: 3, ...compress },
      mangle: { properties: privateNames ?? false },
    });
    const finished = async ({ text, contents }) =>
      smallest ? (await minify(withOneSdkImport(text), terser())).code : contents;
    await Promise.all(result.outputFiles.map(async (file) => emit(file.path, await finished(file))));
    return result;
  }

  return { bundle, emit, copy, alias };
}
