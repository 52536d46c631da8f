/** Lets sites that the hub's owner allows later pair with an app that is already open. */
import { type App, connect } from "tabwire";
import config from "/config.js";

const ASK_EVERY_MS = 3_000;

export function followAllowedOrigins(name: string, title: string): void {
  let known = config.allow.join();
  let added: App | undefined;
  async function ask() {
    const { allow }: typeof config = await (await fetch("/config.json")).json();
    if (allow.join() === known) return;
    known = allow.join();
    const earlier = added;
    // A second `connect` with the same name adds to the app.
    added = connect({ name, title, hub: config.hub, allow });
    earlier?.close();
  }
  // If the server is away, the chat already says so.
  const check = () => void ask().catch(() => {});
  setInterval(check, ASK_EVERY_MS);
  addEventListener("focus", check);
}
