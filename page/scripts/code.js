// The source, the IR and the PTX side by side, with what the chosen line cost.

import { data, hasTotals } from "#data";
import { bringIntoView, clamp, definitions, element, notice, set } from "#dom";
import { number, where } from "#format";
import { drawListing } from "#listing";
import { chosenLine } from "#selection";
import { lineLink, textAt } from "#source";

const NAMED_LINES = 3;

const byHeat = [...data.counts].sort(([, a], [, b]) => b[0] - a[0]);

/** @type {import("#tabs").View} */
export const codeView = {
  id: "code",
  title: "Code",
  draw(panel) {
    if (!data.ptx.length) {
      panel.append(notice("The program has no device code."));
      return;
    }
    const costs = set(element("div", ""), { id: "line-costs", "aria-live": "polite" });
    const listings = [drawListing("ir", "IR", data.ir), drawListing("ptx", "PTX, with its counts", data.ptx)];
    panel.append(element("div", "line-costs", hottest(), costs), ...listings.map(({ pane }) => pane));
    chosenLine.follow((place) => {
      costs.replaceChildren(describe(place));
      // On a phone the PTX may be below the screen. A line that was chosen in a listing is in sight already.
      if (!document.activeElement?.closest(".listing")) bringIntoView(listings[1].pane);
    });
    for (const { follow } of listings) follow();
    const actions = { ArrowLeft: () => move(-1), ArrowRight: () => move(1) };
    return {
      onShow: () => chosenLine.choose(chosenLine.value ?? byHeat.at(0)?.[0] ?? null),
      keys: byHeat.length ? { hint: [["← →", "previous or next line that ran"]], actions } : undefined,
    };
  },
};

function hottest() {
  if (!byHeat.length) return null;
  const all = byHeat.reduce((sum, [, [instructions]]) => sum + instructions, 0);
  const [[place, share], ...others] = byHeat
    .slice(0, NAMED_LINES)
    .map(
      ([place, [instructions]]) =>
        /** @type {const} */ ([place, `${Math.round((100 * instructions) / all)}%`]),
    );
  const sentence = element(
    "p",
    "",
    "The hottest is ",
    lineLink(place),
    ", ",
    element("code", "", textAt(place).replace(/(?<=^.{60}).{2,}/u, "…")),
    ` with ${share} of the warp instructions.`,
    others.flatMap(([place, share], index) => [index ? " and " : " Then ", lineLink(place), ` (${share})`]),
    others.length > 0 && ".",
  );
  return set(sentence, { id: "hottest" });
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
  if (!hasTotals)
    return element("p", "quiet", "The counts are unknown, as the program ended abruptly on the host.");
  if (!place) return element("p", "quiet", "Select a line in any of the three panes.");
  if (!counts) return element("p", "quiet", `No instruction of ${where(place)} ran on the device.`);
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
