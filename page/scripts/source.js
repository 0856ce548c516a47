// The source pane, which stays beside every view.

import { data, placeOf } from "#data";
import { byId, clamp, element, onKeys, only, prose, reveal, set, span } from "#dom";
import { number } from "#format";
import { HOMES, legend, placementOf } from "#homes";
import { chosenLine, chosenVariable, chosenView, remarks, showVariable } from "#selection";

/** @typedef {import("#data").Place} Place */
/** @typedef {{node: HTMLElement, variable: number, home: number | null, place: Place}} Use */

const pane = byId("source");
/** @type {Map<string, HTMLElement>} */
const rows = new Map();
/** @type {Place[]} */
const places = [];
/** @type {Use[]} */
const uses = [];
let lastUse = -1;

export function drawSource() {
  const counts = new Map(data.counts.map(([place, [instructions]]) => [String(place), instructions]));
  const most = data.counts.reduce((most, [, [instructions]]) => Math.max(most, instructions), 1);
  data.files.forEach(({ path, lines }, file) => {
    const listing = lines.map((pieces, index) => {
      const place = /** @type {Place} */ ([file, index + 1]);
      const count = counts.get(String(place));
      return row(place, pieces, count ? [span("heat", 1 - count / most, count / most), number(count)] : []);
    });
    pane.append(
      element("h2", "pane-title", path, element("span", "count-title", "warp instructions")),
      element("div", "lines", listing),
    );
  });
  addFindings();
  byId("legend").append(...legend());
  followChoices();

  const moveLine = (/** @type {number} */ by) => () => {
    const index = places.findIndex((place) => String(place) === String(chosenLine.value));
    chosenLine.choose(places[clamp(index + by, places.length)]);
  };
  onKeys(pane, { ArrowUp: moveLine(-1), ArrowDown: moveLine(1) });
  const moves = { ArrowLeft: () => moveUse(-1), ArrowRight: () => moveUse(1) };
  onKeys(document.body, moves, () => chosenView.value === "variables");
}

/**
 * @param {Place} place
 * @param {import("#data").Piece[]} pieces
 * @param {import("#dom").Child[]} count
 */
function row(place, pieces, count) {
  const text = element(
    "code",
    "text",
    pieces.map((piece) => drawPiece(piece, place)),
  );
  const node = element(
    "div",
    "line",
    element("span", "count", count),
    element("span", "number", String(place[1])),
    text,
  );
  node.addEventListener("click", (event) => event.defaultPrevented || chosenLine.choose(place));
  rows.set(String(place), node);
  places.push(place);
  return node;
}

function drawPiece(/** @type {import("#data").Piece} */ piece, /** @type {Place} */ place) {
  if (typeof piece === "string") return piece;
  if (piece.length === 2) return element("span", piece[1], piece[0]);
  const [text, variable, home] = piece;
  if (!data.variables[variable]) return text;
  const placement = placementOf(variable, home);
  const node = set(element("span", `use home ${placement}`, text), {
    title: `${text} lives ${HOMES[placement].phrase}`,
  });
  const index = uses.push({ node, variable, home, place }) - 1;
  node.addEventListener("click", (event) => {
    if (chosenView.value === "code") return;
    event.preventDefault();
    selectUse(index);
  });
  return node;
}

function selectUse(/** @type {number} */ index) {
  lastUse = index;
  showVariable(uses[index].variable, uses[index].home);
  only(pane, "caret", [uses[index].node]);
  reveal(uses[index].node);
}

/** The first move goes to the first variable that lives on the device. */
function moveUse(/** @type {number} */ by) {
  const first = uses.findIndex(({ home }) => home !== null);
  if (uses.length) selectUse(clamp(lastUse < 0 ? first : lastUse + by, uses.length));
}

function addFindings() {
  for (const { severity, kind, message, locations } of [...(data.findings ?? [])].reverse()) {
    const lines = locations.map((location) => rows.get(String(placeOf(location))));
    locations.forEach(({ note }, index) => {
      if (lines.indexOf(lines[index]) < index) return;
      const text = prose(index === 0 ? message : note);
      lines[index]?.after(
        element("p", `callout ${severity}${index ? " minor" : ""}`, element("strong", "", kind), " ", text),
      );
    });
  }
}

function followChoices() {
  chosenVariable.follow((chosen) => {
    only(pane, "caret", []);
    only(
      pane,
      "chosen",
      uses.filter(({ variable }) => variable === chosen?.variable).map(({ node }) => node),
    );
  });
  chosenLine.follow((place) => {
    const node = rows.get(String(place));
    only(pane, "current", node ? [node] : []);
    reveal(node);
  });
  remarks.follow((list) => {
    for (const old of pane.querySelectorAll(".remark")) old.remove();
    const nodes = list.flatMap(([place, text]) => {
      const node = rows.get(String(place));
      node?.querySelector(".text")?.append(element("span", "remark", prose(text)));
      return node ?? [];
    });
    only(pane, "marked", nodes);
    reveal(nodes[0]);
  });
  if (data.kernels.length) reveal(rows.get(String(placeOf(data.kernels[0]))));
}
