// /sdk/language-de.js and so on. A chat fetches one of them, when its page asks for that language.
import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";

const folder = join(import.meta.dirname, "../src/i18n/languages");

export default async ({ emit }) => {
  for (const file of await readdir(folder)) {
    const texts = JSON.stringify(JSON.parse(await readFile(join(folder, file), "utf8")));
    await emit(`sdk/language-${basename(file, ".json")}.js`, `export default ${texts};\n`);
  }
};
