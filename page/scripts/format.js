// Numbers and places as words.

import { data } from "#data";

export function number(/** @type {number} */ value) {
  return value.toLocaleString("en");
}

export function counted(/** @type {number} */ count, /** @type {string} */ noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function bytes(/** @type {number} */ count) {
  if (count < 10_000) return counted(count, "byte");
  const power = Math.min(4, Math.floor(Math.log2(count) / 10));
  return `${Number((count / 1024 ** power).toFixed(1))} ${"KMGT"[power - 1]}iB`;
}

export function seconds(/** @type {number} */ time) {
  const [scale, unit] = time < 1e-3 ? [1e6, "µs"] : time < 1 ? [1e3, "ms"] : [1, "s"];
  return `${Number((time * scale).toPrecision(3))} ${unit}`;
}

/** `a`, `a and b`, or `a, b and c`. */
export function listed(/** @type {string[]} */ items) {
  return new Intl.ListFormat("en-GB").format(items);
}

export function where(/** @type {import("#data").Place} */ [file, line]) {
  return data.files.length > 1 && file >= 0
    ? `${data.files[file].path.split("/").pop()}:${line}`
    : `line ${line}`;
}

export function sentence(/** @type {string} */ text) {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}${/[.?!]$/.test(text) ? "" : "."}`;
}

/** @type {Record<string, {name: string, meaning: string}>} */
export const MODES = {
  single: { name: "Single thread", meaning: "There is no parallel region, so a team is one thread." },
  spmd: {
    name: "SPMD",
    meaning: "Every thread runs the kernel, and the effects of sequential code happen once.",
  },
  generic: {
    name: "State machine",
    meaning: "Thread 0 runs the sequential code, while the others wait to be told which region to run.",
  },
};
