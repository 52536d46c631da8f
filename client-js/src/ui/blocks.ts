/** Splits Markdown into blocks. While a text grows, only its last blocks are read again. */

import { Lexer, type MarkedExtension, type Token } from "marked";

export interface Blocks {
  /** Blocks that no further text can change, and the source that they came from. */
  settled: Token[];
  source: string;
  tail: Token[];
}

export const NO_BLOCKS: Blocks = { settled: [], source: "", tail: [] };

/** Rules that take the place of the lexer's own. */
export type Rules = MarkedExtension["tokenizer"];

function lex(text: string, rules: Rules): Token[] {
  try {
    const lexer = new Lexer({ gfm: true, breaks: true });
    Object.assign(lexer.options.tokenizer ?? {}, rules);
    return lexer.lex(text);
  } catch {
    // Thousands of nested quotes overflow the lexer's stack. The reply is still worth reading.
    return [{ type: "html", raw: text, text, block: true }];
  }
}

export function readBlocks(given: string, before: Blocks = NO_BLOCKS, rules?: Rules): Blocks {
  const text = given.replace(/\r\n?/g, "\n");
  const known = text.startsWith(before.source) ? before : NO_BLOCKS;
  const tokens = lex(text.slice(known.source.length), rules);
  // The last block is unfinished, and may yet join the one before the gap, as a list's next item does.
  let count = 0;
  let end = known.source.length;
  for (const { raw } of tokens.slice(0, -3)) {
    if (!text.startsWith(raw, end)) break;
    end += raw.length;
    count += 1;
  }
  return {
    settled: count ? [...known.settled, ...tokens.slice(0, count)] : known.settled,
    source: text.slice(0, end),
    tail: tokens.slice(count),
  };
}
