/** A menu of the encodings in which people's text files come. */

import { type Labelled, SelectField } from "./fields";

/** By Python's names. Excel saves a plain CSV in the one that goes with the language of Windows. */
const ENCODINGS = [
  ["", "Unicode (UTF-8 or UTF-16)"],
  ["cp1252", "Western European (Windows-1252)"],
  ["mac_roman", "Western European (Mac Roman)"],
  ["cp850", "Western European (MS-DOS)"],
  ["cp1250", "Central European (Windows-1250)"],
  ["cp1257", "Baltic (Windows-1257)"],
  ["cp1251", "Cyrillic (Windows-1251)"],
  ["cp1253", "Greek (Windows-1253)"],
  ["cp1254", "Turkish (Windows-1254)"],
  ["cp1255", "Hebrew (Windows-1255)"],
  ["cp1256", "Arabic (Windows-1256)"],
  ["cp874", "Thai (Windows-874)"],
  ["cp1258", "Vietnamese (Windows-1258)"],
  ["gb18030", "Simplified Chinese (GBK)"],
  ["cp950", "Traditional Chinese (Big5)"],
  ["cp932", "Japanese (Shift JIS)"],
  ["cp949", "Korean (EUC-KR)"],
] as const;

export function EncodingField(props: Labelled<string>) {
  return <SelectField {...props} options={ENCODINGS} />;
}
