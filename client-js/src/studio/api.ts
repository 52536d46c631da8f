/** The REST API, typed by route: `api("GET /definitions/{kind}", { kind })`. */

import { hubAddress } from "../core/connection";
import { webStorage } from "../core/identity";
import { Listeners } from "../core/listeners";
import { fromJson, toJson } from "../core/numbers";
import type { Routes } from "./api-types";

/** The hub may stand under a path prefix. */
export const HUB = hubAddress(new URL(".", location.href).href);
export const { browser, tab } = webStorage(HUB);

/** An owner's token lasts in this browser; any other only in this tab. */
export const credential = {
  get: () => tab.get("studio") ?? browser.get("studio"),
  isPasted: () => !!tab.get("studio"),
  keep(token: string, where: "browser" | "tab") {
    // The browser would refuse it as a header, in a way that looks like a hub that is down.
    if (/[^!-~]/.test(token)) throw new Error("A token has no spaces and no “…”. Copy the whole of it again.");
    tab.set("studio", undefined);
    ({ browser, tab })[where].set("studio", token);
  },
  drop: () => (tab.get("studio") ? tab : browser).set("studio", undefined),
  /** Told why, when the hub refuses it. */
  refused: new Listeners<string>(),
};

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly path?: (string | number)[],
    /** The whole of the hub's answer. */
    readonly body?: object,
  ) {
    super(message);
  }
}

type Given<Route extends keyof Routes> = Routes[Route]["given"];
type Arguments<Route extends keyof Routes> = object extends Given<Route> ? [Given<Route>?] : [Given<Route>];
export type Reply<Route extends keyof Routes> = Routes[Route]["reply"];

async function request(route: string, given: object = {}): Promise<Response> {
  const [method, template = ""] = route.split(" ");
  const { body, ...parameters } = given as Record<string, unknown>;
  const path = template.replace(/{(\w+)}/g, (_, name: string) => encodeURIComponent(String(parameters[name])));
  const url = new URL(`${HUB}/api${path}`);
  for (const [name, value] of Object.entries(parameters)) {
    if (value === undefined || value === null || template.includes(`{${name}}`)) continue;
    for (const each of [value].flat()) url.searchParams.append(name, String(each));
  }
  const raw = body === undefined || body instanceof FormData || body instanceof Blob;
  const token = credential.get();
  const headers = {
    ...(token && { authorization: `Bearer ${token}` }),
    ...(!raw && { "content-type": "application/json" }),
  };
  const response = await fetch(url, { method, headers, body: raw ? body : toJson(body) }).catch(() => {
    throw new ApiError("offline", "The hub cannot be reached. Check that it is running.");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  const message = refusal.message ?? `The hub answered with status ${response.status}.`;
  if (response.status === 401 && route !== "POST /session") credential.refused.tell(message);
  throw new ApiError(refusal.code ?? "internal", message, refusal.path, refusal);
}

export async function api<Route extends keyof Routes>(
  route: Route,
  ...[given]: Arguments<Route>
): Promise<Reply<Route>> {
  const response = await request(route, given);
  return response.status === 204 ? (undefined as never) : fromJson(await response.text(), String);
}

/** Saves the answer as a file. A plain link cannot, since the token travels in a header. */
export async function download<Route extends keyof Routes>(route: Route, given: Given<Route>, name: string) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(route, given)).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
