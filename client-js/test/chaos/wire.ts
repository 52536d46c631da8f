/** Seeded chance, and the real transport on a wire that loses, delays and repeats frames. */

import { type Transport, webSocket } from "../../src/core/transport";

// Node's WebSocket has no page whose origin it could send.
globalThis.WebSocket = class extends WebSocket {
  constructor(url: string | URL) {
    super(url, { headers: { origin: "http://localhost:3000" } } as never);
  }
};

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

export function seeded(seed: number) {
  let state = seed >>> 0;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

export const weather = { calm: false, dropped: 0, delayed: 0, repeated: 0, reloads: 0, duplicates: 0 };

/** Each socket goes to any of the hubs. As on TCP, order holds, and once a frame is lost all after it are. */
export function faulty(hubs: string[], random: () => number): Transport {
  return (_, events) => {
    const hub = hubs[Math.floor(random() * hubs.length)] as string;
    let open = true;

    function direction() {
      let line: Promise<unknown> = Promise.resolve();
      let broken = false;
      return (type: string, deliver: () => void) => {
        const luck = weather.calm || ["hello", "welcome"].includes(type) ? 1 : random();
        if (broken) return;
        if (luck < 0.004) {
          weather.dropped++;
          broken = true;
          setTimeout(() => socket.close(), random() * 60);
          return;
        }
        if (luck < 0.03) {
          weather.delayed++;
          line = line.then(() => sleep(luck * 2000));
        }
        line = line.then(deliver);
        if (luck > 0.03 && luck < 0.07) {
          weather.repeated++;
          line = line.then(deliver);
        }
      };
    }

    const [up, down] = [direction(), direction()];
    const socket = webSocket(hub, {
      open: events.open,
      frame: (frame) => down(frame.type, () => events.frame(frame)),
      close(code, reason) {
        open = false;
        events.close(code, reason);
      },
    });
    return {
      send(frame) {
        const copy = structuredClone(frame.type === "hello" ? { ...frame, receipts: true } : frame);
        up(frame.type, () => socket.send(copy));
        return open;
      },
      close: () => socket.close(),
    };
  };
}
