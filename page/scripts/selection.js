// What the reader has chosen. Views change it and follow it, and know nothing of each other.

/** @template Value */
export class Choice {
  /** @type {((value: Value) => void)[]} */
  #followers = [];

  constructor(/** @type {Value} */ value) {
    this.value = value;
  }

  choose(/** @type {Value} */ value) {
    this.value = value;
    for (const follower of this.#followers) follower(value);
  }

  follow(/** @type {(value: Value) => void} */ follower) {
    this.#followers.push(follower);
    follower(this.value);
  }
}

/** @typedef {import("#data").Place} Place */

export const chosenView = new Choice("");

/** A variable, and which of its homes. Without one, it is seen from the host. */
export const chosenVariable = new Choice(
  /** @type {{variable: number, home: number | null} | null} */ (null),
);

export const chosenLine = new Choice(/** @type {Place | null} */ (null));

/** These five are indices. */
export const chosenStep = new Choice(0);
export const chosenKernel = new Choice(0);
export const chosenOtherWay = new Choice(0);
export const chosenZoom = new Choice(0);
export const chosenLoop = new Choice(0);

export const chosenIteration = new Choice(/** @type {number | null} */ (null));

/** The indices of a timeline among those shown, of its warp, and of that one's bar. */
export const chosenBar = new Choice(/** @type {number[] | null} */ (null));

/** The remarks that the present view puts beside source lines. */
export const remarks = new Choice(/** @type {[Place, string][]} */ ([]));

export function showVariable(/** @type {number} */ variable, /** @type {number | null} */ home) {
  if (chosenView.value !== "variables") chosenView.choose("variables");
  chosenVariable.choose({ variable, home });
}
