// The source, the IR and the PTX side by side, with what the chosen line cost.

import { data } from "#data";
import { clamp, definitions, element, notice, onKeys, set } from "#dom";
import { number, where } from "#format";
import { drawListing } from "#listing";
import { chosenLine, chosenView } from "#selection";

/** @type {import("#tabs").View} */
export const codeView = {
  id: "code",
  title: "Code",
  keys: [["← →", "previous or next line that ran"]],
  draw(panel) {
    if (!data.ptx.length) {
      panel.append(notice("The program has no device code."));
      return;
    }
    const costs = set(element("div", "line-costs"), { id: "line-costs", "aria-live": "polite" });
    const listings = [drawListing("ir", "IR", data.ir), drawListing("ptx", "PTX, with its counts", data.ptx)];
    panel.append(costs, ...listings.map(({ pane }) => pane));
    if (!chosenLine.value) chosenLine.choose(busiest());
    chosenLine.follow((place) => costs.replaceChildren(describe(place)));
    for (const { follow } of listings) follow();
    onKeys(
      document.body,
      { ArrowLeft: () => move(-1), ArrowRight: () => move(1) },
      () => chosenView.value === "code",
    );
    return () => chosenLine.choose(chosenLine.value ?? busiest());
  },
};

function busiest() {
  return [...data.counts].sort(([, a], [, b]) => b[0] - a[0]).at(0)?.[0] ?? null;
}

function move(/** @type {number} */ by) {
  const [file, line] = chosenLine.value ?? [0, 0];
  const order = (/** @type {import("#data").Place} */ place) => place[0] - file || place[1] - line;
  const index =
    by > 0
      ? data.counts.filter(([place]) => order(place) <= 0).length
      : data.counts.filter(([place]) => order(place) < 0).length - 1;
  if (data.counts.length) chosenLine.choose(data.counts[clamp(index, data.counts.length)][0]);
}

function describe(/** @type {import("#data").Place | null} */ place) {
  const counts = data.counts.find(([counted]) => String(counted) === String(place))?.[1];
  if (!place || !counts) {
    return element(
      "p",
      "quiet",
      place
        ? `No instruction of ${where(place)} ran on the device.`
        : "Select a line in any of the three panes.",
    );
  }
  const [warpInstructions, threadInstructions, sectors, barriers, atomics] = counts;
  return definitions("facts", [
    ["all launches", where(place)],
    ["warp instructions", number(warpInstructions)],
    ["active threads", `${(threadInstructions / Math.max(1, warpInstructions)).toFixed(1)} of 32`],
    ["global sectors", number(sectors)],
    ["barriers", number(barriers)],
    ["atomics", number(atomics)],
  ]);
}
