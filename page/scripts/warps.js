// One team's warps through time, in the program's own mode and in another.

import { data } from "#data";
import { chooser, clamp, element, introduction, notice, onKeys, only, set, span } from "#dom";
import { counted, MODES, number, where } from "#format";
import { drawLoops } from "#iterations";
import { remarks } from "#selection";

/** @typedef {import("#data").Timeline} Timeline */
/** @typedef {import("#data").Bar} Bar */

const LANES = 32;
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
  keys: [["← → ↑ ↓", "move in a timeline"]],
  draw(panel) {
    panel.append(
      introduction(
        "One team's warps",
        "Team 0 of the first launch. A warp is 32 threads in step, and a bar's height shows how many are active. Time counts the simulator's instructions: it is not a GPU's.",
      ),
    );
    const own = data.timelines.filter(({ flags }) => !flags);
    panel.append(...(own.length ? drawChoice(own) : [notice("No kernel left a timeline.")]), ...drawLoops());
  },
};

function drawChoice(/** @type {Timeline[]} */ own) {
  const others = [...new Set(data.timelines.map(({ flags }) => flags))].filter(Boolean);
  const [stage, chosen] = [element("div", ""), { kernel: 0, other: 0, zoom: 0 }];
  const redraw = () => {
    const first = own[chosen.kernel];
    const shown = [
      first,
      ...data.timelines.filter(
        ({ kernel, flags }) => kernel === first.kernel && flags === others[chosen.other],
      ),
    ];
    const end = Math.max(1, ...shown.map(length));
    stage.replaceChildren(...shown.map((timeline) => drawTimeline(timeline, end, ZOOMS[chosen.zoom])));
  };
  const choice = (
    /** @type {keyof typeof chosen} */ key,
    /** @type {string} */ label,
    /** @type {string[]} */ options,
  ) =>
    options.length > 1 &&
    chooser(label, options, (index) => {
      chosen[key] = index;
      redraw();
    });
  redraw();
  const legend = Object.entries(ACTIVITIES).map(([activity, name]) =>
    element("li", "", element("span", `swatch ${activity}`), name),
  );
  const controls = [
    choice(
      "kernel",
      "Kernel",
      own.map(({ kernel }) => data.kernels[kernel]?.name ?? String(kernel)),
    ),
    choice("other", "Beside", others),
    choice(
      "zoom",
      "Zoom",
      ZOOMS.map((zoom) => `${zoom}×`),
    ),
  ];
  return [element("div", "toolbar", element("ul", "legend", legend), controls), stage];
}

function total(/** @type {Bar[]} */ bars) {
  return bars.reduce((sum, [, length]) => sum + length, 0);
}

function length(/** @type {Timeline} */ { warps }) {
  return Math.max(0, ...warps.map(total));
}

function drawTimeline(
  /** @type {Timeline} */ timeline,
  /** @type {number} */ end,
  /** @type {number} */ zoom,
) {
  const { warps, mode, flags } = timeline;
  const readout = set(element("p", "readout quiet", "Select a bar to see its line."), {
    "aria-live": "polite",
  });
  const at = { warp: 0, bar: -1 };
  const select = (/** @type {number} */ warp, /** @type {number} */ bar) => {
    at.warp = clamp(warp, warps.length);
    at.bar = clamp(bar, warps[at.warp].length);
    const node = nodes[at.warp][at.bar];
    if (!node) return;
    const [activity, length, lanes, place] = warps[at.warp][at.bar];
    const threads = lanes ? `, ${counted(lanes, "thread")} active` : "";
    readout.textContent = `Warp ${at.warp}: ${ACTIVITIES[activity]}${place ? ` at ${where(place)}` : ""}${threads}, for ${counted(length, "instruction")}.`;
    remarks.choose(place ? [[place, ACTIVITIES[activity]]] : []);
    only(chart, "picked", [node]);
    node.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  const nodes = warps.map((bars, warp) => {
    let start = 0;
    return bars.map(([activity, length, lanes], bar) => {
      const node = span(`bar ${activity}`, start / end, length / end);
      node.style.setProperty("--active", String(lanes / LANES));
      node.addEventListener("click", () => select(warp, bar));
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
  onKeys(chart, {
    ArrowLeft: () => select(at.warp, at.bar - 1),
    ArrowRight: () => select(at.warp, at.bar + 1),
    ArrowUp: () => select(at.warp - 1, at.bar),
    ArrowDown: () => select(at.warp + 1, at.bar),
  });

  const heading = element(
    "h3",
    "",
    MODES[mode].name,
    element(flags ? "code" : "span", "quiet", flags || "as built"),
    element("span", "summary", summary(timeline)),
  );
  return element(
    "section",
    "card timeline",
    heading,
    element("p", "quiet", MODES[mode].meaning),
    chart,
    readout,
    timeline.is_folded && notice("The later turns of long loops are added up, so their order is not shown."),
    timeline.is_cut && notice("The team ran on: this is only the start of its timeline."),
  );
}

function summary(/** @type {Timeline} */ timeline) {
  const all = timeline.warps.flat();
  const waiting = total(all.filter(([activity]) => activity === "waiting")) / Math.max(1, total(all));
  return `${counted(length(timeline), "instruction")} long, ${Math.round(100 * waiting)}% waiting`;
}

/** Ticks at one, two or five times a power of ten. */
function axis(/** @type {number} */ end, /** @type {number} */ zoom) {
  const least = Math.max(1, end / (7 * zoom));
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const ticks = Array.from({ length: Math.floor((end - 0.4 * step) / step) + 1 }, (_, index) => {
    const tick = span("tick", (index * step) / end, 0);
    tick.append(number(index * step));
    return tick;
  });
  return element("div", "warp", element("span", "warp-name"), element("div", "lane axis", ticks));
}
