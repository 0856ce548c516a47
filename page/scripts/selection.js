// What the reader has chosen. Views change it and follow it, and know nothing of each other.

/** @template Value */
class Choice {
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

/** The remarks that the present view puts beside source lines. */
export const remarks = new Choice(/** @type {[Place, string][]} */ ([]));

export function showVariable(/** @type {number} */ variable, /** @type {number | null} */ home) {
  chosenVariable.choose({ variable, home });
  if (chosenView.value !== "variables") chosenView.choose("variables");
}
