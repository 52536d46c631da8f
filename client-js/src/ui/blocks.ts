/** Splits Markdown into blocks. While a text grows, only its last blocks are read again. */

import { Lexer, type Token } from "marked";
import cjkFriendly from "marked-cjk-friendly";

export interface Blocks {
  /** Blocks that no further text can change, and the source that they came from. */
  settled: Token[];
  source: string;
  tail: Token[];
}

export const NO_BLOCKS: Blocks = { settled: [], source: "", tail: [] };

/** CommonMark wants a space beside `**` where it meets punctuation, and Chinese, Japanese and Korean put none. */
const CJK_EMPHASIS = cjkFriendly().tokenizer;

function lex(text: string): Token[] {
  try {
    const lexer = new Lexer({ gfm: true, breaks: true });
    Object.assign(lexer.options.tokenizer ?? {}, CJK_EMPHASIS);
    return lexer.lex(text);
  } catch {
    // Thousands of nested quotes overflow the lexer's stack. The reply is still worth reading.
    return [{ type: "html", raw: text, text, block: true }];
  }
}

export function readBlocks(given: string, before: Blocks = NO_BLOCKS): Blocks {
  const text = given.replace(/\r\n?/g, "\n");
  const known = text.startsWith(before.source) ? before : NO_BLOCKS;
  const tokens = lex(text.slice(known.source.length));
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
