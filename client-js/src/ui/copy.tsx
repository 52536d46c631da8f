/** The Copy button, for a reply and for a block of code. */

import { useLayoutEffect, useState } from "preact/hooks";
import { type ButtonProps, IconButton } from "./controls";
import { useT } from "./words";

const CONFIRMED_MS = 1500;

const Sheets = (props: { class?: string }) => (
  <svg {...props} viewBox="0 0 24 24" aria-hidden="true">
    <path d="M10 8h8a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-8a2 2 0 0 1-2-2v-8a2 2 0 0 1 2-2M4 15V6a2 2 0 0 1 2-2h9" />
  </svg>
);

/** A page on plain HTTP has no `navigator.clipboard`, and an iframe may be refused it. Both have the older command. */
async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    const fill = (event: ClipboardEvent) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
      event.stopImmediatePropagation();
    };
    addEventListener("copy", fill, true);
    const done = document.execCommand("copy");
    removeEventListener("copy", fill, true);
    return done;
  }
}

export function CopyButton({ text, ...rest }: ButtonProps & { text: string }) {
  const t = useT();
  const [copied, setCopied] = useState(false);
  useLayoutEffect(() => {
    const timer = copied ? setTimeout(setCopied, CONFIRMED_MS, false) : undefined;
    return () => clearTimeout(timer);
  }, [copied]);
  return (
    <>
      <IconButton
        small
        {...rest}
        icon={copied ? "check" : Sheets}
        label={t("action.copy")}
        onClick={() => copy(text).then(setCopied)}
      />
      {copied && (
        <span class="unseen" role="status">
          {t("action.copied")}
        </span>
      )}
    </>
  );
}
