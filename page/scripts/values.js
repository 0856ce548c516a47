// Reads the values in a mapping's bytes, and names them as the source would.

import { data } from "#data";

/** @typedef {import("#data").Scalar} Scalar */
/** @typedef {import("#data").Shape} Shape */
/** @typedef {import("#data").Mapping} Mapping */
/** @typedef {{label: string, offset: number, scalar: Scalar}} Slot Its offset is in the mapping. */
/** @typedef {Slot & {host: string, device: string, freshness: number}} Value */

/** The flags of `Freshness`, in `abi/src/record.rs`. */
export const [HOST_STALE, DEVICE_STALE, UNWRITTEN, UNMAPPED] = [1, 2, 4, 8];

const WORD = 4;

/**
 * The scalars of a shape that begins at `at`, as far as they overlap the offsets from `from` to `to`.
 * @param {Shape} shape
 * @param {number} at
 * @param {[from: number, to: number]} wanted
 * @param {string} label
 * @param {number[]} [rowBytes] Those of a flat array, if the run has told them.
 * @returns {Generator<Slot>}
 */
function* slots(shape, at, wanted, label, rowBytes = []) {
  const [from, to] = wanted;
  if (shape.kind === "array") {
    const element = data.shapes[shape.element];
    const [stride, end] = [element.bytes ?? 1, Math.min(to, at + (shape.bytes ?? Infinity))];
    // Only a pointer's own index may be negative.
    const first = Math.max(label ? 0 : -Infinity, Math.floor((from - at) / stride));
    for (let index = first; at + index * stride < end; index++)
      yield* slots(
        element,
        at + index * stride,
        wanted,
        label + (shape.is_flat ? indices(index, stride, rowBytes) : `[${index}]`),
      );
  } else if (shape.kind === "record") {
    let reached = 0;
    for (const [designator, offset, index] of shape.fields) {
      // Of a union, only the first member shows.
      if (offset >= reached) yield* slots(data.shapes[index], at + offset, wanted, label + designator);
      reached = Math.max(reached, offset + (data.shapes[index].bytes ?? 0));
    }
  } else if (at < to && at + shape.bytes > from) {
    yield { label: label || "value", offset: at, scalar: shape };
  }
}

/** Those of a flat array's element. */
function indices(/** @type {number} */ flat, /** @type {number} */ bytes, /** @type {number[]} */ rowBytes) {
  if (!rowBytes.length) return `#${flat}`;
  let [text, rest] = ["", flat * bytes];
  for (const step of [...rowBytes, bytes]) {
    const index = Math.floor(rest / step);
    [text, rest] = [`${text}[${index}]`, rest - index * step];
  }
  return text;
}

/** Without a type, they are words under their offsets. */
function slotsIn(/** @type {Mapping} */ mapping, /** @type {number} */ from, /** @type {number} */ to) {
  const shape = data.shapes[mapping.shape ?? -1];
  if (shape) return [...slots(shape, -mapping.start, [from, to], "", mapping.row_bytes)];
  const first = from - (from % WORD);
  return Array.from({ length: Math.ceil((to - first) / WORD) }, (_, index) => {
    const offset = first + index * WORD;
    const scalar = /** @type {Scalar} */ ({ kind: "bytes", bytes: Math.min(WORD, mapping.bytes - offset) });
    return { label: `+${offset}`, offset, scalar };
  });
}

/** Names the first and the last of the values in some bytes. */
export function extentOf(
  /** @type {Mapping} */ mapping,
  /** @type {number} */ from,
  /** @type {number} */ to,
) {
  const reach = Math.min(to - from, 16);
  const [first, last] = [slotsIn(mapping, from, from + reach).at(0), slotsIn(mapping, to - reach, to).at(-1)];
  if (!first || !last) return `bytes ${from} to ${to - 1}`;
  return first.label === last.label ? first.label : `${first.label} to ${last.label}`;
}

/** @returns {number} The size of the smallest scalar. */
export function grainOf(/** @type {Shape | undefined} */ shape) {
  if (shape?.kind === "array") return grainOf(data.shapes[shape.element]);
  if (shape?.kind === "record")
    return Math.min(8, ...shape.fields.map(([, , index]) => grainOf(data.shapes[index])));
  return shape ? Math.min(8, shape.bytes) : WORD;
}

/** Those that lie wholly inside its windows, in order. */
export function valuesOf(/** @type {Mapping} */ mapping) {
  return mapping.windows.flatMap((window) => {
    const end = window.offset + window.freshness.length;
    return slotsIn(mapping, window.offset, end).flatMap((slot) => {
      const [from, to] = [slot.offset - window.offset, slot.offset + slot.scalar.bytes - window.offset];
      if (from < 0 || window.offset + to > end) return [];
      const flags = [...window.freshness.slice(from, to)].reduce(
        (all, digit) => all | parseInt(digit, 16),
        0,
      );
      if (flags & UNMAPPED) return [];
      const [host, device] = decodeBoth(
        [window.host, window.device].map((hex) => hex.slice(2 * from, 2 * to)),
        slot.scalar,
      );
      // A write of the device's would have covered the whole value, so the host's came later.
      const freshness = flags & DEVICE_STALE ? flags & ~HOST_STALE : flags;
      return /** @type {Value} */ ({ ...slot, host, device: flags & UNWRITTEN ? "?" : device, freshness });
    });
  });
}

/** Two values that differ get as many digits as it takes to show that. */
function decodeBoth(/** @type {string[]} */ sides, /** @type {Scalar} */ scalar) {
  const [host, device] = sides.map((hex) => (hex ? decode(hex, scalar, false) : "–"));
  return host === device && sides[0] !== sides[1]
    ? sides.map((hex) => decode(hex, scalar, true))
    : [host, device];
}

function decode(
  /** @type {string} */ hex,
  /** @type {Scalar} */ { kind, bytes },
  /** @type {boolean} */ isExact,
) {
  const digits = (hex.match(/../g) ?? []).reverse().join("");
  const bits = BigInt(`0x${digits}`);
  if (kind === "unsigned") return String(bits);
  if (kind === "signed") return String(BigInt.asIntN(8 * bytes, bits));
  if (kind === "pointer") return bits ? `0x${bits.toString(16)}` : "NULL";
  if (kind !== "float") return `0x${digits}`;
  const { buffer } = BigUint64Array.of(bits);
  const value = new (bytes === 4 ? Float32Array : Float64Array)(buffer)[0];
  if (Object.is(value, -0)) return "-0";
  if (isExact) return String(bytes === 4 ? Number(value.toPrecision(9)) : value);
  const isTiny = value !== 0 && Math.abs(value) < 1e-3;
  return isTiny || Math.abs(value) >= 1e9 ? value.toExponential(2) : String(Number(value.toPrecision(7)));
}
