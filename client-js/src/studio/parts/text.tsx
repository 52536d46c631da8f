/** Text that needs more than a string: something to copy, a time, a count, a difference. */

import { Copy } from "lucide-preact";
import { IconButton, SCROLLS } from "../../ui/controls";
import { attempt } from "./dialog";

export function Snippet({ label, text }: { label: string; text: string }) {
  const copy = () => attempt(() => navigator.clipboard.writeText(text), "Copied");
  return (
    <figure class="snippet" aria-label={label}>
      <pre class="code" {...SCROLLS}>
        <code>{text}</code>
      </pre>
      {isSecureContext && <IconButton small icon={Copy} label={`Copy ${label.toLowerCase()}`} onClick={copy} />}
    </figure>
  );
}

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function Time({ at }: { at: number }) {
  const [date, ahead] = [new Date(at), at - Date.now()];
  const [unit, length] = UNITS.find(([, length]) => Math.abs(ahead) >= length) ?? [];
  const near = unit && length ? new Intl.RelativeTimeFormat("en").format(Math.trunc(ahead / length), unit) : "just now";
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {Math.abs(ahead) > 7 * 86_400_000 ? date.toLocaleDateString(undefined, { dateStyle: "medium" }) : near}
    </time>
  );
}

export const counted = (count: number, noun: string) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export const lasting = (ms: number) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

const MARKS: Record<string, string> = { "+": "tone-success", "-": "tone-danger" };

/** The lines of a unified diff. */
export function Diff({ lines }: { lines: string[] }) {
  return (
    <pre class="code diff" {...SCROLLS}>
      {lines.map((line, at) => (
        <span key={at} class={MARKS[line.charAt(0)]}>
          {line.startsWith("@@") ? " ⋯" : line}
          {"\n"}
        </span>
      ))}
    </pre>
  );
}

/** From the start of one day to the end of another, in the browser's time zone. Each is a date field's value. */
export function dayRange(from: string, to: string) {
  const local = (day: string, time: string) => (day && Math.max(0, Date.parse(`${day}T${time}`))) || null;
  return { since: local(from, "00:00"), until: local(to, "23:59:59.999") };
}
