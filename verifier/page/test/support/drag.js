// Drags files and folders from disk onto a page. WebDriver has no command for that, so each browser is
// asked in its own way.
//
// Firefox can run a drag only in a window, which `FIREFOX_WINDOW=1 xvfb-run npm run test:page` gives it.
// Without one the drag is imitated, which leaves out the browser's listing of a dropped folder.

import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";

/** @import { Page } from "puppeteer-core" */

export const FIREFOX_HAS_WINDOW = Boolean(process.env.FIREFOX_WINDOW);

const PLACE = { x: 300, y: 300 };

/**
 * @param {Page} page
 * @param {string[]} files
 */
export async function dragInChromium(page, files) {
  const session = await page.createCDPSession();
  /** @param {"dragEnter" | "dragOver" | "drop"} type */
  const send = (type) => session.send("Input.dispatchDragEvent", { type, ...PLACE, data: { items: [], files, dragOperationsMask: 1 } });
  await send("dragEnter");
  await page.waitForSelector("body.dragging");
  // The page has now laid its folder input under the pointer. One move enters that, and the next is over it.
  await send("dragOver");
  await send("dragOver");
  await send("drop");
  await session.detach();
}

/**
 * @param {Page} page
 * @param {string[]} files
 */
export async function dragInFirefox(page, files) {
  if (!FIREFOX_HAS_WINDOW) return imitateDrag(page, files);
  // Puppeteer has no public way to send a command that only Firefox knows.
  const { connection } = /** @type {any} */ (page.browser());
  const { result: tree } = await connection.send("browsingContext.getTree", { "moz:scope": "chrome", maxDepth: 0 });
  const { result } = await connection.send("script.evaluate", {
    expression: `(${FIREFOX_DRAG})(${JSON.stringify(files)}, ${JSON.stringify(PLACE)})`,
    target: { context: tree.contexts[0].context },
    awaitPromise: true,
  });
  if (result.type !== "success") throw new Error(result.exceptionDetails.text);
}

/**
 * Drops copies of small text files, each named by its path from the dropped folder.
 * @param {Page} page
 * @param {string[]} files
 */
function imitateDrag(page, files) {
  const copies = files.flatMap((file) => copiesUnder(file, basename(file)));
  return page.evaluate((copies) => {
    const dataTransfer = new DataTransfer();
    for (const { name, text } of copies) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, copies);
}

/**
 * @param {string} path
 * @param {string} name
 * @returns {{ name: string, text: string }[]}
 */
function copiesUnder(path, name) {
  if (statSync(path).isFile()) return [{ name, text: readFileSync(path, "utf8") }];
  return readdirSync(path).flatMap((child) => copiesUnder(join(path, child), `${name}/${child}`));
}

/** Runs in Firefox's own window, which hands the events on to the page. */
const FIREFOX_DRAG = `(paths, { x, y }) => {
  const browser = gBrowser.selectedBrowser;
  const box = browser.getBoundingClientRect();
  const data = new DataTransfer().mozCloneForEvent("ondragstart");
  paths.forEach((path, place) => {
    const file = Cc["@mozilla.org/file/local;1"].createInstance(Ci.nsIFile);
    file.initWithPath(path);
    data.mozSetDataAt("application/x-moz-file", file, place);
  });
  const service = Cc["@mozilla.org/widget/dragservice;1"].getService(Ci.nsIDragService);
  service.startDragSessionForTests(window, Ci.nsIDragService.DRAGDROP_ACTION_COPY);
  const session = service.getCurrentSession(window);
  session.dataTransfer = data;
  for (const type of ["dragenter", "dragover", "drop"]) {
    const event = document.createEvent("DragEvent");
    event.initDragEvent(type, true, true, window, 0, browser.screenX + x, browser.screenY + y, box.left + x, box.top + y, false, false, false, false, 0, null, data);
    windowUtils.dispatchDOMEventViaPresShellForTesting(browser, event);
  }
  session.endDragSession(true);
}`;
