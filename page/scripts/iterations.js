// Which team and thread got which iteration of each divided loop.

import { data, hasTotals, placeOf } from "#data";
import { bringIntoView, button, chooser, clamp, element, introduction, notice, only, set, table } from "#dom";
import { counted, listed, number, where } from "#format";
import { claimKeys } from "#keys";
import { chosenIteration, chosenLoop, chosenView, remarks } from "#selection";
import { lineLink } from "#source";

/** @typedef {import("#data").Loop} Loop */

const LISTED_WORKERS = 4;
const LISTED_RUNS = 6;
const LANES = 32;

export function drawLoops() {
  const heading = introduction(
    "Which thread got which iteration",
    "The cells are a loop's iterations in order, numbered from 0, and each holds the number of its thread. Of a loop that runs many times, this is the first run that has any iterations.",
  );
  const { loops } = data;
  if (!loops.length) return [element("div", "introduction", heading.firstChild), notice(whyNone())];
  const stage = set(element("div", ""), { id: "iterations" });
  const present = () => loops[clamp(chosenLoop.value, loops.length)];
  const choice = chooser(
    "Loop at",
    loops.map((loop) => where(placeOf(loop))),
    chosenLoop,
  );
  if (choice) {
    choice.addEventListener("change", () => {
      chosenIteration.choose(null);
      remarks.choose([[placeOf(present()), "this loop"]]);
    });
  }
  const select = () => {
    const [iteration, { workers }] = [chosenIteration.value ?? -1, present()];
    const cell = stage.querySelectorAll(".cells span")[iteration];
    only(stage, "picked", cell ? [cell] : []);
    const readout = stage.querySelector(".readout");
    readout?.replaceChildren(
      cell ? describe(iteration, workers[iteration]) : "Select a cell to see its iteration.",
    );
    if (cell && chosenView.value === "warps") bringIntoView(cell);
  };
  chosenLoop.follow(() => {
    stage.replaceChildren(drawLoop(present()));
    select();
  });
  chosenIteration.follow(select);
  return [heading, element("div", "toolbar", choice), stage];
}

function whyNone() {
  if (data.is_once) return "This takes another build of the kernels, which `--once` leaves out.";
  if (!hasTotals) return "This is unknown, as the program ended abruptly on the host.";
  return `No divided loop ran${data.run.has_faulted ? " before the fault" : ""}.`;
}

function describe(/** @type {number} */ iteration, /** @type {Loop["workers"][number]} */ worker) {
  return `Iteration ${iteration}${worker ? `: team ${worker[0]}, thread ${worker[1]}` : " never began"}.`;
}

function drawLoop(/** @type {Loop} */ loop) {
  const { iterations, workers, depth, within } = loop;
  const shown = workers.length < iterations ? `, of which the first ${number(workers.length)} are shown` : "";
  const heading = element(
    "h3",
    "",
    element(
      "span",
      "",
      depth > 1 ? `The nest of ${depth} loops at ` : "The loop at ",
      lineLink(placeOf(loop)),
    ),
    element("span", "summary", counted(iterations, "iteration") + shown),
  );
  const around = within.map(
    ([outer, iteration]) => `iteration ${iteration} of the loop at ${where(placeOf(outer))}`,
  );
  const missing = workers.filter((worker) => !worker).length;
  const cause = data.run.has_faulted ? "A kernel faulted, and " : "";
  const readout = set(element("p", "readout quiet"), { "aria-live": "polite" });
  return element(
    "section",
    "card",
    heading,
    around.length > 0 && element("p", "quiet", `This run is within ${listed(around)}.`),
    loop.is_shared &&
      element(
        "p",
        "quiet",
        "Several threads share an iteration, and divide a loop in it. A cell names the first.",
      ),
    missing > 0 && notice(`${cause}${number(missing)} of the iterations shown never began.`),
    element("div", "", grid(loop), readout),
    listing(loop),
  );
}

/** Consecutive iterations of one team make a group. */
function grid(/** @type {Loop} */ { workers }) {
  /** @type {{team: number | undefined, first: number, cells: HTMLElement[]}[]} */
  const groups = [];
  workers.forEach((worker, iteration) => {
    const [team, thread] = worker ?? [];
    if (!groups.length || groups.at(-1)?.team !== team) groups.push({ team, first: iteration, cells: [] });
    const shade = thread === 0 ? "first" : Math.floor((thread ?? 0) / LANES) % 2 ? "odd" : "";
    const cell = element("span", shade, String(thread ?? "–"));
    cell.addEventListener("click", () => chosenIteration.choose(iteration));
    groups.at(-1)?.cells.push(cell);
  });
  const group = (/** @type {(typeof groups)[number]} */ { team, first, cells }) => {
    const range = cells.length > 1 ? `${first}–${first + cells.length - 1}` : String(first);
    const name = element("strong", "", team === undefined ? "never began" : `team ${team}`);
    return element("div", "", element("p", "caption", name, `: ${range}`), element("div", "cells", cells));
  };
  const node = set(element("div", "iterations", groups.map(group)), {
    tabindex: 0,
    role: "group",
    "aria-label": "Iterations",
  });
  const move = (/** @type {number} */ by) => () =>
    chosenIteration.choose(clamp((chosenIteration.value ?? -1) + by, workers.length));
  claimKeys(node, {
    hint: [["← →", "previous or next iteration"]],
    actions: { ArrowLeft: move(-1), ArrowRight: move(1) },
  });
  return node;
}

/** Such as `0–7, 16, 24`. */
function ranges(/** @type {number[]} */ iterations) {
  const starts = iterations.filter((it, index) => iterations[index - 1] !== it - 1);
  const ends = iterations.filter((it, index) => iterations[index + 1] !== it + 1);
  return starts.map((start, index) => (start === ends[index] ? String(start) : `${start}–${ends[index]}`));
}

function listing(/** @type {Loop} */ { workers, iterations }) {
  /** @type {Map<string, number[]>} */
  const shares = new Map();
  workers.forEach((worker, iteration) => {
    const name = worker && `team ${worker[0]}, thread ${worker[1]}`;
    if (name) shares.set(name, [...(shares.get(name) ?? []), iteration]);
  });
  const headings = [
    "worker",
    workers.length < iterations ? "its iterations, of those shown" : "its iterations",
  ];
  const rows = [...shares].map(([name, share]) => /** @type {const} */ ([name, ranges(share)]));
  const whole = () =>
    table(
      "",
      headings,
      rows.map(([name, runs]) => [name, runs.join(", ")]),
    );
  const first = rows.slice(0, LISTED_WORKERS);
  if (first.length === rows.length && first.every(([, runs]) => runs.length <= LISTED_RUNS)) return whole();
  const shortened = first.map(([name, runs]) => [
    name,
    runs.slice(0, LISTED_RUNS).join(", ") + (runs.length > LISTED_RUNS ? " and more" : ""),
  ]);
  const expand = () => {
    node.replaceChildren(whole());
    node.focus({ preventScroll: true });
  };
  const cut = element(
    "p",
    "caption cut",
    `${first.length} of ${counted(rows.length, "worker")}. `,
    button("link", expand, "Show all"),
  );
  const node = set(element("div", "", table("", headings, shortened), cut), { tabindex: -1 });
  return node;
}
