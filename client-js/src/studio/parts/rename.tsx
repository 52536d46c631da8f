/** A button that asks for something's new name. */

import { useState } from "preact/hooks";
import { IconButton } from "../../ui/controls";
import type { IconName } from "../../ui/icon";
import { Dialog } from "./dialog";
import { TextField } from "./fields";

interface RenameProps {
  name: string;
  /** What follows the rename, and what does not. */
  about: string;
  pattern?: string;
  icon?: IconName;
  small?: boolean;
  onRename: (name: string) => Promise<unknown>;
}

export function RenameButton({ name, about, pattern, icon = "pencil", small, onRename }: RenameProps) {
  const [typed, setTyped] = useState<string>();
  return (
    <>
      <IconButton icon={icon} small={small} label={`Rename ${name}`} onClick={() => setTyped(name)} />
      {typed !== undefined && (
        <Dialog
          title={`Rename ${name}`}
          submit="Rename"
          disabled={typed === name}
          onSubmit={() => onRename(typed.trim())}
          onClose={() => setTyped(undefined)}
        >
          <TextField mono required label="Name" pattern={pattern} hint={about} value={typed} onChange={setTyped} />
        </Dialog>
      )}
    </>
  );
}
