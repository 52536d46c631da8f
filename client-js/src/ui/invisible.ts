/**
 * Finds whatever a reader would not see, or would see in the wrong order.
 *
 * hub/tabwire/invisible.py has the same rule for channels. tests/invisible.json holds the two to each other.
 */

import { toJson } from "../core/numbers";
import { ENGLISH, type Words } from "./words";

const MOST_LINE_BREAKS = 2;
const MOST_SPACES = 8;
const MOST_NAMED = 6;

const { raw } = String;
const JOINING_SCRIPTS = "Arab Syrc Nkoo Mong Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh Mymr Khmr Tibt";
const JOINING = raw`[${JOINING_SCRIPTS.replace(/(\w+) ?/g, raw`\p{sc=$1}`)}\u0640\u064b-\u065f\u0670]`;
const EMOJI = raw`\p{Extended_Pictographic}`;
const INVISIBLE = raw`[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc\u{1d159}]`;
const BLANK = raw`(?:\r\n|[\n\t \xa0\u202f\u3000])`;
const FLAGS = "gbeng|gbsct|gbwls".replace(/\w/g, (letter) => String.fromCodePoint(0xe0000 + letter.charCodeAt(0)));
const ORDINARY = [
  // Persian, Indic
  raw`(?<=${JOINING})(?<!${INVISIBLE})(?:\u200d|\u200c(?:(?=${JOINING})|(?<=\p{M}.)))`,
  // A family, a profession
  raw`(?<=${EMOJI}[\ufe0f\u{1f3fb}-\u{1f3ff}]?)\u200d(?=${EMOJI})`,
  // Emoji or text style, a keycap
  raw`(?<=${EMOJI})[\ufe0e\ufe0f]|(?<=[0-9#*])\ufe0f(?=\u20e3)`,
  // England, Scotland, Wales. Other tags can spell a hidden message.
  raw`(?<=\u{1f3f4})(?:${FLAGS})\u{e007f}`,
  // Letter variants
  raw`(?<=\p{sc=Han})[\ufe00-\ufe02\u{e0100}-\u{e011f}]|(?<=[\u1820-\u18aa])[\u180b-\u180f]`,
  // Format characters that are drawn
  raw`[\u0600-\u0605\u06dd\u070f\u0890\u0891\u08e2]`,
].join("|");
/** So many accents cover the lines around them. */
const STACKED = raw`(?<=\p{M}{8})\p{M}`;
const PATTERN = new RegExp(`(${BLANK}+)|${ORDINARY}|((?:(?!${BLANK})${INVISIBLE}|${STACKED})+)`, "gu");

const hex = (code: number) => code.toString(16).padStart(4, "0");
const nameOf = (character: string) => `U+${hex(character.codePointAt(0) as number).toUpperCase()}`;

function characters(t: Words, text: string): string {
  const run = [...text];
  if (run.length > 1 && new Set(run).size === 1)
    return t("invisible.repeated", { count: run.length, name: nameOf(text) });
  const names = run.slice(0, MOST_NAMED).map(nameOf).join(" ");
  return run.length <= MOST_NAMED ? names : t("invisible.more", { names, count: run.length - MOST_NAMED });
}

function blanks(t: Words, run: string, atEdge: boolean): string | undefined {
  const count = (kind: RegExp) => run.match(kind)?.length ?? 0;
  const [breaks, tabs, spaces] = [count(/\n/g), count(/\t/g), count(/[^\r\n\t]/g)];
  if (!atEdge && breaks <= MOST_LINE_BREAKS && spaces + 2 * tabs <= MOST_SPACES) return undefined;
  return (
    [
      ["invisible.line_breaks", breaks],
      ["invisible.tabs", tabs],
      ["invisible.spaces", spaces],
    ] as const
  )
    .flatMap(([label, count]) => (count ? [t(label, { count })] : []))
    .join(", ");
}

export interface Piece {
  text: string;
  /** Set if the text cannot be seen: what to show in its place. */
  note?: string;
  blank?: boolean;
}

export function piecesOf(text: string, t = ENGLISH): Piece[] {
  const pieces: Piece[] = [];
  let done = 0;
  for (const { 0: run, 1: blank, 2: hidden, index } of text.matchAll(PATTERN)) {
    const end = index + run.length;
    const note = hidden ? characters(t, run) : blank && blanks(t, run, index === 0 || end === text.length);
    if (!note) continue;
    pieces.push({ text: text.slice(done, index) }, { text: run, note: `⟨${note}⟩`, blank: !!blank });
    done = end;
  }
  return [...pieces, { text: text.slice(done) }];
}

const rewritten = (text: string, write: (piece: Piece) => string) => piecesOf(text).map(write).join("");

/** The text with a note, such as ⟨U+202E⟩ or ⟨300 line breaks⟩, in place of each thing that cannot be seen. */
export const reveal = (text: string) => rewritten(text, (piece) => piece.note ?? piece.text);

/** Valid JSON for the same value, in which all that cannot be seen is an escape. */
export function revealedJson(value: unknown, indent?: number): string {
  const escaped = ({ text, note }: Piece) => {
    const json = JSON.stringify(text).slice(1, -1);
    return note ? json.replace(/[^!-~]/g, (unit) => `\\u${hex(unit.charCodeAt(0))}`) : json;
  };
  return toJson(value, indent)?.replace(
    /"[^"\\]*(?:\\.[^"\\]*)*"/g,
    (string) => `"${rewritten(JSON.parse(string), escaped)}"`,
  );
}

/** For a text box: each invisible character by its name, so that it can be seen and deleted. `unspelled` undoes it. */
export function spelled(text: string): string {
  const named = (run: string) => run.replace(/./gsu, (character) => `⟨${nameOf(character)}⟩`);
  return rewritten(text, (piece) =>
    piece.note && !piece.blank ? named(piece.text) : piece.text.replace(/⟨(?=U\+)/g, named),
  );
}

export function unspelled(text: string): string {
  return text.replace(/⟨U\+((?:10|[\dA-F])?[\dA-F]{4})⟩/g, (_, code) => String.fromCodePoint(Number(`0x${code}`)));
}
