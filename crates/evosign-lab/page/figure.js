// The frame around a chart, and what all charts share: colours and tooltips.
//
// Legends and the titles of axes are ordinary text beside the canvas, so that they wrap at any
// width and are never cut.

import { box, el } from "./dom.js";

/**
 * @typedef {object} Plot
 * @property {string} title
 * @property {string} x The title of the horizontal axis.
 * @property {string} [y] The title of the vertical axis.
 * @property {string[]} [legend] The names of the series that can be switched off and on.
 * @property {string} [note] How to read the chart.
 * @property {boolean} [isWide] Whether it takes a row to itself.
 * @property {(width: number) => number} height
 * @property {(width: number) => import("echarts").EChartsOption} option
 */

const COLOURS = ["#2563eb", "#ea580c", "#059669", "#9333ea", "#dc2626", "#0891b2", "#a16207", "#db2777", "#65a30d", "#475569", "#312e81", "#eab308"];
/** The plot shrinks until its labels are within the outer bounds. */
const GRID = { left: 8, right: 16, top: 12, bottom: 8, outerBounds: { left: 4, right: 2, top: 2, bottom: 6 } };
/** Each name's place among all that this page has drawn. @type {Map<string, number>} */
const colourPlaces = new Map();

/** The one colour of a scheme, in every chart and every run. @param {string} name */
export function colourOf(name, opacity = 1) {
  const place = colourPlaces.get(name) ?? colourPlaces.size;
  colourPlaces.set(name, place);
  // Steps of the golden angle keep neighbours far apart in hue, however many there are.
  const colour = COLOURS[place] ?? `hsl(${Math.round(place * 137.5) % 360}, 70%, ${[30, 42, 54][place % 3]}%)`;
  return echarts.color.modifyAlpha(colour, opacity);
}

/**
 * A tooltip with a heading and named figures. It is built of text nodes, since names come from users' files.
 * @param {(point: any) => [string, [string, string][]]} describe
 * @param {"item" | "axis"} [trigger]
 * @returns {import("echarts").TooltipComponentOption}
 */
export function tooltip(describe, trigger = "item") {
  const formatter = (/** @type {unknown} */ point) => {
    const [heading, figures] = describe(point);
    return box("tip", el("strong", {}, heading), el("dl", {}, ...figures.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)])));
  };
  return { trigger, confine: true, formatter };
}

/** The chart is drawn once it has a width. @param {Plot} plot */
export function drawFigure({ title, x, y, legend = [], note, isWide, height, option }) {
  const area = Object.assign(box("chart"), { role: "img", ariaLabel: title });
  const hiddenNames = new Set();
  const draw = () => {
    const drawn = echarts.getInstanceByDom(area);
    if (!area.isConnected) return drawn?.dispose();
    const width = area.clientWidth;
    if (width === 0) return;
    area.style.height = `${height(width)}px`;
    const selected = Object.fromEntries(legend.map((name) => [name, !hiddenNames.has(name)]));
    const chart = drawn ?? echarts.init(area);
    chart.resize();
    chart.setOption({ animation: false, legend: { show: false, selected }, grid: GRID, ...option(width) });
  };
  // Drawing sets the height, which must not happen inside the observer's own callback.
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(area);

  const switches = legend.map((name) => {
    const swatch = el("i");
    swatch.style.background = colourOf(name);
    const button = el("button", { type: "button", ariaPressed: "true" }, swatch, name);
    button.onclick = () => {
      if (!hiddenNames.delete(name)) hiddenNames.add(name);
      button.ariaPressed = String(!hiddenNames.has(name));
      draw();
    };
    return button;
  });
  return el(
    "figure",
    { className: isWide ? "wide" : "" },
    el("figcaption", {}, title),
    switches.length > 0 && box("legend", ...switches),
    box("plot", y && box("axis-title upright", y), area),
    box("axis-title", x),
    note && el("p", { className: "note" }, note),
  );
}
