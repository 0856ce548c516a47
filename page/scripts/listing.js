// A pane of generated code, whose lines follow and choose the line of C.

import { element, only, reveal, set } from "#dom";
import { number } from "#format";
import { chosenLine } from "#selection";

/**
 * @param {string} id
 * @param {string} title
 * @param {import("#data").Row[]} rows
 */
export function drawListing(id, title, rows) {
  /** @type {Map<string, HTMLElement[]>} */
  const byPlace = new Map();
  const hasCounts = rows.some(([, , count]) => count);
  const lines = rows.map(([text, place, count], index) => {
    const isRepeat = String(place) === String(rows[index - 1]?.[1]);
    const origin = element("span", "number", place && !isRepeat && String(place[1]));
    const node = element(
      "div",
      "line",
      hasCounts && element("span", "count", count ? number(count) : ""),
      origin,
      element("code", "text", text),
    );
    if (place) {
      node.addEventListener("click", () => chosenLine.choose(place));
      byPlace.get(String(place))?.push(node) ?? byPlace.set(String(place), [node]);
    }
    return node;
  });
  const tally = element("span", "quiet");
  const pane = element(
    "div",
    "listing scroller",
    element("h2", "pane-title", title, tally),
    element("div", "lines", lines),
  );
  const follow = () =>
    chosenLine.follow((place) => {
      const nodes = byPlace.get(String(place)) ?? [];
      only(pane, "current", nodes);
      tally.textContent = place ? `${number(nodes.length)} from line ${place[1]}` : "";
      const { top, bottom } = pane.getBoundingClientRect();
      const isSeen = (/** @type {HTMLElement} */ node) =>
        node.getBoundingClientRect().top > top + 2 * node.offsetHeight &&
        node.getBoundingClientRect().bottom < bottom;
      // A kernel can have two entries, of which often only one runs.
      if (!nodes.some(isSeen))
        reveal(nodes.find((node) => node.querySelector(".count")?.textContent) ?? nodes[0]);
    });
  return { pane: set(pane, { id, tabindex: 0 }), follow };
}
