// Keeps what the reader has chosen in the address, as in `#transfers?step=3&line=14`.
//
// Each view is an entry in the browser's history. A choice within a view changes its entry.

import { data } from "#data";
import * as chosen from "#selection";

/**
 * A choice as a list of whole numbers, which is empty if nothing is chosen.
 * @template Value
 * @param {chosen.Choice<Value>} choice
 * @param {(value: Value) => number[]} encode
 * @param {(numbers: number[]) => Value} decode
 */
function kept(choice, encode, decode) {
  const text = () => encode(choice.value).join(".");
  const restore = (/** @type {string} */ wanted) => {
    if (wanted !== text())
      choice.choose(decode(/^\d+(\.\d+)*$/.test(wanted) ? wanted.split(".").map(Number) : []));
  };
  return { text, restore, follow: (/** @type {() => void} */ follower) => choice.follow(follower) };
}

/** The address counts from 1, as the page does. */
function index(/** @type {chosen.Choice<number>} */ choice) {
  return kept(
    choice,
    (value) => (value ? [value + 1] : []),
    ([value = 1]) => Math.max(0, value - 1),
  );
}

const KEPT = {
  variable: kept(
    chosen.chosenVariable,
    (it) => (it ? [it.variable, it.home ?? []].flat() : []),
    ([variable, home]) => (data.variables[variable] ? { variable, home: home ?? null } : null),
  ),
  step: index(chosen.chosenStep),
  kernel: index(chosen.chosenKernel),
  beside: index(chosen.chosenOtherWay),
  zoom: index(chosen.chosenZoom),
  loop: index(chosen.chosenLoop),
  iteration: kept(
    chosen.chosenIteration,
    (it) => (it === null ? [] : [it]),
    ([it]) => it ?? null,
  ),
  bar: kept(
    chosen.chosenBar,
    (it) => it ?? [],
    (it) => (it.length === 3 ? it : null),
  ),
  line: kept(
    chosen.chosenLine,
    (it) => (!it ? [] : it[0] > 0 ? [it[1], it[0]] : [it[1]]),
    ([line, file = 0]) =>
      line && data.files[file] ? /** @type {import("#data").Place} */ ([file, line]) : null,
  ),
};

/** Takes the choices from the address, and from then on keeps the two alike. */
export function followAddress(/** @type {string[]} */ views) {
  const read = () => {
    const [view, query] = location.hash.slice(1).split("?");
    return { view: views.includes(view) ? view : views[0], query: new URLSearchParams(query) };
  };
  const restore = () => {
    const { view, query } = read();
    if (view !== chosen.chosenView.value) chosen.chosenView.choose(view);
    for (const [name, { restore }] of Object.entries(KEPT)) {
      // Where the address has no line, a view may have chosen one to start from.
      if (name !== "line" || query.has(name)) restore(query.get(name) ?? "");
    }
  };
  const write = () => {
    const texts = Object.entries(KEPT).map(([name, { text }]) => [name, text()]);
    const [view, query] = [
      chosen.chosenView.value,
      String(new URLSearchParams(texts.filter(([, it]) => it))),
    ];
    const hash = `#${view}${query && "?"}${query}`;
    if (view !== read().view) history.pushState(null, "", hash);
    else if (hash !== location.hash) history.replaceState(null, "", hash);
  };
  restore();
  addEventListener("hashchange", restore);
  // One action may make several choices.
  for (const choice of [chosen.chosenView, ...Object.values(KEPT)])
    choice.follow(() => queueMicrotask(write));

  // However far down the selection is, a phone opens the page at its title.
  history.scrollRestoration = "manual";
  scrollTo(0, 0);
}
