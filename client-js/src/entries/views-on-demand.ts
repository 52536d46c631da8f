/** Stands for chat/views.ts in /sdk/headless.js, which fetches that on first use. */

import { whenLoaded } from "../app/on-demand";
import type { watchView as watchLoaded } from "../chat/views";

export const watchView: typeof watchLoaded = (...given) =>
  whenLoaded(import("../chat/views"), (views) => views.watchView(...given));
