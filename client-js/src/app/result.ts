/** Turns a handler's return value into a result. This never throws, or the model would repeat a call that has run. */

import { messageOf } from "../core/errors";
import { serialise } from "../core/json";
import type { Chart as ChartShape, Image as ImageShape, Result, Table as TableShape } from "../protocol";

/**
 * A command's result that the chat draws as a chart.
 *
 * @example
 * const sales: Chart = { type: "chart", mark: "bar", labels: ["May"], series: [{ name: "Sales", values: [12] }] };
 */
export type Chart = ChartShape;

/**
 * A command's result that the chat shows as an image. A canvas, a `Blob` or a data URL becomes one by itself.
 *
 * @example
 * const logo: Image = { type: "image", media_type: "image/png", data: base64 };
 */
export type Image = ImageShape;

/**
 * A command's result that the chat draws as a table.
 *
 * @example
 * const stock: Table = { type: "table", columns: ["Item", "Left"], rows: [["Tea", 4]] };
 */
export type Table = TableShape;

/** A canvas is recognised by its methods, because `instanceof` fails for one from an iframe. */
async function imageOf(returned: unknown): Promise<Image | undefined> {
  const canvas = returned as Partial<HTMLCanvasElement & OffscreenCanvas> | undefined;
  const source = canvas?.toDataURL?.() ?? (await canvas?.convertToBlob?.()) ?? returned;
  if (source instanceof Blob || (typeof source === "string" && source.startsWith("data:image/"))) {
    return (await import("./images")).imageFrom(source);
  }
}

/** Under this key, a returned object may hold words that go beside it. The WebMCP bridge uses it. */
export const NOTE = Symbol.for("tabwire.note");

export async function resultOf(returned: unknown, limit: number): Promise<Pick<Result, "value" | "message">> {
  let picture: Image | undefined;
  let message: string | undefined;
  try {
    message = (returned as { [NOTE]?: string } | undefined)?.[NOTE];
    picture = await imageOf(returned);
  } catch (error) {
    message = `The command ran, but its result could not be read: ${messageOf(error)}`;
  }
  const { value, cut } = serialise(picture ?? returned, limit);
  if (!cut) return { value, message };
  const tooLarge = `The command ran, but its result is over ${limit} bytes`;
  // A truncated image could not be decoded.
  if ((value as Image).type === "image") return { value: `${tooLarge}, so the image is left out.` };
  return { value, message: `${tooLarge}, so its end is cut off.` };
}
