// Builds elements. Text goes in only as text nodes, so that nothing in it is ever markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  return fill(element, ...children);
}

/**
 * @template {HTMLElement} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  return parent;
}

/** @param {string} className @param {...Child} children */
export function box(className, ...children) {
  return el("div", { className }, ...children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} label @param {string} name @param {BlobPart | null | undefined} contents */
export function saveButton(label, name, contents) {
  const onclick = () => {
    // Without the mark, spreadsheets do not take CSV for UTF-8.
    const blob = new Blob([name.endsWith(".csv") ? "\ufeff" : "", contents ?? ""]);
    const link = el("a", { href: URL.createObjectURL(blob), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  };
  return el("button", { type: "button", onclick, disabled: contents == null }, label);
}

/** Three significant digits, or all that stand before the point. @param {number} number */
export function figure(number) {
  const isLong = Math.abs(number) >= 100;
  return number.toLocaleString("en", isLong ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}
