import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { getBody, api } from "../../api/client";
import { useLive } from "../../api/live";
import type { Series } from "../../api/types";
import { formatDuration, formatLocalTime } from "../../text/time";
import { formatNumber, sum } from "../../text/format";
import { Panel, Tabs, Loading } from "../../ui/parts";
import { getCurrentHref } from "../../ui/route";
import { type Bar, Chart } from "./Chart";

const ranges = ["10m", "1h", "6h", "1d", "7d", "30d"];
const maxBars = 96;

/** Joins points into bars that are wide enough to see, and that keep their boundaries as time passes. */
function makeBars({ step, points }: Series): { bars: Bar[]; width: number } {
  const width = step * ([1, 2, 3, 6].find((joined) => points.length / joined <= maxBars) ?? 12);
  const bars = new Map<number, Bar>();
  for (const { at, parked, resolved } of points) {
    const start = Math.floor(Date.parse(at) / width) * width;
    const bar = bars.get(start);
    bars.set(start, { start, parked: parked + (bar?.parked ?? 0), resolved: resolved + (bar?.resolved ?? 0) });
  }
  return { bars: [...bars.values()], width };
}

function Plot({ series, range }: { series: Series; range: string }): VNode {
  const { bars, width } = useMemo(() => makeBars(series), [series]);
  const [pointed, setPointed] = useState<number | null>(null);
  const bar = pointed === null ? undefined : bars[pointed];
  const counted = bar ? [bar] : bars;
  return (
    <figure class="trend">
      <figcaption>
        <span class="parked">{formatNumber(sum(counted, (item) => item.parked))} parked</span>{" "}
        <span class="resolved">{formatNumber(sum(counted, (item) => item.resolved))} resolved</span>{" "}
        <span class="quiet">
          {bar ? `in ${formatDuration(width)} from ${formatLocalTime(bar.start)}` : `in the last ${range}`}
        </span>
      </figcaption>
      <Chart bars={bars} width={width} onPoint={setPointed} />
    </figure>
  );
}

export function Trend({ range = "1h" }: { range?: string }): VNode {
  const loaded = useLive(range, (signal) => getBody(api.GET("/v1/series", { params: { query: { range } }, signal })), {
    maxInterval: 10_000,
    minInterval: 1000,
  });
  const tabs = ranges.map((item) => ({
    content: item,
    href: getCurrentHref({ range: item }),
    current: item === range,
  }));
  return (
    <Panel title="Over time" tools={<Tabs label="Time range" variant="segments" tabs={tabs} />}>
      {loaded.data ? <Plot series={loaded.data} range={range} /> : <Loading loaded={loaded} />}
    </Panel>
  );
}
