/** A tool's result: drawn if it is an image, a table or a chart, and labelled values otherwise. */

import type { RichResult } from "../protocol";
import { Rare } from "./rare";
import { isRecord } from "./schema";
import { TableView } from "./table";
import { Values } from "./values";
import { useT } from "./words";

const isText = (value: unknown) => typeof value === "string";
const listOf = (value: unknown, test: (item: unknown) => boolean) => Array.isArray(value) && value.every(test);

/** An app may return anything with a `type`, so the whole shape is checked. */
export function isRich(value: unknown): value is RichResult {
  if (!isRecord(value) || !isText(value.title ?? "")) return false;
  switch (value.type) {
    case "image":
      return (
        /^image\/(png|jpeg|webp|gif)$/.test(String(value.media_type)) &&
        isText(value.data) &&
        listOf(value.more ?? [], isRich)
      );
    case "table":
      return listOf(value.columns, isText) && listOf(value.rows, Array.isArray);
    case "chart":
      return (
        listOf(value.labels, isText) &&
        listOf(value.series, (one) => isRecord(one) && isText(one.name) && Array.isArray(one.values))
      );
    default:
      return false;
  }
}

export function ResultView({ value, label }: { value: unknown; label?: string }) {
  const t = useT();
  if (!isRich(value)) return <Values value={value} />;
  if (value.type === "image")
    return (
      <>
        <img class="picture" alt={label ?? t("step.result")} src={`data:${value.media_type};base64,${value.data}`} />
        {value.more?.map((image, at) => (
          <ResultView key={at} value={image} label={label} />
        ))}
      </>
    );
  return value.type === "table" ? (
    <TableView table={value} />
  ) : (
    <Rare>{({ ChartView }) => <ChartView chart={value} />}</Rare>
  );
}
