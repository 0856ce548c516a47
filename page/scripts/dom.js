// Builds elements. Strings become text nodes, and nothing is ever parsed as markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {...(Child | Child[])} children
 */
export function element(tag, classes, ...children) {
  const node = document.createElement(tag);
  if (classes) node.className = classes;
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

/**
 * @template {Element} Target
 * @param {Target} node
 * @param {Record<string, string | number | boolean>} attributes
 */
export function set(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  return node;
}

/**
 * @param {string} classes
 * @param {() => void} action
 * @param {...(Child | Child[])} children
 */
export function button(classes, action, ...children) {
  const node = set(element("button", classes, ...children), { type: "button" });
  node.addEventListener("click", action);
  return node;
}

export function byId(/** @type {string} */ id) {
  const node = document.getElementById(id);
  if (!node) throw new Error(`the page has no #${id}`);
  return node;
}

/** A message of the compiler's, in which backticks mark code. */
export function prose(/** @type {string} */ text) {
  return text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
}

/** A view's heading, and the sentence that says how to read it. */
export function introduction(/** @type {string} */ title, /** @type {string} */ text) {
  return element("div", "introduction", element("h2", "", title), element("p", "", prose(text)));
}

export function notice(/** @type {string} */ text) {
  return element("p", "notice", prose(text));
}

/**
 * @param {string} classes
 * @param {[term: string, value: Child | Child[]][]} entries Those without a value are dropped.
 */
export function definitions(classes, entries) {
  const present = entries.filter(([, value]) => value);
  return element(
    "dl",
    classes,
    present.map(([term, value]) => element("div", "", element("dt", "", term), element("dd", "", value))),
  );
}

/**
 * @param {string} classes
 * @param {string[]} headings
 * @param {(Child | Child[])[][]} rows The first cell of each heads it.
 */
export function table(classes, headings, rows) {
  const head = element(
    "tr",
    "",
    headings.map((text) => set(element("th", "", text), { scope: "col" })),
  );
  const body = rows.map(([first, ...rest]) =>
    element(
      "tr",
      "",
      set(element("th", "", first), { scope: "row" }),
      // A narrow table has no room for its head, so each cell shows its own heading.
      rest.map((cell, column) => set(element("td", "", cell), { "data-heading": headings[column + 1] })),
    ),
  );
  return element(
    "div",
    "table",
    element("table", classes, element("thead", "", head), element("tbody", "", body)),
  );
}

/** A bar that covers its track from one fraction of it, for another. */
export function span(
  /** @type {string} */ classes,
  /** @type {number} */ from,
  /** @type {number} */ length,
) {
  const node = element("span", `span ${classes}`);
  node.style.left = `${100 * from}%`;
  node.style.width = `${100 * length}%`;
  return node;
}

/**
 * @param {string} label
 * @param {string[]} options
 * @param {import("#selection").Choice<number>} choice
 */
export function chooser(label, options, choice) {
  const select = element(
    "select",
    "",
    options.map((text) => element("option", "", text)),
  );
  select.addEventListener("change", () => choice.choose(select.selectedIndex));
  choice.follow((index) => (select.selectedIndex = clamp(index, options.length)));
  return options.length > 1 && element("label", "chooser", label, select);
}

/** Scrolls as little as it takes. On a phone that moves the whole page. */
export function bringIntoView(/** @type {Element | undefined} */ node) {
  node?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** Scrolls the pane that holds a node, and only if the node is out of sight. */
export function reveal(/** @type {Element | undefined} */ node) {
  const pane = node?.closest(".scroller");
  if (!node || !pane) return;
  const [inner, outer] = [node.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (inner.top < outer.top + 2 * inner.height || inner.bottom > outer.bottom) {
    pane.scrollTop += inner.top - outer.top - outer.height / 3;
  }
}

/** Gives a class to `nodes`, and takes it from the rest of `root`. */
export function only(
  /** @type {Element} */ root,
  /** @type {string} */ name,
  /** @type {Iterable<Element>} */ nodes,
) {
  for (const node of root.querySelectorAll(`.${name}`)) node.classList.remove(name);
  for (const node of nodes) node.classList.add(name);
}

export function clamp(/** @type {number} */ index, /** @type {number} */ length) {
  return Math.max(0, Math.min(length - 1, index));
}
