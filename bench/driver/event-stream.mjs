/** Posts JSON on a connection that is kept alive, and reads the server-sent events that answer it. */

import { once } from "node:events";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";

export function poster(url) {
  const agent = new Agent({ keepAlive: true });
  const headers = { "content-type": "application/json", accept: "text/event-stream" };
  let sent = 0;
  return {
    async post(input) {
      const body = Buffer.from(JSON.stringify(input));
      sent += body.length;
      const [response] = await once(request(url, { method: "POST", agent, headers }).end(body), "response");
      return [...(await text(response)).matchAll(/^data: (\{.*)$/gm)].map((line) => JSON.parse(line[1]));
    },
    sent: () => sent,
    close: () => agent.destroy(),
  };
}
