/** Line and bar charts in SVG, with their numbers in a table for those who cannot see them. */

import { isNumber } from "../core/numbers";
import type { Chart } from "../protocol";
import { Disclosure } from "./controls";
import { TableView } from "./table";
import { useT } from "./words";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [360, 180, 42, 8, 158];

/** Round values that span the data and zero. */
export function ticksFor(values: number[]): number[] {
  const low = values.reduce((least, value) => Math.min(least, value), 0);
  const high = values.reduce((most, value) => Math.max(most, value), 0);
  const rough = high / 4 - low / 4 || 0.25;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const count = Math.max(Math.ceil(high / step) - first, 1);
  return Array.from({ length: count + 1 }, (_, index) => (first + index) * step);
}

const colour = (index: number) => ({ color: `var(--ui-series-${index % 6})` });

export function ChartView({ chart }: { chart: Pick<Chart, "title" | "labels" | "series"> & { mark?: Chart["mark"] } }) {
  const t = useT();
  const { labels, series, title } = chart;
  const ticks = ticksFor(
    series.flatMap(({ values }) => values.filter((value): value is number => Number.isFinite(value))),
  );
  const [low = 0, high = 1] = [ticks[0], ticks.at(-1)];
  const band = (WIDTH - LEFT) / Math.max(labels.length, 1);
  const bar = Math.min((band * 0.7) / series.length, 36);
  const x = (index: number) => LEFT + band * (index + 0.5);
  const y = (value: number) => BOTTOM - ((value - low) / (high - low)) * (BOTTOM - TOP);
  const every = Math.ceil(labels.length / 5);
  const room = Math.floor((band * every) / 6);
  const short = new Intl.NumberFormat(t.locale, { notation: "compact", maximumSignificantDigits: 3 });

  const marks = series.map(({ name, values }, which) => {
    const points = labels.flatMap((label, index) => {
      const value = values[index];
      return isNumber(value) ? [{ index, value: Number(value), tip: `${label}, ${name}: ${value}` }] : [];
    });
    // A missing value breaks the line rather than being bridged.
    const line = points.map(
      ({ index, value }, at) => `${points[at - 1]?.index === index - 1 ? "L" : "M"}${x(index)} ${y(value)}`,
    );
    return (
      <g key={which} style={colour(which)}>
        {chart.mark !== "bar" && <path d={line.join("")} />}
        {points.map(({ index, value, tip }) =>
          chart.mark === "bar" ? (
            <rect
              key={index}
              rx="2"
              x={x(index) + bar * (which - series.length / 2)}
              y={y(Math.max(value, 0))}
              width={bar * 0.9}
              height={Math.abs(y(value) - y(0))}
            >
              <title>{tip}</title>
            </rect>
          ) : (
            points.length <= 60 && (
              <circle key={index} cx={x(index)} cy={y(value)} r="2.5">
                <title>{tip}</title>
              </circle>
            )
          ),
        )}
      </g>
    );
  });

  return (
    <figure class="field">
      {title && <figcaption class="field-label">{title}</figcaption>}
      <svg class="chart" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={title ?? t("chart.title")}>
        {ticks.map((tick) => (
          <g key={tick}>
            <line x1={LEFT} x2={WIDTH} y1={y(tick)} y2={y(tick)} />
            <text x={LEFT - 6} y={y(tick) + 3} text-anchor="end">
              {short.format(tick)}
            </text>
          </g>
        ))}
        {labels.map(
          (label, index) =>
            index % every === 0 && (
              <text key={index} x={x(index)} y={HEIGHT - 6} text-anchor="middle">
                {label.length > room ? `${label.slice(0, room - 1)}…` : label}
              </text>
            ),
        )}
        {marks}
      </svg>
      <div class="row wrap hint">
        {series.map(({ name }, which) => (
          <span key={which} class="row">
            <span class="swatch" style={colour(which)} />
            {name}
          </span>
        ))}
      </div>
      <Disclosure class="hint" summary={t("chart.data")}>
        {() => (
          <TableView
            table={{
              columns: [t("chart.label"), ...series.map(({ name }) => name)],
              rows: labels.map((label, index) => [label, ...series.map(({ values }) => values[index] ?? null)]),
            }}
          />
        )}
      </Disclosure>
    </figure>
  );
}
