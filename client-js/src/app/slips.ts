/** Explains a mistake in a command's `input`. It is fetched only for a command that looks as if it had one. */

import { type Command, standardOf } from "./command";
import type { Registry } from "./registry";

const OTHER_NAMES_FOR_INPUT = ["inputSchema", "input_schema", "parameters", "schema"];
const SHAPING_KEYWORD = /^(\$.*|type|enum|const|.*[pP]roperties|(all|any|one)Of)$/;

/** A slip that leaves a command valid, but shows the model none of its arguments. */
function slipIn(command: Command): string | undefined {
  const { input } = command;
  if (input == null) {
    const other = OTHER_NAMES_FOR_INPUT.find((key) => Reflect.get(command, key));
    return other && `Its schema goes in "input", not "${other}".`;
  }
  const keys = standardOf(input) ? [] : Object.keys(input);
  if (!keys.length || keys.some((key) => SHAPING_KEYWORD.test(key))) return undefined;
  return 'Write its input like { type: "object", properties: { ... } }, or z.object({ ... }).';
}

export function warnOfSlip(command: Command, app: Registry): undefined {
  const slip = slipIn(command);
  if (slip) app.warn(`Command "${command.name}" shows the model no arguments. ${slip}`);
}
