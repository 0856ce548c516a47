// The source pane, which stays beside every view.

import { data, placeOf } from "#data";
import { button, byId, clamp, element, only, prose, reveal, span } from "#dom";
import { number, where } from "#format";
import { legend, placementOf } from "#homes";
import { claimKeys } from "#keys";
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
  const actions = { ArrowUp: moveLine(-1), ArrowDown: moveLine(1) };
  claimKeys(pane, { hint: [["↑ ↓", "previous or next line"]], actions }, true);
}

/** A line's name, which shows it in the source. */
export function lineLink(/** @type {Place} */ place) {
  return button("link", () => chosenLine.choose(place), where(place));
}

export function textAt(/** @type {Place} */ [file, line]) {
  const pieces = data.files[file]?.lines[line - 1] ?? [];
  return pieces
    .map((piece) => (typeof piece === "string" ? piece : piece[0]))
    .join("")
    .trim();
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
  const node = element("span", `use home ${placementOf(variable, home)}`, text);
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
export function moveUse(/** @type {number} */ by) {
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
    const isChosen = (/** @type {Use} */ use) =>
      use?.variable === chosen?.variable && use?.home === chosen?.home;
    if (!isChosen(uses[lastUse])) lastUse = uses.findIndex(isChosen);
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
  const kernel = data.kernels.length ? rows.get(String(placeOf(data.kernels[0]))) : undefined;
  if (kernel && kernel.offsetTop > pane.clientHeight / 2)
    pane.scrollTop = kernel.offsetTop - pane.clientHeight / 5;
}
