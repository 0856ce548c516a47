// Decides who gets a key, and says so at the foot of the page.
//
// The arrows are the present view's, unless the focus is on something that has its own use for them.

import { byId, element } from "#dom";

/** @typedef {{hint: [keys: string, does: string][], actions?: Record<string, () => void>}} Keys */

/** @type {Keys} */
const SCROLLING = { hint: [["← → ↑ ↓", "scroll"]] };
/** @type {Keys} */
const CHOOSING = { hint: [["↑ ↓", "choose"]] };

/** @type {WeakMap<Element, Keys & {isShared: boolean}>} */
const claims = new WeakMap();
/** @type {Keys} */
let ofPage = { hint: [] };
/** @type {Keys | undefined} */
let ofView;

/** For while the focus is in `node`. If they are shared, the view keeps its other keys. */
export function claimKeys(/** @type {Element} */ node, /** @type {Keys} */ keys, isShared = false) {
  claims.set(node, { ...keys, isShared });
}

export function setViewKeys(/** @type {Keys | undefined} */ keys) {
  ofView = keys;
  showHints();
}

/** `keys` hold everywhere. */
export function startKeys(/** @type {Keys} */ keys) {
  ofPage = keys;
  addEventListener("keydown", (event) => {
    const action = inForce().find(({ actions }) => actions?.[event.key])?.actions?.[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
  for (const type of ["focusin", "focusout", "resize"]) addEventListener(type, showHints);
}

function inForce() {
  const focus = document.activeElement;
  const view = ofView ? [ofView] : [];
  if (focus instanceof HTMLSelectElement) return [ofPage, CHOOSING];
  for (let node = focus; node; node = node.parentElement) {
    const claim = claims.get(node);
    if (claim) return [ofPage, claim, ...(claim.isShared ? view : [])];
  }
  const scrollsSideways = focus && focus !== document.body && focus.scrollWidth > focus.clientWidth;
  return [ofPage, ...(scrollsSideways && getComputedStyle(focus).overflowX === "auto" ? [SCROLLING] : view)];
}

function showHints() {
  const hints = inForce().flatMap(({ hint }) => hint);
  byId("keys").replaceChildren(
    ...hints.map(([keys, does]) => element("span", "", element("kbd", "", keys), ` ${does}`)),
  );
}
