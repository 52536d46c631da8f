/** Attached files: above the text box, with a message, and on the card of a call that takes one. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Attachment } from "../../chat";
import { Disclosure, Failure, IconButton, Notice } from "../controls";
import { useLoaded } from "../hooks";
import { Icon } from "../icon";
import { styledWith } from "../styles";
import { useT, type Words } from "../words";
import css from "./attachments.css" with { type: "text" };
import { useChat, useChatAction } from "./context";

const styled = styledWith(css);
const THUMBNAIL_PIXELS = 160;

const SHAPES = {
  text: "M6 3h8l5 5v13H6zM14 3v5h5M9 13h7M9 17h7",
  table: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 5v14",
  image: "M4 5h16v14H4zM4 16l5-5 7 8M14 16l2.5-2.5L20 17M15.5 9v.1",
};

const KindIcon = ({ kind = "text" }: Pick<Attachment, "kind">) => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={SHAPES[kind]} />
  </svg>
);

function sizeText(t: Words, bytes: number): string {
  const [unit, value] = bytes < 2 ** 20 ? ["kilobyte", Math.ceil(bytes / 1024)] : ["megabyte", bytes / 2 ** 20];
  return value.toLocaleString(t.locale, { style: "unit", unit, maximumFractionDigits: 1 });
}

/** On a canvas, which needs no `img-src` in the page's CSP. */
function Thumbnail({ of, read }: { of: string; read: () => Promise<Blob> }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { value: bitmap } = useLoaded(async () => createImageBitmap(await read()), [of]);
  useLayoutEffect(() => {
    if (!bitmap) return;
    const { width, height } = bitmap;
    const side = Math.min(width, height);
    const middle = [(width - side) / 2, (height - side) / 2, side, side] as const;
    canvas.current?.getContext("2d")?.drawImage(bitmap, ...middle, 0, 0, THUMBNAIL_PIXELS, THUMBNAIL_PIXELS);
    bitmap.close();
  }, [bitmap]);
  return bitmap ? (
    <canvas ref={canvas} width={THUMBNAIL_PIXELS} height={THUMBNAIL_PIXELS} />
  ) : (
    <KindIcon kind="image" />
  );
}

/** With no type, since a `blob:` URL of HTML or SVG would open as a page of the host's own origin. */
function save(file: File): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
  link.download = file.name;
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
}

const Arrow = (props: { class?: string }) => (
  <svg {...props} viewBox="0 0 24 24" aria-hidden="true">
    <path d="M12 4v11M7 11l5 5 5-5M5 20h14" />
  </svg>
);

interface ChipProps {
  file: Attachment;
  /** Gives the image for its thumbnail, if that is not the hub's. */
  picture?: () => Promise<Blob>;
  children: ComponentChildren;
}

function Chip({ file, picture, children }: ChipProps) {
  const t = useT();
  const chat = useChat();
  const { id, name, size, kind, rows, status, progress = 0 } = file;
  const facts = [sizeText(t, size), rows != null && t("files.rows", { rows: rows.toLocaleString(t.locale) })];
  return (
    <li class="attachment" part="attachment" data-status={status}>
      <span class="attachment-picture">
        {status === "failed" ? (
          <Icon name="alert" />
        ) : kind === "image" ? (
          <Thumbnail of={id} read={picture ?? (() => chat.readAttachment(id, { thumbnail: true }))} />
        ) : (
          <KindIcon kind={kind} />
        )}
      </span>
      <span class="grow">
        <bdi class="clip" title={name}>
          {name}
        </bdi>
        {status === "uploading" && progress < 1 ? (
          <progress aria-label={t("files.uploading", { name })} value={progress} />
        ) : (
          <span class="clip hint">
            {status === "uploading" ? t("files.reading") : facts.filter(Boolean).join(" · ")}
          </span>
        )}
      </span>
      {children}
    </li>
  );
}

/** The files of the message that is being written, with what went wrong or was left out in reading each. */
export function DraftFiles({ files, onRemove }: { files: Attachment[]; onRemove: () => void }) {
  const t = useT();
  const chat = useChat();
  const failed = files.filter(({ status }) => status === "failed");
  const errors = new Set(failed.map(({ name, error }) => error ?? t("files.interrupted", { name })));
  return (
    <div class="draft-files" ref={styled}>
      {errors.size > 0 && (
        <Notice tone="danger">
          {[...errors].map((error) => (
            <p key={error}>{error}</p>
          ))}
          <p>{t("files.remove_failed")}</p>
        </Notice>
      )}
      <ul class="plain attachments">
        {/* Those that failed come first, so that they are in view. */}
        {[...new Set([...failed, ...files])].map((file) => (
          <Chip key={file.id} file={file}>
            <IconButton
              small
              icon="close"
              label={t("action.remove_named", { name: file.name })}
              onClick={() => {
                chat.detach(file.id);
                onRemove();
              }}
            />
          </Chip>
        ))}
      </ul>
      <Notes files={files} />
    </div>
  );
}

function Notes({ files }: { files: Attachment[] }) {
  const t = useT();
  return files.map(
    ({ id, name, notes }) =>
      notes && (
        <Disclosure key={id} class="hint" summary={<span class="clip">{t("files.notes", { name })}</span>}>
          {() => (
            <div class="nested hint" lang="en" dir="ltr">
              {notes.map((note) => (
                <p key={note}>{note}</p>
              ))}
            </div>
          )}
        </Disclosure>
      ),
  );
}

export function SentFiles({ files }: { files: Attachment[] }) {
  const t = useT();
  const chat = useChat();
  const action = useChatAction();
  return (
    <div class="sent-files" ref={styled}>
      <ul class="plain attachments">
        {files.map((file) => (
          <Chip key={file.id} file={file}>
            {!file.status && (
              <IconButton
                small
                icon={Arrow}
                label={t("files.download", { name: file.name })}
                disabled={action.busy}
                onClick={() => action.run(async () => save(await chat.readAttachment(file.id)))}
              />
            )}
          </Chip>
        ))}
      </ul>
      <Notes files={files} />
      <Failure error={action.error} />
    </div>
  );
}

/** The very file that a call is given, fetched by the reference in its arguments. */
export function FileArgument({ reference }: { reference: string }) {
  const t = useT();
  const chat = useChat();
  const { value: file, error } = useLoaded(() => chat.readAttachment(reference), [reference]);
  if (!file) return error ? <Failure error={error} /> : <p class="hint">{t("chat.loading")}</p>;
  const { name, size, type } = file;
  const kind = type.startsWith("image/") ? "image" : "text";
  return (
    <ul class="plain attachments" ref={styled}>
      <Chip file={{ id: reference, name, size, media_type: type, kind }} picture={async () => file}>
        <IconButton small icon={Arrow} label={t("files.download", { name })} onClick={() => save(file)} />
      </Chip>
    </ul>
  );
}
