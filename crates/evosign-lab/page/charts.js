// Turns a report's numbers into ECharts' options.

import { box, el, figure } from "./dom.js";

/** @typedef {import("echarts").EChartsOption} Option */

const COLOURS = ["#2563eb", "#ea580c", "#059669", "#9333ea", "#dc2626", "#0891b2", "#a16207", "#db2777", "#4d7c0f", "#475569", "#4338ca", "#0f766e"];
const BINS = 48;

/** @param {Chart} chart */
export function drawChart(chart) {
  if (chart.kind === "lines") return [canvas(chart.title, curves(chart), 420, chart.series.some(({ name }) => name.length > 55) ? "wide" : "")];
  if (chart.kind === "map") return [canvas(chart.title, cheapestMap(chart), 520, "wide")];
  const height = Math.max(240, 90 + 34 * chart.series.length);
  return [
    canvas(`${chart.title}: histograms`, histograms(chart.series), 380, "wide"),
    canvas(`${chart.title}: quartiles and extremes`, boxes(chart.series), height),
    canvas(`${chart.title}: means and 95% intervals`, means(chart.series), height),
  ];
}

/** It is drawn once it has a width. @param {string} title @param {Option} option */
function canvas(title, option, height = 420, className = "") {
  const area = Object.assign(box("chart"), { role: "img", ariaLabel: title });
  area.style.height = `${height}px`;
  new ResizeObserver(() => {
    const drawn = echarts.getInstanceByDom(area);
    if (!area.isConnected) drawn?.dispose();
    else if (area.clientWidth > 0) {
      (drawn ?? echarts.init(area)).resize();
      echarts.getInstanceByDom(area)?.setOption({ color: COLOURS, animation: false, ...option, ...room(option, area.clientWidth) });
    }
  }).observe(area);
  return el("figure", { className }, el("figcaption", {}, title), area);
}

/** Leaves as many lines above the plot as its legend takes. @param {Option} option @param {number} width */
function room(option, width) {
  const names = /** @type {{ data?: string[] } | undefined} */ (option.legend)?.data ?? [];
  let [lines, used] = [0, Infinity];
  for (const length of names.map((name) => 34 + 6.4 * name.length)) {
    [lines, used] = used + length > width - 10 ? [lines + 1, length] : [lines, used + length];
  }
  return { grid: { left: 56, right: 28, bottom: 48, top: 14 + 22 * lines } };
}

/** @param {{ name: string }[]} series */
function legend(series) {
  return { top: 0, left: 0, itemWidth: 16, itemHeight: 10, itemGap: 10, data: series.map(({ name }) => name) };
}

/** @param {string} name @param {(value: number) => string} [formatter] */
function axis(name, formatter = short) {
  return { name, nameLocation: /** @type {const} */ ("middle"), nameGap: 30, axisLabel: { formatter, hideOverlap: true }, splitLine: { lineStyle: { color: "#e8ecf1" } } };
}

/** @param {number} value */
function short(value) {
  return value.toLocaleString("en", { notation: value >= 1e4 ? "compact" : "standard", maximumSignificantDigits: 3 });
}

/** @param {unknown} value */
function valueFormatter(value) {
  return figure(Number(value));
}

/** Logarithmic where the times span much. @param {number[]} times */
function timeAxis(times) {
  const isWide = Math.max(...times) > 20 * Math.min(...times);
  return { ...axis("microseconds"), ...(isWide ? { type: /** @type {const} */ ("log") } : { type: /** @type {const} */ ("value"), scale: true }) };
}

/** @param {Spread[]} series */
function nameAxis(series) {
  return { type: /** @type {const} */ ("category"), inverse: true, data: series.map(({ name }) => name), axisLabel: { width: 210, overflow: /** @type {const} */ ("break"), fontSize: 11, lineHeight: 13, interval: 0 } };
}

/** @param {LinesChart} chart @returns {Option} */
function curves({ x, x_base, y, series }) {
  return {
    legend: legend(series),
    tooltip: { trigger: "axis", confine: true, valueFormatter, axisPointer: { label: { formatter: ({ value }) => valueFormatter(value) } } },
    xAxis: { type: "log", logBase: x_base, min: "dataMin", max: "dataMax", ...axis(x) },
    yAxis: { type: "log", ...axis(y), nameGap: 42 },
    series: series.map(({ name, points }, at) => ({ type: "line", name, data: points, showSymbol: points.length < 20, lineStyle: { type: at < 5 ? "solid" : "dashed" } })),
  };
}

/** The bins are of equal ratio, since times have long tails. @param {Spread[]} series @returns {Option} */
function histograms(series) {
  const usual = series.map(({ samples }) => samples.toSorted((a, b) => a - b)[Math.floor(0.99 * samples.length)]);
  const least = Math.max(1e-3, Math.min(...series.map(({ summary }) => summary.min))) / 1.02;
  const ratio = Math.log((1.02 * Math.max(...usual)) / least) / BINS;
  const shares = (/** @type {number[]} */ samples) => {
    const bins = Array(BINS).fill(0);
    for (const time of samples) bins[Math.max(0, Math.min(BINS - 1, Math.floor(Math.log(time / least) / ratio)))] += 100 / samples.length;
    return bins;
  };
  const middles = Array.from({ length: BINS }, (_, bin) => figure(least * Math.exp((bin + 0.5) * ratio)));
  return {
    legend: legend(series),
    tooltip: { trigger: "item", confine: true, valueFormatter: (share) => `${valueFormatter(share)}%` },
    xAxis: { type: "category", data: middles, name: "microseconds, in bins of equal ratio; the last takes all beyond", nameLocation: "middle", nameGap: 30 },
    yAxis: { type: "value", ...axis("% of trials"), nameGap: 36 },
    series: series.map(({ name, samples }, at) => ({ type: "bar", name, data: shares(samples).map((share) => share || null), barGap: "-100%", barCategoryGap: "6%", itemStyle: { color: `${COLOURS[at % COLOURS.length]}40`, borderColor: COLOURS[at % COLOURS.length], borderWidth: 1.5 } })),
  };
}

/** @param {Spread[]} series @returns {Option} */
function boxes(series) {
  const data = series.map(({ summary: { min, q1, median, q3, max } }, at) => {
    const colour = COLOURS[at % COLOURS.length];
    return { value: [min, q1, median, q3, max], itemStyle: { borderColor: colour, color: `${colour}33` } };
  });
  return {
    tooltip: { trigger: "item", confine: true, valueFormatter },
    xAxis: timeAxis(data.flatMap(({ value }) => value)),
    yAxis: nameAxis(series),
    series: [{ type: "boxplot", name: "microseconds", data, boxWidth: [8, 18] }],
  };
}

/** @param {Spread[]} series @returns {Option} */
function means(series) {
  // No time is below the least that was seen, and a logarithmic axis has no room for one under zero.
  const intervals = series.map(({ summary: { mean, min, ci95_low, ci95_high } }, at) => [(ci95_low ?? mean) > 0 ? (ci95_low ?? mean) : min, ci95_high ?? mean, at]);
  /** @type {import("echarts").CustomSeriesRenderItem} */
  const renderItem = ({ dataIndex }, api) => {
    const [[from, y], [to]] = [0, 1].map((end) => api.coord([api.value(end), api.value(2)]));
    const points = [[from, y - 6], [from, y + 6], [from, y], [to, y], [to, y - 6], [to, y + 6]];
    return { type: "polyline", shape: { points }, style: { stroke: COLOURS[dataIndex % COLOURS.length], fill: "none", lineWidth: 1.5 } };
  };
  const isCut = series.some(({ summary }) => (summary.ci95_low ?? 1) <= 0);
  const data = series.map(({ summary }, at) => ({ value: summary.mean, itemStyle: { color: COLOURS[at % COLOURS.length] } }));
  return {
    tooltip: { trigger: "item", confine: true, valueFormatter },
    xAxis: { ...timeAxis(intervals.flatMap(([from, to]) => [from, to])), ...(isCut && { name: "microseconds; an interval that passes 0 is cut" }) },
    yAxis: nameAxis(series),
    series: [
      { type: "line", name: "mean", data, symbol: "circle", symbolSize: 7, lineStyle: { color: "#b6c0cc", width: 1 } },
      { type: "custom", name: "95% interval", data: intervals, renderItem, encode: { x: [0, 1], y: 2 } },
    ],
  };
}

/** @param {MapChart} chart @returns {Option} */
function cheapestMap({ y, step, regions, marks }) {
  const power = (/** @type {number} */ exponent) => short(10 ** exponent);
  const range = (/** @type {number} */ along) => {
    const places = regions.flatMap(({ cells }) => cells.map((cell) => cell[along]));
    return { min: Math.round(Math.min(...places)), max: Math.round(Math.max(...places)), interval: 1, axisLine: { onZero: false } };
  };
  /** @type {import("echarts").CustomSeriesRenderItem} */
  const renderItem = ({ seriesIndex }, api) => {
    const corner = (/** @type {number} */ side) => api.coord([Number(api.value(0)) + (side * step) / 2, Number(api.value(1)) + (side * step) / 2]).map(Math.round);
    const [[left, bottom], [right, top]] = [corner(-1), corner(1)];
    const opacity = 0.15 + 0.75 * Math.min(1, Math.log2(Number(api.value(2))));
    return { type: "rect", shape: { x: left, y: top, width: right - left, height: bottom - top }, style: { fill: COLOURS[seriesIndex % COLOURS.length], opacity } };
  };
  const dimensions = ["log R1", "log R2", "the runner-up's cost over this one's"];
  return {
    legend: legend(regions),
    tooltip: { trigger: "item", confine: true, valueFormatter },
    xAxis: { type: "value", ...axis("R1: verifications a signature. Pale is a tie; full colour is half the runner-up's cost", power), ...range(0), splitLine: { show: false } },
    yAxis: { type: "value", ...axis(y, power), ...range(1), nameGap: 42, splitLine: { show: false } },
    series: [
      ...regions.map(({ name, cells }) => ({ type: /** @type {const} */ ("custom"), name, data: cells, renderItem, dimensions, clip: true, progressive: 0, encode: { x: 0, y: 1, tooltip: 2 } })),
      {
        type: "scatter",
        data: marks.map(([name, ...value]) => ({ name, value })),
        silent: true,
        z: 5,
        itemStyle: { color: "#0f172a", borderColor: "#fff", borderWidth: 2, opacity: 1 },
        label: { show: true, formatter: "{b}", position: [12, -18], color: "#0f172a", backgroundColor: "#fffd", padding: [3, 5], borderRadius: 3 },
      },
    ],
  };
}
