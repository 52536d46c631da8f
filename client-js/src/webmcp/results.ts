/** What a tool returned, as a command's result. Many pages answer in MCP's envelope of `content` parts. */

import { NOTE } from "../app/result";

interface Part {
  type: string;
  text?: string;
  data?: string;
  mimeType?: string;
  resource?: { text?: string; uri?: string };
  uri?: string;
}

const PART_TYPES = ["text", "image", "audio", "resource", "resource_link"];

function textOf({ type, text, resource, uri }: Part): string {
  return text ?? resource?.text ?? resource?.uri ?? uri ?? `(${type} left out)`;
}

export function unwrap(result: unknown): unknown {
  const { content, structuredContent, isError } = (result ?? {}) as Record<string, unknown>;
  if (!Array.isArray(content) || !content.every((part) => PART_TYPES.includes(part?.type))) return result;
  // `{ content: [], page: 1 }` is a page's own object.
  if (!content.length && !isError && !structuredContent) return result;
  const parts = content as Part[];
  const images = isError ? [] : parts.filter(({ type, data }) => type === "image" && data);
  const text = parts
    .filter((part) => !images.includes(part))
    .map(textOf)
    .join("\n");
  if (isError) throw new Error(text || "The tool reported an error, and gave no reason.");
  const [first, ...more] = images.map(({ mimeType, data }) => ({ type: "image", media_type: mimeType, data }));
  const data = structuredContent ?? undefined;
  // For older clients, a tool often repeats its structured content as text.
  const json = asJson(() => data);
  const words = json && json === asJson(() => JSON.parse(text)) ? "" : text;
  if (first) {
    const note = [words, json].filter(Boolean).join("\n");
    return { ...first, ...(more.length && { more }), [NOTE]: note || undefined };
  }
  if (data === undefined || !words) return data ?? text;
  const copy = Array.isArray(data) ? [...data] : typeof data === "object" ? { ...data } : { result: data };
  return Object.assign(copy, { [NOTE]: words });
}

function asJson(read: () => unknown): string | undefined {
  try {
    return JSON.stringify(read());
  } catch {
    return undefined;
  }
}
