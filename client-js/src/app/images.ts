/** Turns a `Blob` or a data URL into an image result. It is fetched when a handler first returns one. */

import type { Image } from "../protocol";

const IMAGE_TYPE = /^image\/(png|jpeg|webp|gif)$/;
const DATA_URL = /^data:([\w/]+);base64,/;

async function base64(blob: Blob): Promise<string> {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  let binary = "";
  // In pieces, because the number of arguments in one call is limited.
  for (let at = 0; at < bytes.length; at += 8192) binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(binary);
}

function image(type: string | undefined, data: string): Image | undefined {
  if (IMAGE_TYPE.test(type ?? "")) return { type: "image", media_type: type as Image["media_type"], data };
}

export async function imageFrom(source: Blob | string): Promise<Image | undefined> {
  if (source instanceof Blob && IMAGE_TYPE.test(source.type)) return image(source.type, await base64(source));
  const prefix = typeof source === "string" && DATA_URL.exec(source);
  if (prefix) return image(prefix[1], source.slice(prefix[0].length));
}
