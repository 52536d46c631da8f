/** Markdown as nodes. HTML stays text, links need a safe scheme, and a remote image is only a link to it. */

import type { MarkedToken, Token } from "marked";
import { type ComponentChildren, createContext } from "preact";
import { useContext, useMemo, useRef } from "preact/hooks";
import { NAVIGATE_EVENT } from "../app/routes";
import type { Source } from "../protocol";
import { NO_BLOCKS, type Rules, readBlocks } from "./blocks";
import { Rare } from "./rare";
import { own } from "./schema";
import { Grid } from "./table";
import { Code } from "./values";

const ENTITIES = {
  amp: "&",
  lt: "<",
  gt: ">",
  quot: '"',
  apos: "'",
  nbsp: "\u00a0",
  ndash: "–",
  mdash: "—",
  hellip: "…",
  deg: "°",
  times: "×",
  copy: "©",
};

/** The browser's own decoder is an HTML parser, which Trusted Types forbid. */
function decode(text: string): string {
  return text.replace(/&(#\d{1,6}|#x[\da-f]{1,5}|[a-z]+);/gi, (whole, name: string) =>
    name[0] === "#" ? String.fromCodePoint(Number(`0${name.slice(1)}`)) : (own(ENTITIES, name) ?? whole),
  );
}

export function Link({
  href,
  children,
  ...rest
}: {
  href: string | null | undefined;
  class?: string;
  title?: string;
  children: ComponentChildren;
}) {
  if (!href || !/^(https?:\/\/|mailto:)/i.test(href)) return <span {...rest}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer" {...rest}>
      {children}
    </a>
  );
}

/** False in a page that is not the app, such as the Studio, where a relative link would lead nowhere. */
export const InApp = createContext(true);

/** A browser reads `//host` and `/\host` as another site, and skips tabs and line breaks on the way. */
const RELATIVE = /^(\/(?![\s\p{Cc}]*[/\\])|\.\.?\/|[#?])/u;

/** A link within the app. The app's router may take it, and otherwise the browser follows it. */
function AppLink({ href, children }: { href: string; children: ComponentChildren }) {
  if (!useContext(InApp) || !location.protocol.startsWith("http")) return <span>{children}</span>;
  const offer = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    const offered = new CustomEvent(NAVIGATE_EVENT, {
      detail: { href },
      bubbles: true,
      composed: true,
      cancelable: true,
    });
    if (!event.currentTarget?.dispatchEvent(offered)) event.preventDefault();
  };
  return (
    <a href={href} title={href} onClick={offer}>
      {children}
    </a>
  );
}

function cite(text: string, sources: Source[]): ComponentChildren {
  if (!sources.length) return text;
  return text.split(/(\[\d+\])/).map((part, index) => {
    const source = sources.find(({ number }) => part === `[${number}]`);
    return source ? (
      <Link key={index} class="citation" href={source.url} title={source.title}>
        {part}
      </Link>
    ) : (
      part
    );
  });
}

function draw(tokens: Token[], sources: Source[]): ComponentChildren[] {
  return tokens.map((token) => drawOne(token as MarkedToken, sources));
}

function drawOne(token: MarkedToken, sources: Source[]): ComponentChildren {
  const inner =
    "tokens" in token && token.tokens ? draw(token.tokens, token.type === "link" ? [] : sources) : undefined;
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return inner ?? cite(decode(token.raw), sources);
    case "escape":
      return token.text;
    case "paragraph":
      return <p dir="auto">{inner}</p>;
    case "heading":
      return token.depth <= 2 ? <h3>{inner}</h3> : <h4>{inner}</h4>;
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return <token.type>{inner}</token.type>;
    case "br":
    case "hr":
      return <token.type />;
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return (
        <Rare fallback={<Code text={token.text} />}>
          {({ CodeBlock }) => <CodeBlock text={token.text} info={token.lang} />}
        </Rare>
      );
    case "link": {
      const href = decode(token.href);
      return RELATIVE.test(href) ? <AppLink href={href}>{inner}</AppLink> : <Link href={href}>{inner}</Link>;
    }
    case "image":
      return <Link href={decode(token.href)}>Image: {token.text || token.href}</Link>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "list": {
      const items = draw(token.items, sources);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "list_item":
      return <li>{inner}</li>;
    case "table": {
      const cells = (row: { tokens: Token[] }[]) => row.map((cell) => draw(cell.tokens, sources));
      return <Grid columns={cells(token.header)} rows={token.rows.map(cells)} align={token.align} />;
    }
    case "html":
      // A line break is the one tag that models need, in table cells.
      if (/^<br ?\/?>$/i.test(token.raw)) return <br />;
      return token.block ? <p class="literal">{token.raw.trim()}</p> : token.raw;
  }
}

const NO_SOURCES: Source[] = [];

/** Hangul, kana, Han, and their punctuation. */
const CJK = /[\u2e80-\ud7af\uff00-\uffef]/;

type Props = { text: string; sources?: Source[] | null };

export function Markdown(props: Props) {
  const plain = <Blocks {...props} />;
  if (!CJK.test(props.text)) return plain;
  return <Rare fallback={plain}>{({ CJK_EMPHASIS }) => <Blocks key="cjk" {...props} rules={CJK_EMPHASIS} />}</Rare>;
}

function Blocks({ text, sources, rules }: Props & { rules?: Rules }) {
  const cited = sources ?? NO_SOURCES;
  const last = useRef(NO_BLOCKS);
  const blocks = useMemo(() => readBlocks(text, last.current, rules), [text]);
  last.current = blocks;
  // Preact passes over a node that it has already drawn, so a settled block costs nothing more.
  const drawn = useMemo(() => new WeakMap<Token, ComponentChildren>(), [cited]);
  const nodes = [...blocks.settled, ...blocks.tail].map((token) => {
    if (!drawn.has(token)) drawn.set(token, drawOne(token as MarkedToken, cited));
    return drawn.get(token);
  });
  return <div class="markdown">{nodes}</div>;
}
