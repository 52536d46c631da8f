import assert from "node:assert/strict";
import { test } from "node:test";
import type { Call } from "../src/entries/chat";

// Most of this test is for tsc: it fails if the event or its detail loses its type.
test("a listener for tabwire-call is given a typed call", () => {
  const chat = new EventTarget() as HTMLElement;
  const heard: Call["status"][] = [];
  chat.addEventListener("tabwire-call", ({ detail }) => {
    heard.push(detail.status);
    // @ts-expect-error A call has no such field.
    assert.equal(detail.nonsense, undefined);
  });
  chat.dispatchEvent(new CustomEvent("tabwire-call", { detail: { status: "ok" } }));
  assert.deepEqual(heard, ["ok"]);
});
