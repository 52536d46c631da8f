// Runs the *.test.ts files with node:test: `node test.mjs [part of a path]`. Node 20 cannot read TypeScript by itself.
import { spawnSync } from "node:child_process";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bundlerInto } from "./bundler.mjs";

const entryPoints = [];
for (const folder of ["src", "test"]) {
  const files = (await readdir(join(import.meta.dirname, folder), { recursive: true })).map((file) =>
    join(folder, file),
  );
  entryPoints.push(...files.filter((file) => /\.test\.tsx?$/.test(file) && file.includes(process.argv[2] ?? "")));
}
if (!entryPoints.length) throw new Error("No test file matches.");

const out = await mkdtemp(join(tmpdir(), "tabwire-test-"));
try {
  const { outputFiles } = await bundlerInto(out).bundle({
    entryPoints,
    outdir: ".",
    outExtension: { ".js": ".mjs" },
    platform: "node",
    minify: false,
    sourcemap: "inline",
    // For CommonJS packages that require Node's own modules.
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
  });
  const flags = ["--enable-source-maps", "--test", "--test-reporter=spec", "--test-timeout=60000"];
  const files = outputFiles.map((file) => file.path);
  // The bundled tests run from a temporary folder, and some read the source.
  const env = { ...process.env, TABWIRE_SOURCE: join(import.meta.dirname, "src") };
  process.exitCode = spawnSync(process.execPath, [...flags, ...files], { stdio: "inherit", env }).status ?? 1;
} finally {
  await rm(out, { recursive: true });
}
