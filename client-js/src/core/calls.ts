/** Runs an app's command through the hub's gate, with no chat and no model. */

import type { Call, CallCommand } from "../protocol";
import type { Connection } from "./client";
import { HubError } from "./errors";
import { randomId } from "./identity";

/** How long a call waits for the hub. A click must not take effect long after it was made. */
const REACH_MS = 10_000;

/** Call ids ascend, so that the hub adds them at one place in its index. */
const idPrefix = /* @__PURE__ */ randomId();
let calls = 0;

/** Resolves once the hub is connected and it is known who the user is. */
function reach(connection: Connection): Promise<void> {
  return new Promise((resolve, reject) => {
    const finish = () => {
      clearTimeout(timer);
      for (const stop of stops) stop();
      if (settled && connection.status === "online" && Date.now() <= deadline) resolve();
      else reject(new HubError("offline", connection.problem ?? "The hub did not answer in time."));
    };
    const deadline = Date.now() + REACH_MS;
    const timer = setTimeout(finish, REACH_MS);
    let settled = false;
    const check = () => {
      const { status, certainty } = connection;
      if (status === "refused" ? certainty !== "checking" : status === "online" && settled) finish();
    };
    const stops = [connection.onStatus(check), connection.onCertainty(check)];
    void connection.userSettled().then(() => {
      settled = true;
      check();
    });
    check();
  });
}

/** Resolves with the call once it has ended. After a dropped socket it asks again by the same id, so it runs once. */
export async function callCommand(connection: Connection, call: Omit<CallCommand, "type" | "id">): Promise<Call> {
  const id = idPrefix + (++calls).toString(36).padStart(8, "0");
  const sameUser = connection.watchUser();
  await reach(connection);
  if (!sameUser()) throw new HubError("not_run", `The user changed before ${call.command} was sent.`);
  const { userChanges } = connection;
  const unknown = (why: string) =>
    new HubError("unknown", `${why} during ${call.command}, which may or may not have run.`);
  for (;;) {
    try {
      return await connection.request({ ...call, type: "call", id });
    } catch (error) {
      if (!(error instanceof HubError) || error.code !== "offline") throw error;
    }
    // A closing socket still counts as online, until its close event.
    if (connection.status === "online") connection.reconnect();
    await reach(connection).catch(() => {
      if (connection.userChanges === userChanges) throw unknown("The hub was lost");
    });
    if (connection.userChanges !== userChanges) throw unknown("The user changed");
  }
}
