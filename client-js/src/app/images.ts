/** Turns a `Blob` or a data URL into an image result. It is fetched when a handler first returns one. */

import { base64 } from "../core/file-parts";
import type { Image } from "../protocol";

const IMAGE_TYPE = /^image\/(png|jpeg|webp|gif)$/;
const DATA_URL = /^data:([\w/]+);base64,/;

function image(type: string | undefined, data: string): Image | undefined {
  if (IMAGE_TYPE.test(type ?? "")) return { type: "image", media_type: type as Image["media_type"], data };
}

export async function imageFrom(source: Blob | string): Promise<Image | undefined> {
  if (source instanceof Blob && IMAGE_TYPE.test(source.type)) return image(source.type, await base64(source));
  const prefix = typeof source === "string" && DATA_URL.exec(source);
  if (prefix) return image(prefix[1], source.slice(prefix[0].length));
}
