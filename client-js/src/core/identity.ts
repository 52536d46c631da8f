/** What a page keeps in web storage: the browser's visitor secret, and this tab's instance id, user and chats. */

/** A few named strings. Writing `undefined` removes one. */
export interface Shelf {
  get(key: string): string | undefined;
  set(key: string, value: string | undefined): void;
  /** Removes every key that `chatKey` made. */
  clearChats?(): void;
}

/** The key for something that a chat saves. All such keys are removed when the page changes hands. */
export const chatKey = (...parts: unknown[]): string => JSON.stringify(parts);
const isChatKey = (key: string) => key.startsWith("[");

/**
 * Where a `Connection` keeps what must outlast it.
 *
 * @example
 * const storage: IdentityStorage = { browser: memoryShelf(), tab: memoryShelf() };
 */
export interface IdentityStorage {
  /** Shared by all tabs of the origin. */
  browser: Shelf;
  /** This tab's or iframe's own. It outlives a reload. */
  tab: Shelf;
}

/** crypto.randomUUID is missing on plain http. */
export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * Storage that lasts as long as the program, for a `Connection` outside a page.
 *
 * @example
 * const storage = { browser: memoryShelf(), tab: memoryShelf() };
 */
export function memoryShelf(): Shelf {
  const values = new Map<string, string | undefined>();
  return {
    get: (key) => values.get(key),
    set: (key, value) => void values.set(key, value),
    clearChats() {
      for (const key of values.keys()) if (isChatKey(key)) values.delete(key);
    },
  };
}

/** Removes the chats that this page and its iframes have saved, for one hub or for all. */
export function clearSavedChats(hub?: string): void {
  try {
    const here = placeOf(window);
    for (const stored of Object.keys(sessionStorage)) {
      const [, itsHub, place, key = ""] = /^tabwire (\S+) (\S*) (.*)/s.exec(stored) ?? [];
      const ours = (!hub || hub === itsHub) && `${place}/`.startsWith(`${here}/`);
      if (ours && isChatKey(key)) sessionStorage.removeItem(stored);
    }
  } catch {
    // There is no page, or its storage is blocked, so nothing was saved.
  }
}

/** Web storage, which falls back to memory if it is blocked or full. */
function webShelf(area: "localStorage" | "sessionStorage", prefix: string, clear?: () => void): Shelf {
  const memory = memoryShelf();
  let usable = true;
  return {
    get(key) {
      try {
        if (usable) return window[area].getItem(prefix + key) ?? undefined;
      } catch {
        usable = false;
      }
      return memory.get(key);
    },
    set(key, value) {
      memory.set(key, value);
      try {
        if (value === undefined) window[area].removeItem(prefix + key);
        else window[area].setItem(prefix + key, value);
      } catch {
        usable = false;
      }
    },
    clearChats() {
      memory.clearChats?.();
      clear?.();
    },
  };
}

/** A frame's position in its tab, such as `/0/2`. It keeps apart frames that share one sessionStorage. */
function placeOf(frame: Window): string {
  const { parent } = frame;
  if (!parent || parent === frame) return "";
  let index = parent.length - 1;
  while (index >= 0 && parent[index] !== frame) index--;
  // An iframe in a shadow root is not among its parent's frames.
  return `${placeOf(parent)}/${index < 0 ? location.pathname : index}`;
}

export function webStorage(hub: string): IdentityStorage {
  return {
    browser: webShelf("localStorage", `tabwire ${hub} `),
    tab: webShelf("sessionStorage", `tabwire ${hub} ${placeOf(window)} `, () => clearSavedChats(hub)),
  };
}
