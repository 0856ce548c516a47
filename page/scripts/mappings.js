// One mapping's two copies at one step, or a block that only the device has.

import { data } from "#data";
import { element } from "#dom";
import { bytes, listed, number } from "#format";
import { DEVICE_STALE, extentOf, grainOf, HOST_STALE, UNWRITTEN, valuesOf } from "#values";

/** @typedef {import("#data").Mapping} Mapping */
/** @typedef {import("#values").Value} Value */
/** @typedef {"host" | "device"} Side */
/** @typedef {[level: string, words: string]} Standing */

const SHOWN_VALUES = 4;
const STALE_VALUES = 2;

export function drawMapping(/** @type {Mapping} */ mapping) {
  const { name, block, references, device, element: type } = mapping;
  const count = type && mapping.bytes > type[1] ? `${number(Math.floor(mapping.bytes / type[1]))} × ` : "";
  const size = `${type ? `${count}${type[0]}, ` : ""}${bytes(mapping.bytes)}`;
  const heading = element(
    "h4",
    "",
    element("code", "", name || `block ${block}`),
    mapping.member &&
      element("span", "quiet", "the part that holds ", element("code", "", mapping.member), ","),
    element("span", "quiet", size + (device ? `, on device ${device}` : "")),
    block
      ? element("span", "references", "from ", element("code", "", "omp_target_alloc"))
      : element("span", "references", "ref count ", element("strong", "", String(references ?? "∞"))),
  );
  const values = valuesOf(mapping);
  const shown = pick(mapping, values);
  const [host, ofDevice] = /** @type {const} */ (["host", "device"]).map((it) =>
    side(mapping, it, values, shown),
  );
  return element(
    "article",
    "card mapping",
    heading,
    mapping.copies.map((copies) => element("p", "moved", moved(mapping, copies))),
    element("div", "sides", host, arrows(mapping), ofDevice),
    remarks(mapping, values).map((text) => element("p", "caption", text)),
  );
}

function moved(/** @type {Mapping} */ mapping, /** @type {import("#data").Copies} */ copies) {
  const extents = copies.runs.map(({ start, end }) => extentOf(mapping, start, end));
  const isCut = copies.runs.reduce((sum, { start, end }) => sum + end - start, 0) < copies.bytes;
  if (isCut) extents.push(`more, up to ${extentOf(mapping, copies.end - 1, copies.end)}`);
  const what = String(extents) === "value" ? "" : ` ${listed(extents)}`;
  return `Copied ${copies.is_to_device ? "to" : "from"} the device${what && ":"}${what}`;
}

function remarks(/** @type {Mapping} */ mapping, /** @type {Value[]} */ values) {
  const { compared_bytes: compared } = data.run;
  return [
    mapping.bytes > compared && `Only its first ${bytes(compared)} is compared.`,
    values[0]?.label.includes("#") &&
      "Its rows' length is unknown, so # counts elements from the array's start.",
    values[0]?.label.startsWith("+") &&
      "Its type is unknown, so these are words under their offsets in bytes.",
  ].filter((text) => typeof text === "string");
}

/**
 * @param {Mapping} mapping
 * @param {Value} value
 * @param {Side} [to] The copy that it must have arrived in. A routine copies from the device to any address.
 */
function isMoved({ copies, isRoutine }, { offset }, to) {
  if (to === "host" && isRoutine) return false;
  const towards = copies.filter(({ is_to_device }) => !to || is_to_device === (to === "device"));
  return towards.some(({ runs }) => runs.some(({ start, end }) => start <= offset && offset < end));
}

/** What the step moved, something of each flaw, and then the first values. */
function pick(/** @type {Mapping} */ mapping, /** @type {Value[]} */ values) {
  const shown = new Set(values.filter((value) => isMoved(mapping, value)).slice(0, SHOWN_VALUES));
  for (const flag of [HOST_STALE, DEVICE_STALE, UNWRITTEN]) {
    const flawed = values.filter(({ freshness }) => freshness & flag);
    if (flawed.some((value) => shown.has(value))) continue;
    for (const value of flawed.slice(0, flag === UNWRITTEN ? 1 : STALE_VALUES)) shown.add(value);
  }
  for (const value of values) if (shown.size < SHOWN_VALUES) shown.add(value);
  return shown;
}

/** How many of the compared values have each flaw. */
function tally(/** @type {Mapping} */ mapping) {
  const grain = 2 ** Math.floor(Math.log2(grainOf(data.shapes[mapping.shape ?? -1])));
  const [host, device, unwritten] = mapping.tallies[Math.log2(grain)];
  const all = Math.ceil(Math.min(mapping.bytes, data.run.compared_bytes) / grain);
  const words = (/** @type {number} */ count, /** @type {string} */ flaw) => {
    if (count === all) return flaw;
    return mapping.element?.[1] === grain ? `${number(count)} of ${number(all)} ${flaw}` : `partly ${flaw}`;
  };
  return { host, device, unwritten, words };
}

function arrows(/** @type {Mapping} */ mapping) {
  const { host, device, unwritten } = tally(mapping);
  const copies = mapping.copies.map((it) =>
    element("p", "copy", element("strong", "arrow", it.is_to_device ? "→" : "←"), bytes(it.bytes)),
  );
  const sign = element("p", "quiet", element("strong", "", host || device || unwritten ? "≠" : "="));
  return element("div", "between", copies.length ? copies : hasHostCopy(mapping) && sign);
}

function hasHostCopy(/** @type {Mapping} */ { windows }) {
  return windows[0].host !== "";
}

/** @returns {Standing[]} */
function hostStanding(/** @type {Mapping} */ mapping, /** @type {Value[]} */ values) {
  const { host, words } = tally(mapping);
  if (!hasHostCopy(mapping)) return [["gone", mapping.block ? "no copy" : "freed"]];
  if (host && mapping.references === 0) return [["advice", `${words(host, "stale")}: not copied back`]];
  if (host) return [["error", words(host, "stale")]];
  const hasGarbage = values.some((it) => it.freshness & UNWRITTEN && isMoved(mapping, it, "host"));
  return [hasGarbage ? ["advice", "got unwritten values"] : ["fine", "up to date"]];
}

/** @returns {Standing[]} */
function deviceStanding(/** @type {Mapping} */ mapping) {
  const { device, unwritten, words } = tally(mapping);
  if (mapping.references === 0) return [["gone", "freed"]];
  /** @type {Standing[]} */
  const flaws = [];
  if (device) flaws.push(["error", words(device, "stale")]);
  if (unwritten) flaws.push(["advice", words(unwritten, "unwritten")]);
  return flaws.length ? flaws : [["fine", hasHostCopy(mapping) ? "up to date" : "written"]];
}

/**
 * @param {Mapping} mapping
 * @param {Side} side
 * @param {Value[]} values
 * @param {Set<Value>} shown
 */
function side(mapping, side, values, shown) {
  const mark = (/** @type {number} */ flags) => {
    if (flags & (side === "host" ? HOST_STALE : DEVICE_STALE)) return "stale";
    return flags & UNWRITTEN && side === "device" ? "unset" : "";
  };
  // Fewer bytes than these between two values may be padding.
  const isApart = (/** @type {Value | undefined} */ value, /** @type {number} */ offset) =>
    offset - (value ? value.offset + value.scalar.bytes : 0) >= 8;
  const gap = () => element("li", "gap", "…");
  const cells = values.flatMap((value, index) => {
    if (!shown.has(value)) return [];
    const before = values[index - 1];
    const classes = `${mark(value.freshness)} ${isMoved(mapping, value, side) ? "arrived" : ""}`;
    const cell = element(
      "li",
      classes,
      element("small", "", value.label),
      element("span", "value", value[side]),
    );
    return (before && !shown.has(before)) || isApart(before, value.offset) ? [gap(), cell] : [cell];
  });
  const last = values.at(-1);
  if (last && (!shown.has(last) || isApart(last, mapping.bytes))) cells.push(gap());

  const standings = side === "host" ? hostStanding(mapping, values) : deviceStanding(mapping);
  const hasValues = side === "device" || hasHostCopy(mapping);
  const parts = [...mapping.parts].map((digit) => element("span", mark(parseInt(digit, 16))));
  return element(
    "div",
    `side ${side} ${standings[0][0]}-side`,
    element(
      "p",
      "standing",
      element("span", "side-name", side),
      standings.map(([level, words]) => element("span", `status ${level}`, words)),
    ),
    hasValues && element("ul", "values", cells),
    hasValues && cells.length > shown.size && element("div", "strip", parts),
  );
}
