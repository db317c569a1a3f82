// Turns a report's numbers into ECharts' options.

import { figure } from "./dom.js";
import { colourOf, drawFigure, tooltip } from "./figure.js";

/** @typedef {import("./figure.js").Plot} Plot */
/** @typedef {import("echarts").CustomSeriesRenderItem} RenderItem */

const BINS = 48;
/** The letters and the lines of a scheme's name on an axis, in pixels. */
const [FONT_SIZE, LINE_HEIGHT] = [11, 13];

/** @param {Chart} chart */
export function drawChart(chart) {
  if (chart.kind === "lines") return [drawFigure(curves(chart))];
  if (chart.kind === "map") return [drawFigure(cheapestMap(chart))];
  return [histograms(chart), boxes(chart), means(chart)].map(drawFigure);
}

/** @param {LinesChart} chart @returns {Plot} */
function curves({ title, x, x_base, y, series }) {
  const legend = series.map(({ name }) => name);
  /** @param {{ seriesName: string, value: number[] }[]} points @returns {[string, [string, string][]]} */
  const describe = (points) => [`${x} = ${figure(points[0].value[0])}; ${y}:`, points.map(({ seriesName, value }) => [seriesName, figure(value[1])])];
  const option = () => ({
    tooltip: tooltip(describe, "axis"),
    xAxis: { ...numberAxis("log"), logBase: x_base, min: "dataMin", max: "dataMax" },
    yAxis: axisFor(series.flatMap(({ points }) => points.map((point) => point[1])), 5),
    series: series.map(({ name, points }) => ({ type: /** @type {const} */ ("line"), name, data: points, color: colourOf(name), showSymbol: points.length < 20 })),
  });
  return { title, x, y, legend, isWide: legend.some((name) => name.length > 55), height: (width) => Math.min(340, width), option };
}

/** The bins are of equal ratio, since times have long tails. @param {SpreadChart} chart @returns {Plot} */
function histograms({ title, series }) {
  const usual = series.map(({ samples }) => samples.toSorted((a, b) => a - b)[Math.floor(0.99 * samples.length)]);
  const least = Math.max(1e-3, Math.min(...series.map(({ summary }) => summary.min))) / 1.02;
  const ratio = Math.log((1.02 * Math.max(...usual)) / least) / BINS;
  const timeAt = (/** @type {number} */ bin) => figure(least * Math.exp(bin * ratio));
  const shares = (/** @type {number[]} */ samples) => {
    const bins = Array(BINS).fill(0);
    for (const time of samples) bins[Math.max(0, Math.min(BINS - 1, Math.floor(Math.log(time / least) / ratio)))] += 100 / samples.length;
    return bins.map((share) => share || null);
  };
  const tip = tooltip(({ seriesName, dataIndex: bin, value }) => [
    seriesName,
    [["time", bin === BINS - 1 ? `${timeAt(bin)} µs or more` : `${timeAt(bin)} to ${timeAt(bin + 1)} µs`], ["share of trials", `${figure(value)}%`]],
  ]);
  /** @type {Plot["option"]} */
  const option = () => ({
    tooltip: tip,
    xAxis: { type: "category", data: Array.from({ length: BINS }, (_, bin) => timeAt(bin + 0.5)) },
    yAxis: numberAxis("value"),
    series: series.map(({ name, samples }) => ({ type: "bar", name, data: shares(samples), barGap: "-100%", barCategoryGap: "6%", color: colourOf(name, 0.25), itemStyle: { borderColor: colourOf(name), borderWidth: 1.5 } })),
  });
  const x = "microseconds, in bins of equal ratio; the last takes all beyond";
  return { title: `${title}: histograms`, x, y: "% of trials", legend: series.map(({ name }) => name), isWide: true, height: (width) => Math.min(300, width), option };
}

/** @param {SpreadChart} chart @returns {Plot} */
function boxes({ title, series }) {
  const names = ["least", "lower quartile", "median", "upper quartile", "greatest"];
  const data = series.map(({ name, summary: { min, q1, median, q3, max } }) => ({ value: [min, q1, median, q3, max], itemStyle: { borderColor: colourOf(name), color: colourOf(name, 0.2) } }));
  const times = data.map(({ value }) => [...value]);
  /** @type {Plot["option"]} */
  const option = (width) => ({
    tooltip: tooltip(({ dataIndex }) => [series[dataIndex].name, names.map((name, at) => [name, `${figure(times[dataIndex][at])} µs`])]),
    xAxis: axisFor(times.flat(), 20),
    yAxis: nameAxis(series, width),
    series: [{ type: "boxplot", data, boxWidth: [8, 18] }],
  });
  return { title: `${title}: quartiles and extremes`, x: "microseconds", height: (width) => heightOfRows(series, width), option };
}

/** @param {SpreadChart} chart @returns {Plot} */
function means({ title, series }) {
  // No time is below the least that was seen, and a logarithmic axis has no room for one under zero.
  const intervals = series.map(({ summary: { mean, min, ci95_low, ci95_high } }, at) => [(ci95_low ?? mean) > 0 ? (ci95_low ?? mean) : min, ci95_high ?? mean, at]);
  /** @type {RenderItem} */
  const renderItem = ({ dataIndex }, api) => {
    const [[from, y], [to]] = [0, 1].map((end) => api.coord([api.value(end), api.value(2)]));
    const points = [[from, y - 6], [from, y + 6], [from, y], [to, y], [to, y - 6], [to, y + 6]];
    return { type: "polyline", shape: { points }, style: { stroke: colourOf(series[dataIndex].name), fill: "none", lineWidth: 1.5 } };
  };
  const tip = tooltip(({ dataIndex }) => {
    const { name, summary: { mean, ci95_low: low, ci95_high: high } } = series[dataIndex];
    return [name, [["mean", `${figure(mean)} µs`], ["95% interval", low === null || high === null ? "needs two trials" : `${figure(low)} to ${figure(high)} µs`]]];
  });
  const data = series.map(({ name, summary }) => ({ value: summary.mean, itemStyle: { color: colourOf(name) } }));
  /** @type {Plot["option"]} */
  const option = (width) => ({
    tooltip: tip,
    xAxis: axisFor(intervals.flatMap(([from, to]) => [from, to]), 20),
    yAxis: nameAxis(series, width),
    series: [
      { type: "line", data, symbol: "circle", symbolSize: 7, lineStyle: { color: "#b6c0cc", width: 1 } },
      { type: "custom", data: intervals, renderItem, encode: { x: [0, 1], y: 2 } },
    ],
  });
  const note = series.some(({ summary }) => (summary.ci95_low ?? 1) <= 0) ? "An interval that passes 0 is drawn from the least time." : undefined;
  return { title: `${title}: means and 95% intervals`, x: "microseconds", note, height: (width) => heightOfRows(series, width), option };
}

/** @param {MapChart} chart @returns {Plot} */
function cheapestMap({ title, y, step, regions, marks }) {
  const x = "R1: verifications a signature";
  const powerAxis = (/** @type {number} */ along) => {
    const places = regions.flatMap(({ cells }) => cells.map((cell) => cell[along]));
    const range = { min: Math.round(Math.min(...places)), max: Math.round(Math.max(...places)), interval: 1 };
    return { ...numberAxis("value", (exponent) => short(10 ** exponent)), ...range, axisLine: { onZero: false }, splitLine: { show: false } };
  };
  /** @param {string} name @returns {RenderItem} */
  const renderCell = (name) => (_, api) => {
    const corner = (/** @type {number} */ side) => api.coord([Number(api.value(0)) + (side * step) / 2, Number(api.value(1)) + (side * step) / 2]).map(Math.round);
    const [[left, bottom], [right, top]] = [corner(-1), corner(1)];
    const opacity = 0.15 + 0.75 * Math.min(1, Math.log2(Number(api.value(2))));
    return { type: "rect", shape: { x: left, y: top, width: right - left, height: bottom - top }, style: { fill: colourOf(name), opacity } };
  };
  const tip = tooltip(({ seriesName, value: [r1, r2, lead] }) => [seriesName, [[x, figure(10 ** r1)], [y, figure(10 ** r2)], ["the runner-up's cost", `${figure(lead)} times this one's`]]]);
  /** @type {Plot["option"]} */
  const option = () => ({
    tooltip: tip,
    xAxis: powerAxis(0),
    yAxis: powerAxis(1),
    series: [
      ...regions.map(({ name, cells }) => ({ type: /** @type {const} */ ("custom"), name, data: cells, color: colourOf(name), renderItem: renderCell(name), clip: true, progressive: 0, encode: { x: 0, y: 1 } })),
      {
        type: "scatter",
        // A label stands on the side of its mark that has room.
        data: marks.map(([name, ...value]) => ({ name, value, label: { position: value[1] > 3 ? "bottom" : "top" } })),
        silent: true,
        z: 5,
        itemStyle: { color: "#0f172a", borderColor: "#fff", borderWidth: 2, opacity: 1 },
        label: { show: true, formatter: "{b}", color: "#0f172a", backgroundColor: "#fffd", padding: [3, 5], borderRadius: 3 },
      },
    ],
  });
  const note = "Pale is a tie; full colour is half the runner-up's cost.";
  return { title, x, y, note, legend: regions.map(({ name }) => name), isWide: true, height: (width) => Math.min(400, width), option };
}

/** @template {"log" | "value"} Type @param {Type} type @param {(value: number) => string} [formatter] */
function numberAxis(type, formatter = short) {
  return { type, axisLabel: { formatter, hideOverlap: true }, splitLine: { lineStyle: { color: "#e8ecf1" } } };
}

/** Logarithmic if the greatest value is over `span` times the least. @param {number[]} values @param {number} span */
function axisFor(values, span) {
  return Math.max(...values) > span * Math.min(...values) ? numberAxis("log") : { ...numberAxis("value"), scale: true };
}

/** @param {Spread[]} series @param {number} width The chart's. */
function nameAxis(series, width) {
  const formatter = (/** @type {string} */ name) => linesOfName(name, width).join("\n");
  const axisLabel = { width: widthOfNames(width), overflow: /** @type {const} */ ("break"), formatter, fontSize: FONT_SIZE, fontFamily: "sans-serif", lineHeight: LINE_HEIGHT, interval: 0 };
  return { type: /** @type {const} */ ("category"), inverse: true, data: series.map(({ name }) => name), axisLabel };
}

/** @param {number} width The chart's. */
function widthOfNames(width) {
  return Math.min(210, Math.round(0.45 * width));
}

/** Breaks a name at its blanks, where ECharts would also break before a comma. @param {string} name @param {number} width The chart's. */
function linesOfName(name, width) {
  const fits = (/** @type {string} */ line) => echarts.format.getTextRect(line, `${FONT_SIZE}px sans-serif`).width < widthOfNames(width) - 6;
  // The `e` of an RSA key stays with its value.
  const [first, ...words] = name.split(/(?<! e) /);
  const lines = [first];
  for (const word of words) {
    if (fits(`${lines.at(-1)} ${word}`)) lines[lines.length - 1] += ` ${word}`;
    else lines.push(word);
  }
  return lines;
}

/** Gives each row the lines that the longest name wraps to. @param {Spread[]} series @param {number} width */
function heightOfRows(series, width) {
  const lines = Math.max(...series.map(({ name }) => linesOfName(name, width).length));
  return Math.max(180, 40 + series.length * LINE_HEIGHT * (lines + 1));
}

/** @param {number} value */
function short(value) {
  // Four digits, so that a tick at 1,024 says so.
  return value.toLocaleString("en", { notation: value >= 1e4 ? "compact" : "standard", maximumSignificantDigits: 4 });
}
