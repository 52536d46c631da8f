/** A block of code in a reply: highlighted, with a button that copies it. */

import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import css from "./code-block.css" with { type: "text" };
import { SCROLLS } from "./controls";
import { CopyButton } from "./copy";
import type { Tokens } from "./highlight";
import { useLoaded } from "./hooks";
import { styledWith } from "./styles";

/** A block that is being written is highlighted again in each frame, and some grammars are slow on odd text. */
const HIGHLIGHTED_CHARS = 20_000;

const styled = styledWith(css);
let highlighter: typeof import("./highlight") | undefined;

async function load(): Promise<void> {
  highlighter = await import("./highlight");
}

/** In `data-token` and not in `class`, where Prism's names would meet our own. */
const draw = (tokens: Tokens): ComponentChildren[] =>
  tokens.map((token, at) =>
    token.type === "element" ? (
      <span key={at} class="token" data-token={[token.properties.className].flat().join(" ")}>
        {draw(token.children)}
      </span>
    ) : (
      "value" in token && token.value
    ),
  );

export function CodeBlock({ text, info = "" }: { text: string; info?: string }) {
  const language = /^[\w+#-]*/.exec(info)?.[0].toLowerCase() ?? "";
  const wanted = !!language && text.length <= HIGHLIGHTED_CHARS;
  // If the grammars cannot be fetched, the code stays plain.
  useLoaded(() => (wanted && !highlighter ? load() : undefined), [wanted]);
  const code = useMemo(() => {
    const tokens = wanted && highlighter?.tokensOf(text, language);
    return tokens ? draw(tokens) : text;
  }, [text, language, highlighter]);
  return (
    <div class="code-block" part="code" dir="ltr" ref={styled}>
      <pre class="code" {...SCROLLS}>
        <code>{code}</code>
      </pre>
      <CopyButton text={text} />
    </div>
  );
}
