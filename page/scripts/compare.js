// What the same program costs under other placements, modes and capture schemes.

import { data, hasTotals } from "#data";
import { element, introduction, notice, prose, set, span, table } from "#dom";
import { MODES, number, seconds } from "#format";

/** @typedef {import("#data").Variant} Variant */
/** @typedef {Variant["kernels"]} Kernels */
/** @typedef {(variant: Variant) => Kernels} Part */

const COUNTS = /** @type {const} */ (["warp_instructions", "global_sectors", "barriers"]);
const SIZES = ["shared bytes", "slab bytes", "record bytes"];

/** @type {import("#tabs").View} */
export const compareView = {
  id: "compare",
  title: "Compare",
  draw(panel) {
    const time = data.estimated_for
      ? `Times are estimates for an ${data.estimated_for}, of the kernels alone; no GPU was timed. `
      : "";
    panel.append(
      introduction(
        data.variants.length > 1 ? "The ways to build it" : "What this build costs",
        `${time}Counts are the simulator's, over all launches. Sizes are for one team.`,
      ),
    );
    if (!data.kernels.length) {
      panel.append(notice("The program has no `target` region."));
      return;
    }
    if (!data.is_compared) {
      const advice = data.is_once ? "Use `--compare` in place of `--once`" : "Add `--compare`";
      panel.append(notice(`${advice} to run the kernels under every placement, mode and capture scheme.`));
    }
    const hasSeveral = data.kernels.length > 1;
    const ofKernel = (/** @type {import("#data").Kernel} */ { name }, /** @type {number} */ index) =>
      costs(["Kernel ", element("code", "", name)], ({ kernels }) => kernels.slice(index, index + 1), true);
    const kernels = data.kernels.map(ofKernel);
    const all = hasSeveral
      ? costs([`All ${data.kernels.length} kernels`], (it) => it.kernels, false)
      : kernels[0];
    panel.append(set(all, { id: "ranking" }), ...outcomes(), ...(hasSeveral ? kernels : []));
    if (data.variants.some(({ flags }) => flags === "--placement=local"))
      panel.append(
        notice("`--placement=local` also uses the state machine, so weigh it against `--mode=generic`."),
      );
  },
};

function name(/** @type {Variant} */ { flags }) {
  return flags
    ? flags.split(" ").map((flag) => element("code", "flag", flag))
    : [element("span", "flag", "as built")];
}

function sum(
  /** @type {Kernels} */ kernels,
  /** @type {(kernel: Kernels[number]) => number | null | undefined} */ of,
) {
  return kernels.reduce((sum, kernel) => sum + (of(kernel) ?? 0), 0);
}

/**
 * One row for each way, the fastest first.
 * @param {import("#dom").Child[]} title
 * @param {Part} part The kernels that it adds up.
 * @param {boolean} withSizes
 */
function costs(title, part, withSizes) {
  const measured = data.variants.map((variant) => {
    const kernels = part(variant);
    const hasRun = !variant.failure && kernels.some(({ costs }) => costs);
    const counts = COUNTS.map((count) => sum(kernels, ({ costs }) => costs?.[count]));
    return { variant, kernels, hasRun, time: hasRun ? sum(kernels, (it) => it.seconds) : 0, counts };
  });
  const [own, longest] = [measured[0], Math.max(...measured.map(({ time }) => time))];
  const ranked = [...measured].sort((a, b) => Number(b.hasRun) - Number(a.hasRun) || a.time - b.time);
  const rows = ranked.map((way) => {
    const { variant, kernels, hasRun, time, counts } = way;
    const ratio = (/** @type {number} */ value, /** @type {number} */ base) =>
      way !== own && own.hasRun && base > 0 && element("small", "ratio", `${(value / base).toFixed(2)}×`);
    const bar = element("span", "track", span("fill", 0, time / longest));
    const figures = hasRun
      ? [
          ...(data.estimated_for ? [[element("strong", "", seconds(time)), ratio(time, own.time), bar]] : []),
          ...counts.map((count, column) => [number(count), ratio(count, own.counts[column])]),
        ]
      : [absence(variant), "", "", ...(data.estimated_for ? [""] : [])];
    // The results that differ may be another kernel's.
    const [[kernel], isWhole] = [kernels, kernels.length === variant.kernels.length];
    const sizes = [kernel?.shared_bytes, kernel?.global_bytes_per_team, kernel?.record_bytes];
    return [
      [
        ...name(variant),
        withSizes && kernel && element("small", "", MODES[kernel.mode].name),
        isWhole &&
          !variant.failure &&
          variant.message &&
          element("small", "flag status advice", "other results"),
      ],
      ...figures,
      ...(withSizes ? sizes.map((size) => (kernel ? number(size) : "")) : []),
    ];
  });
  const headings = [
    "built with",
    ...(data.estimated_for ? ["estimated time"] : []),
    ...COUNTS.map((count) => count.replace("_", " ")),
    ...(withSizes ? SIZES : []),
  ];
  const isRanked = longest > 0 && rows.length > 1;
  return element(
    "section",
    "card",
    element("h3", "kernel", title, isRanked && element("span", "summary quiet", "the fastest first")),
    table("figures wide", headings, rows),
  );
}

function absence(/** @type {Variant} */ { failure }) {
  // The failure may be another kernel's.
  if (failure) return element("span", "status error", `the program ${failure}`);
  return hasTotals ? "never ran" : "unknown";
}

/** One card for all the ways that go wrong alike. */
function outcomes() {
  /** @type {Map<string, Variant[]>} */
  const groups = new Map();
  for (const variant of data.variants.filter(({ failure, message }) => failure || message)) {
    const key = `${variant.failure} ${variant.message}`;
    groups.set(key, [...(groups.get(key) ?? []), variant]);
  }
  if (groups.size || !hasTotals || data.variants.length < 2) return [...groups.values()].map(outcome);
  return [element("p", "status fine", "Every way gives the same results.")];
}

function outcome(/** @type {Variant[]} */ variants) {
  const [{ failure, message }] = variants;
  const ways = variants.flatMap(({ flags }, index) => [
    index > 0 && ", ",
    flags ? element("code", "", flags) : "as built",
  ]);
  const heading = element(
    "h3",
    "",
    element("span", `status ${failure ? "error" : "advice"}`, failure ?? "other results"),
    element("span", "quiet", ways),
  );
  const body = failure
    ? [message && element("pre", "stream", message)]
    : [element("p", "", prose(message)), printedLines(variants)];
  return element("section", "card outcome", heading, body);
}

function printedLines(/** @type {Variant[]} */ variants) {
  const printing = variants.filter(({ lines }) => lines.some((line) => line !== null));
  const row = (/** @type {Variant} */ variant, /** @type {string | null} */ line) => [
    name(variant),
    line === null ? element("span", "quiet", "no such line") : element("pre", "stream", line),
  ];
  const ownLines = [...new Set(printing.map(({ lines }) => lines[0]))];
  const rows = [
    ...ownLines.map((line) => row(data.variants[0], line)),
    ...printing.map((variant) => row(variant, variant.lines[1])),
  ];
  return (
    printing.length > 0 &&
    element(
      "div",
      "",
      table("printed wide", ["built with", "a line that differs"], rows),
      element("p", "caption", "A time or an address may differ between any two runs."),
    )
  );
}
