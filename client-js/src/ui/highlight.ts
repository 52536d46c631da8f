/** Splits code into tokens with Prism's grammars. It is fetched when a block of code first names its language. */

import { refractor } from "refractor";
import docker from "refractor/docker";
import graphql from "refractor/graphql";
import jsx from "refractor/jsx";
import powershell from "refractor/powershell";
import toml from "refractor/toml";
import tsx from "refractor/tsx";

for (const grammar of [docker, graphql, jsx, powershell, toml, tsx]) refractor.register(grammar);

export type Tokens = ReturnType<typeof refractor.highlight>["children"];

/** Undefined for a language that has no grammar here. */
export function tokensOf(text: string, language: string): Tokens | undefined {
  return refractor.listLanguages().includes(language) ? refractor.highlight(text, language).children : undefined;
}
