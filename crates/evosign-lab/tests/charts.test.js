// Advice, tooltips, colours, and what fits on which screen.

/* global document, echarts, innerWidth */

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { button, input, load, makeSmallKeys, page, press, see, seeCharts, shown, signNumbered, submit, visit } from "./driver.js";

const LONG_NAME = "product(isum(11, ecdsa-p256), product(isum(11, ecdsa-p256), isum(10, ecdsa-p256)))";
writeFileSync("costs.csv", `scheme,keygen,sign,verify,update\nloser,900,900,900,900\n<img src=x>,862,27.6,1.03,900\n"${LONG_NAME}",6.72,6.81,13.6,20\n`);

async function advise() {
  await visit("Trade-offs");
  await load("Import costs", "costs.csv", "Costs come from");
  await submit("Advise");
  await seeCharts(3);
}

async function measure() {
  await visit("Schemes");
  await input("Schemes, one a line").fill("ed25519\nproduct(isum(2, ed25519), isum(2, ed25519))");
  await input("Periods").fill("4");
  await submit("Measure");
  await seeCharts(3);
}

/** @param {string} title */
const chart = (title) => shown(page.getByRole("img", { name: title }));

/** The text of a chart's tooltip on one point. @param {string} title @param {number} seriesIndex @param {number} dataIndex */
async function tooltipOf(title, seriesIndex, dataIndex) {
  await chart(title).evaluate((area, point) => echarts.getInstanceByDom(area).dispatchAction({ type: "showTip", ...point }), { seriesIndex, dataIndex });
  return (await chart(title).locator(".tip").innerText()).replace(/\s+/g, " ");
}

/** Each series' colour, by its name. @param {string} title @returns {Promise<Record<string, string>>} */
function coloursOf(title) {
  return chart(title).evaluate((area) => Object.fromEntries(echarts.getInstanceByDom(area).getOption().series.flatMap(({ name, color }) => (color ? [[name, color]] : []))));
}

/** Runs in the page: whatever sticks out of the window, and any text that sticks out of its chart. */
function whatIsCut() {
  const cut = [];
  if (document.documentElement.scrollWidth > innerWidth) cut.push("the page");
  for (const part of document.querySelectorAll("figure, figure *:not(.chart *), caption, .failure, #progress, #cancel")) {
    const { left, right } = part.getBoundingClientRect();
    if (part.checkVisibility() && (left < 0 || right > innerWidth || (!part.matches(".chart") && part.scrollWidth > part.clientWidth + 1))) cut.push(part.textContent);
  }
  for (const area of [...document.querySelectorAll(".chart")].filter((each) => each.checkVisibility())) {
    const texts = echarts.getInstanceByDom(area).getZr().storage.getDisplayList(true).filter(({ type, style }) => type === "tspan" && style.text);
    if (texts.length === 0) cut.push(`${area.ariaLabel} has no labels`);
    for (const text of texts) {
      const bounds = text.getBoundingRect().clone();
      bounds.applyTransform(text.getComputedTransform());
      const { x, y, width, height } = bounds;
      if (x < -1 || y < -1 || x + width > area.clientWidth + 1 || y + height > area.clientHeight + 1) cut.push(`${text.style.text} in ${area.ariaLabel}`);
    }
  }
  return cut;
}

test("the advice is the headline, with the map beside it", async () => {
  await advise();
  const [advice, map, table] = await Promise.all([page.getByRole("heading", { name: `Use ${LONG_NAME}.` }), chart("the cheapest scheme"), shown(page.getByRole("table"))].map((part) => part.boundingBox()));
  assert.ok(advice.x + advice.width <= map.x && map.y < advice.y + advice.height + 100, "the map stands to the right of the advice");
  assert.ok(map.y + map.height < table.y, "both come before the ranking");
});

test("a limit that no open-ended key meets says which number of periods would", async () => {
  await input("Post-quantum").check();
  await input("Most bytes a signature").fill("8000");
  await submit("Advise");
  await see("any number of periods up to 16384 gives one that fits");
  await see("Taller trees fit too");
});

test("tooltips name their numbers, give both ends of an interval, and keep names as text", async () => {
  await measure();
  for (const series of [0, 1]) assert.match(await tooltipOf("95% intervals", series, 0), /^ed25519 mean [\d.,]+ µs 95% interval -?[\d.,]+ to [\d.,]+ µs$/);
  assert.match(await tooltipOf("quartiles", 0, 0), /^ed25519 least .+ lower quartile .+ median .+ upper quartile .+ greatest [\d.,]+ µs$/);
  assert.match(await tooltipOf("histograms", 0, 0), /^ed25519 time [\d.,]+ to [\d.,]+ µs share of trials/);
  await advise();
  assert.match(await tooltipOf("the cheapest scheme", 0, 0), /R1: verifications a signature 0.001 R2\*: signatures an update 1 the runner-up's cost [\d.]+ times/);
  assert.match(await tooltipOf("M1:", 0, 24), /^R1: verifications a signature = 1; cost: .*<img src=x> 28.6/);
  assert.equal(await page.locator("img").count(), 0);
});

test("a scheme keeps its colour across charts, tabs and runs", async () => {
  await advise();
  const colours = await coloursOf("M1:");
  assert.equal(new Set(Object.values(colours)).size, 3);
  await input("Example use").selectOption("ca");
  await submit("Advise");
  await see("Use <img src=x>.");
  await seeCharts(3);
  assert.deepEqual(await coloursOf("M2*:"), colours);
  assert.deepEqual({ ...(await coloursOf("the cheapest scheme")), loser: colours.loser }, colours);

  await measure();
  const { ed25519, ...evolving } = await coloursOf("keygen: histograms");
  // A plain scheme has no update, so there the second scheme comes first.
  await page.getByRole("tab", { name: "update", exact: true }).click();
  await seeCharts(3);
  assert.deepEqual(await coloursOf("update: histograms"), evolving);
  assert.notEqual(ed25519, Object.values(evolving)[0]);
});

test("an axis of sizes gives them exactly", async () => {
  await visit("Flows");
  await input("Size").selectOption("quick");
  await submit("Measure");
  await chart("Table 3").locator("canvas").waitFor();
  const labels = await chart("Table 3").evaluate((area) => echarts.getInstanceByDom(area).getZr().storage.getDisplayList(true).map(({ style }) => style.text));
  for (const size of ["128", "1,024", "8,192"]) assert.ok(labels.includes(size), size);
});

for (const width of [768, 375]) {
  test(`at ${width} pixels, Remove stays beside its row and no line of a name starts with a comma`, async () => {
    await page.setViewportSize({ width, height: 800 });
    await makeSmallKeys();
    const [exponent, remove] = await Promise.all([input("Exponent").boundingBox(), button("Remove").boundingBox()]);
    assert.ok(Math.abs(exponent.y - remove.y) < 2);
    await signNumbered(2);
    await seeCharts(3);
    const lines = await chart("quartiles").evaluate((area) => echarts.getInstanceByDom(area).getZr().storage.getDisplayList(true).flatMap(({ style }) => style.text ?? []));
    assert.ok(lines.some((line) => line.includes("e full,")));
    assert.deepEqual(lines.filter((line) => /^\s*,/.test(line)), []);
  });
}

for (const width of [1280, 768, 360]) {
  test(`nothing is cut at ${width} pixels`, async () => {
    await page.setViewportSize({ width, height: 800 });
    for (const fillView of [advise, makeSmallKeys, measure]) {
      await fillView();
      await seeCharts(3);
      assert.deepEqual(await page.evaluate(whatIsCut), [], fillView.name);
    }
    await input("Schemes, one a line").fill("x".repeat(60));
    await submit("Measure");
    await see("unknown scheme");
    assert.deepEqual(await page.evaluate(whatIsCut), [], "a long error");
    await input("Schemes, one a line").fill("isum(32, ed25519)");
    await press("Measure");
    await see("walking keys");
    assert.deepEqual(await page.evaluate(whatIsCut), [], "the bar of progress");
  });
}
