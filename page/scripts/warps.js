// One team's warps through time, in the program's own mode and in another.

import { data } from "#data";
import { bringIntoView, chooser, clamp, element, introduction, notice, only, set, span } from "#dom";
import { counted, MODES, number, where } from "#format";
import { drawLoops } from "#iterations";
import { claimKeys } from "#keys";
import { chosenBar, chosenKernel, chosenOtherWay, chosenView, chosenZoom, remarks } from "#selection";

/** @typedef {import("#data").Timeline} Timeline */
/** @typedef {import("#data").Bar} Bar */

const LANES = 32;
/** As many as a phone has room for. */
const TICKS = 5;
const ZOOMS = [1, 4, 16, 64];

/** @type {Record<import("#data").Activity, string>} */
const ACTIVITIES = {
  sequential: "sequential code",
  parallel: "parallel region",
  directive: "the directive's own code",
  waiting: "waiting at a barrier",
};

/** @type {import("#tabs").View} */
export const warpsView = {
  id: "warps",
  title: "Warps",
  draw(panel) {
    panel.append(
      introduction(
        "One team's warps",
        "Team 0 of the first launch. A warp is 32 threads in step, and a bar's height shows how many are active. Time counts the simulator's instructions: it is not a GPU's.",
      ),
    );
    const own = data.timelines.filter(({ flags }) => !flags);
    if (!own.length) {
      panel.append(notice("No kernel left a timeline."), ...drawLoops());
      return;
    }
    const { nodes, select } = drawChoice(own);
    panel.append(...nodes, ...drawLoops());
    const enter = (/** @type {number} */ by) => () => {
      const index = chosenBar.value?.[0] ?? 0;
      panel.querySelectorAll(/** @type {"div"} */ (".chart"))[index]?.focus({ preventScroll: true });
      moveBar(index, 0, by);
    };
    const actions = { ArrowLeft: enter(-1), ArrowRight: enter(1) };
    return { onShow: select, keys: { hint: [["← →", "move in a timeline"]], actions } };
  },
};

/** The timelines that are shown, each with what marks a bar of it, or none. */
let charts = /** @type {{timeline: Timeline, mark: (warp: number, bar: number) => void}[]} */ ([]);

function moveBar(/** @type {number} */ chart, /** @type {number} */ down, /** @type {number} */ along) {
  const [, warp, bar] = chosenBar.value?.[0] === chart ? chosenBar.value : [chart, 0, -1];
  const warps = charts[chart]?.timeline.warps ?? [];
  const row = clamp(warp + down, warps.length);
  chosenBar.choose([chart, row, clamp(bar + along, warps[row]?.length ?? 0)]);
}

function drawChoice(/** @type {Timeline[]} */ own) {
  const others = [...new Set(data.timelines.map(({ flags }) => flags))].filter(Boolean);
  const stage = element("div", "");
  const select = () => {
    const [chosen, warp, bar] = chosenBar.value ?? [-1, -1, -1];
    charts.forEach(({ mark }, index) => mark(index === chosen ? warp : -1, bar));
  };
  const redraw = () => {
    const [first, other] = [
      own[clamp(chosenKernel.value, own.length)],
      others[clamp(chosenOtherWay.value, others.length)],
    ];
    const shown = [
      first,
      ...data.timelines.filter(({ kernel, flags }) => kernel === first.kernel && flags === other),
    ];
    const [end, zoom] = [Math.max(1, ...shown.map(length)), ZOOMS[clamp(chosenZoom.value, ZOOMS.length)]];
    const drawn = shown.map((timeline, index) => ({ timeline, ...drawTimeline(timeline, index, end, zoom) }));
    stage.replaceChildren(...drawn.map(({ node }) => node));
    charts = drawn;
    select();
  };
  for (const choice of [chosenKernel, chosenOtherWay, chosenZoom]) choice.follow(redraw);
  chosenBar.follow(select);
  const legend = Object.entries(ACTIVITIES).map(([activity, name]) =>
    element("li", "", element("span", `swatch ${activity}`), name),
  );
  const ofTimeline = [
    chooser(
      "Kernel",
      own.map(({ kernel }) => data.kernels[kernel]?.name ?? String(kernel)),
      chosenKernel,
    ),
    chooser("Beside", others, chosenOtherWay),
  ];
  for (const control of ofTimeline)
    if (control) control.addEventListener("input", () => chosenBar.choose(null));
  const zoom = chooser(
    "Zoom",
    ZOOMS.map((zoom) => `${zoom}×`),
    chosenZoom,
  );
  return {
    nodes: [element("div", "toolbar", element("ul", "legend", legend), ofTimeline, zoom), stage],
    select,
  };
}

function total(/** @type {Bar[]} */ bars) {
  return bars.reduce((sum, [, length]) => sum + length, 0);
}

function length(/** @type {Timeline} */ { warps }) {
  return Math.max(0, ...warps.map(total));
}

function drawTimeline(
  /** @type {Timeline} */ timeline,
  /** @type {number} */ index,
  /** @type {number} */ end,
  /** @type {number} */ zoom,
) {
  const { warps, mode, flags } = timeline;
  const readout = set(element("p", "readout quiet"), { "aria-live": "polite" });
  const mark = (/** @type {number} */ warp, /** @type {number} */ bar) => {
    const node = nodes[warp]?.[bar];
    only(chart, "picked", node ? [node] : []);
    readout.textContent = "Select a bar to see its line.";
    if (!node) return;
    const [activity, length, lanes, place] = warps[warp][bar];
    const threads = lanes ? `, ${counted(lanes, "thread")} active` : "";
    readout.textContent = `Warp ${warp}: ${ACTIVITIES[activity]}${place ? ` at ${where(place)}` : ""}${threads}, for ${counted(length, "instruction")}.`;
    if (chosenView.value !== "warps") return;
    remarks.choose(place ? [[place, ACTIVITIES[activity]]] : []);
    bringIntoView(node);
  };
  const nodes = warps.map((bars, warp) => {
    let start = 0;
    return bars.map(([activity, length, lanes], bar) => {
      const node = span(`bar ${activity}`, start / end, length / end);
      node.style.setProperty("--active", String(lanes / LANES));
      node.addEventListener("click", () => chosenBar.choose([index, warp, bar]));
      start += length;
      return node;
    });
  });
  const rows = nodes.map((bars, warp) =>
    element("div", "warp", element("span", "warp-name", `warp ${warp}`), element("div", "lane", bars)),
  );
  const sheet = element("div", warps.length > 8 ? "crowded" : "", rows, axis(end, zoom));
  sheet.style.width = `${100 * zoom}%`;
  const chart = set(element("div", "chart", sheet), {
    tabindex: 0,
    role: "group",
    "aria-label": `Timeline: ${MODES[mode].name}`,
  });
  claimKeys(chart, {
    hint: [["← → ↑ ↓", "move in this timeline"]],
    actions: {
      ArrowLeft: () => moveBar(index, 0, -1),
      ArrowRight: () => moveBar(index, 0, 1),
      ArrowUp: () => moveBar(index, -1, 0),
      ArrowDown: () => moveBar(index, 1, 0),
    },
  });

  const heading = element(
    "h3",
    "",
    MODES[mode].name,
    element(flags ? "code" : "span", "quiet", flags || "as built"),
    element("span", "summary", summary(timeline)),
  );
  const node = element(
    "section",
    "card timeline",
    heading,
    element("p", "quiet", MODES[mode].meaning),
    element("div", "", chart, readout),
    timeline.is_folded && notice("The later turns of long loops are added up, so their order is not shown."),
    timeline.is_cut && notice("The team ran on: this is only the start of its timeline."),
  );
  return { node, mark };
}

function summary(/** @type {Timeline} */ timeline) {
  const all = timeline.warps.flat();
  const waiting = total(all.filter(([activity]) => activity === "waiting")) / Math.max(1, total(all));
  return `${counted(length(timeline), "instruction")} long, ${Math.round(100 * waiting)}% waiting`;
}

/** Ticks at one, two or five times a power of ten. */
function axis(/** @type {number} */ end, /** @type {number} */ zoom) {
  const least = Math.max(1, end / (TICKS * zoom));
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const ticks = Array.from({ length: Math.floor((end - 0.4 * step) / step) + 1 }, (_, index) => {
    const tick = span("tick", (index * step) / end, 0);
    tick.append(number(index * step));
    return tick;
  });
  return element("div", "warp", element("span", "warp-name"), element("div", "lane axis", ticks));
}
