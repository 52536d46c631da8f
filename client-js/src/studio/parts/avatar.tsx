/** An avatar: an emoji that is typed, or an image, which is scaled down and kept inside the definition. */

import { ImagePlus } from "lucide-preact";
import { useRef } from "preact/hooks";
import { Avatar } from "../../ui/chat/header";
import { Field, IconButton } from "../../ui/controls";
import { useAction } from "../../ui/hooks";

const PIXELS = 96;

/** The middle square of the image. */
async function scaled(file: File): Promise<string> {
  const image = await createImageBitmap(file).catch(() => {
    throw new Error("Choose a PNG, JPEG, WebP or GIF.");
  });
  const canvas = Object.assign(document.createElement("canvas"), { width: PIXELS, height: PIXELS });
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  const side = Math.min(image.width, image.height);
  context.imageSmoothingQuality = "high";
  context.drawImage(image, (image.width - side) / 2, (image.height - side) / 2, side, side, 0, 0, PIXELS, PIXELS);
  return canvas.toDataURL("image/webp");
}

interface Props {
  value: string | null | undefined;
  error?: string;
  onChange: (avatar: string | undefined) => void;
}

export function AvatarField({ value, error, onChange }: Props) {
  const picker = useRef<HTMLInputElement>(null);
  const reading = useAction();
  function choose(input: HTMLInputElement) {
    const [file] = input.files ?? [];
    input.value = "";
    if (file) reading.run(async () => onChange(await scaled(file)));
  }
  return (
    <Field label="Avatar" error={reading.error ?? error}>
      {(links) => (
        <div class="row">
          {value?.startsWith("data:image/") ? (
            <>
              <Avatar of={value} />
              <IconButton icon="trash" label="Remove the image" onClick={() => onChange(undefined)} />
            </>
          ) : (
            <input
              {...links}
              class="input"
              placeholder="Emoji"
              value={value ?? ""}
              onInput={({ currentTarget }) => onChange(currentTarget.value.trim() || undefined)}
            />
          )}
          <IconButton icon={ImagePlus} label="Choose an image" onClick={() => picker.current?.click()} />
          <input
            hidden
            type="file"
            accept="image/*"
            ref={picker}
            onChange={({ currentTarget }) => choose(currentTarget)}
          />
        </div>
      )}
    </Field>
  );
}
