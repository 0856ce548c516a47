// Host and device memory side by side, stepped through the run.

import { data, placeOf } from "#data";
import { button, clamp, element, introduction, notice, onKeys, prose, set } from "#dom";
import { bytes, counted, where } from "#format";
import { chosenView, remarks } from "#selection";
import { layoutOf, partsOf, valuesIn } from "#values";

/** @typedef {import("#data").Step} Step */
/** @typedef {import("#data").Mapping} Mapping */
/** @typedef {"host" | "device"} Side */

const FIRST_VALUES = 4;
const LATER_VALUES = 2;

/** @type {Record<Step["kind"], (title: string) => string>} */
const HEADINGS = {
  host: () => "The host changes its own copy",
  enter: (title) => `\`${title}\` maps its data`,
  exit: (title) => `\`${title.replace(/^end of /, "")}\` unmaps its data`,
  update: (title) => `\`${title}\` copies`,
  kernel: (title) => `The kernel \`${title}\` runs`,
  fault: (title) => `The kernel \`${title}\` faults`,
  failure: (title) => `\`${title}\` fails`,
  on_host: () => "The region runs on the host",
};

/** @type {import("#tabs").View} */
export const transfersView = {
  id: "transfers",
  title: "Transfers",
  keys: [
    ["← →", "step"],
    ["Home End", "first or last step"],
  ],
  draw(panel) {
    const count = data.steps.length;
    panel.append(
      introduction(
        "Host and device memory",
        "A mapped variable has two copies, and only a directive makes them agree.",
      ),
    );
    if (!count) {
      panel.append(notice("The run reached no device construct."));
      return;
    }
    const slider = set(element("input", ""), {
      type: "range",
      min: 0,
      max: count - 1,
      value: 0,
      "aria-label": "Step",
    });
    const [position, stage] = [
      set(element("output", ""), { id: "step-number" }),
      set(element("div", ""), { id: "step" }),
    ];
    const go = (/** @type {number} */ to) => {
      const index = clamp(to, count);
      const step = data.steps[index];
      slider.valueAsNumber = index;
      position.textContent = `Step ${index + 1} of ${count}`;
      set(back, { "aria-disabled": index === 0 });
      set(forward, { "aria-disabled": index === count - 1 });
      stage.replaceChildren(drawStep(step, index === count - 1));
      remarks.choose([[placeOf(step), step.kind === "host" ? "before this" : `step ${index + 1}`]]);
    };
    const move = (/** @type {number} */ by) => () => go(slider.valueAsNumber + by);
    const [back, forward] = [button("", move(-1), "← Back"), button("primary", move(1), "Next →")];
    slider.addEventListener("input", move(0));
    const keys = { ArrowLeft: move(-1), ArrowRight: move(1), Home: move(-count), End: move(count) };
    onKeys(document.body, keys, () => chosenView.value === "transfers");
    panel.append(element("div", "toolbar sticky", back, forward, slider, position), stage);
    return move(0);
  },
};

function drawStep(/** @type {Step} */ step, /** @type {boolean} */ isLast) {
  const hasFailed = step.kind === "fault" || step.kind === "failure";
  const after = isLast ? data.run.skipped_at_end : 0;
  return element(
    "div",
    "",
    step.skipped > 0 &&
      notice(`The record leaves out ${counted(step.skipped, "construct")} before this step.`),
    element(
      "h3",
      "step-title",
      prose(HEADINGS[step.kind](step.title)),
      element("span", "quiet", `${step.kind === "host" ? "before" : "at"} ${where(placeOf(step))}`),
    ),
    hasFailed && element("pre", "stream error", data.run.stderr),
    actions(step),
    step.mappings.length
      ? element("div", "sides heads", element("p", "", "Host"), element("p", ""), element("p", "", "Device"))
      : element("p", "quiet", "Nothing is mapped."),
    step.mappings.map((mapping) => drawMapping({ ...mapping, parts: partsOf(mapping) })),
    step.more_mappings > 0 && notice(`Not shown: ${counted(step.more_mappings, "more mapping")}.`),
    after > 0 && notice(`The record leaves out ${counted(after, "construct")} after this step.`),
  );
}

/** One line for each item, with all that happened to it. */
function actions(/** @type {Step} */ step) {
  /** @type {Map<string, string[]>} */
  const byItem = new Map();
  for (const { item, what } of step.actions) byItem.set(item, [...(byItem.get(item) ?? []), what]);
  return element(
    "ul",
    "actions",
    [...byItem].map(([item, whats]) => {
      const [clause, rule] = item.split(/, (?=implicit|by )/);
      return element(
        "li",
        "",
        clause && element("code", "", clause),
        rule && element("span", "quiet", ` (${rule})`),
        " ",
        prose(whats.join("; ")),
      );
    }),
  );
}

function drawMapping(/** @type {Mapping} */ mapping) {
  const { name, references, device } = mapping;
  const { spelling, bytes: stride } = layoutOf(mapping);
  const shape = !spelling
    ? ""
    : mapping.bytes > stride
      ? `${Math.floor(mapping.bytes / stride).toLocaleString("en")} × ${spelling}, `
      : `${spelling}, `;
  const heading = element(
    "h4",
    "",
    element("code", "", name),
    element("span", "quiet", shape + bytes(mapping.bytes) + (device ? `, on device ${device}` : "")),
    element("span", "references", "ref count ", element("strong", "", String(references ?? "∞"))),
  );
  return element(
    "article",
    "card mapping",
    heading,
    element("div", "sides", side(mapping, "host"), arrow(mapping), side(mapping, "device")),
  );
}

function arrow(/** @type {Mapping} */ { copied_to: to, copied_from: from, parts }) {
  const copy = (/** @type {string} */ sign, /** @type {number} */ count) =>
    count > 0 && element("p", "copy", element("strong", "", sign), bytes(count));
  const sign = !to && !from && element("p", "quiet", element("strong", "", /^=*$/.test(parts) ? "=" : "≠"));
  return element("div", "between", copy("→", to), copy("←", from), sign);
}

/** @returns {[level: string, words: string]} */
function standing(/** @type {Mapping} */ { parts, references }, /** @type {Side} */ side) {
  const has = (/** @type {string} */ letter) => parts.includes(letter);
  const extent = (/** @type {string} */ letter) => (parts.replaceAll(letter, "") ? "partly " : "");
  if (side === "host") {
    if (!has("h")) return ["fine", "up to date"];
    return references === 0 ? ["advice", "stale: not copied back"] : ["error", `${extent("h")}stale`];
  }
  if (references === 0) return ["gone", "freed"];
  if (has("d")) return ["error", `${extent("d")}stale`];
  return has("?") ? ["advice", `${extent("?")}unwritten`] : ["fine", "up to date"];
}

function side(/** @type {Mapping} */ mapping, /** @type {Side} */ side) {
  const mark = (/** @type {string} */ letter) =>
    letter === side[0] ? "stale" : letter === "?" && side === "device" ? "unset" : "";
  const cell = (/** @type {import("#values").Value} */ value) =>
    element(
      "li",
      mark(value.freshness),
      element("small", "", value.label),
      element("span", "value", value[side]),
    );
  const [first, later = []] = mapping.windows.map((window) => valuesIn(mapping, window));
  const isStale = (/** @type {import("#values").Value} */ { freshness }) => "hd".includes(freshness);
  const shown = first.slice(0, FIRST_VALUES);
  const rest = [...first.slice(FIRST_VALUES), ...later];
  const differing = shown.some(isStale) ? [] : rest.filter(isStale).slice(0, LATER_VALUES);
  const gap = element("li", "gap", "…");
  const hasMore = rest.length > 0 || mapping.bytes > mapping.windows[0].device.length / 2;
  const cells = differing.length
    ? [...shown.slice(0, FIRST_VALUES - differing.length).map(cell), gap, ...differing.map(cell)]
    : [...shown.map(cell), hasMore && gap];

  const [level, words] = standing(mapping, side);
  const strip =
    hasMore &&
    set(
      element(
        "div",
        "strip",
        [...mapping.parts].map((letter) => element("span", mark(letter))),
      ),
      { title: "The whole mapping, from start to end" },
    );
  return element(
    "div",
    `side ${side} ${level}-side`,
    element("p", `status ${level}`, words),
    element("ul", "values", cells),
    strip,
  );
}
