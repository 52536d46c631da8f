/** The content script. It carries messages between a page and the worker, and holds nothing. */
/// <reference types="chrome" />

import { fromPage, toPage } from "./messages";

function relay(): void {
  let port: chrome.runtime.Port | undefined;

  function lose(lost: chrome.runtime.Port): void {
    if (port !== lost) return;
    port = undefined;
    toPage.send({ kind: "lost" });
  }

  function open(): chrome.runtime.Port {
    const opened = chrome.runtime.connect();
    opened.onMessage.addListener(toPage.sendText);
    opened.onDisconnect.addListener(() => {
      // Chrome logs an error that nobody has read.
      void chrome.runtime.lastError;
      lose(opened);
    });
    return opened;
  }

  fromPage.listenForText((text) => {
    // The extension has been removed or updated under this page.
    if (!chrome.runtime?.id) return;
    port ??= open();
    port.postMessage(text);
  });
  // The back/forward cache closes a port without a word to this side.
  addEventListener("pageshow", ({ persisted }) => persisted && port && lose(port));
  // The worker ignores a port that was opened while the page was being prerendered, and the browser leaves it open.
  document.addEventListener("prerenderingchange", () => {
    port?.disconnect();
    if (port) lose(port);
  });
}

// The worker injects this again to wake a tab.
const world = globalThis as { relaying?: boolean };
if (!world.relaying) relay();
world.relaying = true;
toPage.send({ kind: "wake" });
