import "uplot/dist/uPlot.min.css";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { formatLocalTime } from "../../text/time";

export interface Bar {
  start: number;
  parked: number;
  resolved: number;
}

interface Props {
  bars: Bar[];
  /** Of a bar, in milliseconds. */
  width: number;
  onPoint: (bar: number | null) => void;
}

const day = 86_400_000;
const compact = new Intl.NumberFormat("en", { notation: "compact" });

function makePlotOptions(box: HTMLElement, onPoint: Props["onPoint"]): uPlot.Options {
  const getColor = (name: string) => (): string => getComputedStyle(box).getPropertyValue(name);
  const bars = (name: string): uPlot.Series => ({
    fill: getColor(name),
    width: 0,
    points: { show: false },
    paths: uPlot.paths.bars?.({ size: [0.8, Infinity] }),
  });
  const axis = {
    stroke: getColor("--quiet"),
    font: `11px ${getComputedStyle(box).fontFamily}`,
    ticks: { show: false },
  };
  return {
    width: box.clientWidth,
    height: box.clientHeight,
    ms: 1,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    scales: {
      x: {
        range: ({ data: [[first = 0, second = 0]] }, from, to) => [
          from - (second - first) / 2,
          to + (second - first) / 2,
        ],
      },
      y: { range: (_, min, max) => [Math.min(min, -max / 4, -1) * 1.1, Math.max(max, 2) * 1.1] },
    },
    series: [{}, bars("--parked"), bars("--resolved")],
    axes: [
      {
        ...axis,
        size: 24,
        space: 70,
        grid: { show: false },
        values: (_, times, _axis, _space, step) =>
          times.map((time) => (step < day ? formatLocalTime(time).slice(11, 16) : formatLocalTime(time).slice(5, 10))),
      },
      {
        ...axis,
        size: 42,
        incrs: [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power)),
        grid: { stroke: getColor("--line"), width: 1 },
        values: (_, counts) => counts.map((value) => compact.format(Math.abs(value))),
      },
    ],
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)] },
  };
}

/** Parkings rise from the line, and resolutions hang below it. Its caption says the same in words. */
export function Chart({ bars, width, onPoint }: Props): VNode {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const chart = (plot.current = new uPlot(makePlotOptions(element, onPoint), [[], [], []], element));
    const resizePlot = (): void => chart.setSize({ width: element.clientWidth, height: element.clientHeight });
    const resizing = new ResizeObserver(resizePlot);
    resizing.observe(element);
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", resizePlot);
    return () => {
      scheme.removeEventListener("change", resizePlot);
      resizing.disconnect();
      chart.destroy();
    };
  }, []);

  useLayoutEffect(() => {
    const middles = bars.map(({ start }) => start + width / 2);
    plot.current?.setData([
      middles,
      bars.map(({ parked }) => parked || null),
      bars.map(({ resolved }) => -resolved || null),
    ]);
  }, [bars]);

  return <div class="chart" ref={box} aria-hidden />;
}
