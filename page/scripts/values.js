// Reads the values in a window of a mapping's bytes.

import { data } from "#data";

/** @typedef {import("#data").Scalar} Scalar */
/** @typedef {{label: string, host: string, device: string, freshness: string}} Value */

const WORD = 4;
/** @type {import("#data").Layout} */
const RAW = { spelling: "", bytes: 4, fields: [{ path: "", offset: 0, bytes: 4, kind: "bytes" }] };

export function layoutOf(/** @type {import("#data").Mapping} */ mapping) {
  const bytes = Math.min(RAW.bytes, mapping.bytes);
  return data.layouts[mapping.layout ?? -1] ?? { ...RAW, bytes, fields: [{ ...RAW.fields[0], bytes }] };
}

/** A short mapping has a part for each word, but the two words of a wide element stand or fall together. */
export function partsOf(/** @type {import("#data").Mapping} */ mapping) {
  const isWide = layoutOf(mapping).fields.every(({ bytes }) => bytes === 2 * WORD);
  if (!isWide || mapping.parts.length * WORD !== mapping.bytes) return mapping.parts;
  return mapping.parts.replace(/../g, worst);
}

/** Of some letters for freshness, whose order is that of their codes. */
function worst(/** @type {string} */ letters) {
  return [...letters].sort().at(-1) ?? "=";
}

/** The scalars that lie wholly inside the window. */
export function valuesIn(
  /** @type {import("#data").Mapping} */ mapping,
  /** @type {import("#data").Window} */ window,
) {
  const [layout, end] = [layoutOf(mapping), window.offset + window.device.length / 2];
  /** @type {Value[]} */
  const values = [];
  for (let index = Math.floor(window.offset / layout.bytes); index * layout.bytes < end; index++) {
    for (const field of layout.fields) {
      const start = index * layout.bytes + field.offset - window.offset;
      if (start < 0 || window.offset + start + field.bytes > end) continue;
      const [host, device] = [window.host, window.device].map((hex) =>
        hex.slice(2 * start, 2 * (start + field.bytes)),
      );
      const words = window.words.slice(Math.floor(start / WORD), Math.ceil((start + field.bytes) / WORD));
      const word = worst(words);
      const isUnset =
        word !== "=" && host !== device && /^f+$/.test(device) && (word === "?" || field.kind === "float");
      const subscript = !layout.spelling
        ? `+${index * layout.bytes}`
        : mapping.bytes > layout.bytes
          ? `[${index}]`
          : "";
      values.push({
        label: subscript + field.path || "value",
        host: host ? decode(host, field) : "freed",
        device: isUnset ? "?" : decode(device, field),
        freshness: host === device ? "=" : isUnset ? "?" : word,
      });
    }
  }
  return values;
}

function decode(/** @type {string} */ hex, /** @type {Scalar} */ { kind, bytes }) {
  const digits = (hex.match(/../g) ?? []).reverse().join("");
  const bits = BigInt(`0x${digits}`);
  if (kind === "unsigned") return String(bits);
  if (kind === "signed") return String(BigInt.asIntN(8 * bytes, bits));
  if (kind === "pointer") return bits ? `0x…${digits.slice(-5)}` : "NULL";
  if (kind !== "float") return `0x${digits}`;
  const { buffer } = BigUint64Array.of(bits);
  const value = new (bytes === 4 ? Float32Array : Float64Array)(buffer)[0];
  const isTiny = value !== 0 && Math.abs(value) < 1e-3;
  return isTiny || Math.abs(value) >= 1e9 ? value.toExponential(2) : String(Number(value.toPrecision(7)));
}
