// A picture of each kernel's memory, from what one thread has to what the whole device has.

import { costsOf, data, hasTotals, placeOf } from "#data";
import { definitions, element, introduction, notice, prose, span } from "#dom";
import { bytes, counted, MODES, number, where } from "#format";
import { chip } from "#homes";
import { remarks } from "#selection";
import { lineLink } from "#source";

/** @typedef {import("#data").Kernel} Kernel */
/** @typedef {import("#data").Decision} Decision */
/** @typedef {import("#dom").Child} Child */

/** @type {import("#tabs").View} */
export const kernelsView = {
  id: "memory",
  title: "Kernel memory",
  draw(panel) {
    panel.append(
      introduction(
        "What each kernel keeps where",
        "The further down a place is, the more threads can reach it.",
      ),
      ...data.kernels.map(picture),
    );
    if (!data.kernels.length) panel.append(notice("The program has no `target` region."));
    return { onShow: () => remarks.choose(data.kernels.map((kernel) => [placeOf(kernel), kernel.name])) };
  },
};

function picture(/** @type {Kernel} */ kernel, /** @type {number} */ index) {
  const [costs, { occupancy }] = [costsOf(kernel), kernel];
  const living = (/** @type {string} */ placement) =>
    kernel.variables.filter((it) => it.placement === placement);
  const facts = definitions("facts", [
    ["mode", MODES[kernel.mode].name],
    ["launches", hasTotals ? number(costs?.launches ?? 0) : "unknown"],
    ["last launch", costs && `${counted(costs.teams, "team")} of ${counted(costs.threads, "thread")}`],
    [`an ${occupancy.arch} multiprocessor holds`, `up to ${counted(occupancy.teams, "team")}`],
  ]);
  const stack = kernel.stack_bytes === null ? "" : `${bytes(kernel.stack_bytes)} reserved`;
  return element(
    "section",
    "card",
    element("h3", "kernel", "Kernel ", element("code", "", kernel.name)),
    facts,
    loops(kernel),
    tier(
      "Each thread",
      area("register", "Registers", "", chips(living("register"), false)),
      area("local", "Stack", stack, chips(living("local"), true)),
    ),
    tier("Each team", frame(kernel, living("shared"), data.own_shared_data[index] ?? []), records(kernel)),
    tier(
      "The device",
      slab(kernel, living("global"), living("dynamic")),
      area("mapped", "Mapped data", "", chips(living("mapped"), false), perLaunch(living("global"))),
    ),
  );
}

/** Who runs each of its loops, in the compiler's words. */
function loops(/** @type {Kernel} */ kernel) {
  const sentences = kernel.loops.map((loop) => {
    const what = loop.depth === 1 ? "The loop" : `The nest of ${loop.depth} loops`;
    return element("li", "", `${what} at `, lineLink(placeOf(loop)), " is ", prose(`${loop.how}.`));
  });
  return sentences.length > 0 && element("ul", "loops", sentences);
}

function tier(/** @type {string} */ title, /** @type {HTMLElement[]} */ ...areas) {
  return element("div", "tier", element("p", "tier-name", title), areas);
}

/**
 * @param {string} home
 * @param {string} title
 * @param {string} size
 * @param {...Child} contents
 */
function area(home, title, size, ...contents) {
  const heading = element("h4", "", title, size && element("span", "quiet", size));
  const isEmpty = !contents.some(Boolean);
  return element(
    "div",
    `area ${home}${isEmpty ? " empty" : ""}`,
    heading,
    isEmpty ? element("p", "quiet", home === "register" ? "No variables." : "Not used.") : contents,
  );
}

function chips(/** @type {Decision[]} */ decisions, /** @type {boolean} */ withSizes) {
  const item = (/** @type {Decision} */ it) =>
    element(
      "li",
      "",
      chip(it),
      withSizes && element("small", "", it.bytes === null ? "run-time size" : bytes(it.bytes)),
    );
  return decisions.length > 0 && element("ul", "chips", decisions.map(item));
}

/**
 * Rows of bars to one scale, so that what shares bytes shows as overlapping.
 * @param {string} home
 * @param {{label: Child, offset: number, bytes: number}[]} entries
 */
function layout(home, entries) {
  const end = entries.reduce((end, { offset, bytes }) => Math.max(end, offset + bytes), 1);
  const rows = [...entries]
    .sort((a, b) => a.offset - b.offset)
    .flatMap(({ label, offset, bytes }) => [
      element("span", "", label),
      element("span", "track", span(`fill ${home}`, offset / end, bytes / end)),
      element("small", "", `${number(offset)}–${number(offset + bytes)}`),
    ]);
  return rows.length > 0 && element("div", "layout", rows);
}

function placed(/** @type {string} */ home, /** @type {Decision[]} */ decisions) {
  return layout(
    home,
    decisions.flatMap((it) =>
      it.offset === null ? [] : { label: chip(it), offset: it.offset, bytes: it.bytes ?? 0 },
    ),
  );
}

function part(/** @type {string} */ caption, /** @type {Child} */ content) {
  return content && element("div", "", element("p", "caption", prose(caption)), content);
}

/**
 * @param {Kernel} kernel
 * @param {Decision[]} shared
 * @param {[what: string, bytes: number][]} own What the compiler keeps there.
 */
function frame(kernel, shared, own) {
  const { budgeted_bytes: used, shared_budget: budget, shared_bytes: all } = kernel;
  const meter = element("span", "track meter", used > 0 && span("fill shared", 0, used / budget));
  const items = own.map(([what, size]) => element("li", "", `${bytes(size)}: `, prose(what)));
  return area(
    "shared",
    "Shared memory",
    bytes(all),
    part(`The frame takes ${number(used)} of a budget of ${counted(budget, "byte")}`, meter),
    part(
      "Within the frame",
      placed(
        "shared",
        shared.filter((it) => !it.pinned),
      ),
    ),
    part(
      "Pinned by an allocator",
      chips(
        shared.filter((it) => it.pinned),
        true,
      ),
    ),
    part("The compiler's own, outside the budget", items.length > 0 && element("ul", "own-data", items)),
  );
}

function records(/** @type {Kernel} */ { regions }) {
  const tables = regions.map((region) => {
    const entries = region.record.map((field) => {
      const label =
        field.name === null
          ? element("small", "", "the compiler's")
          : element("code", "", (field.by_value ? "" : "&") + field.name);
      return { ...field, label };
    });
    return part(`For the region at ${where(placeOf(region))}`, layout("shared", entries));
  });
  const none = regions.length > 0 && !tables.some(Boolean);
  const node = area(
    "shared",
    "Capture record",
    "",
    ...tables,
    none && element("p", "quiet", "None is needed: what the regions capture stays in registers."),
  );
  node.classList.toggle("empty", !tables.some(Boolean));
  return node;
}

function slab(
  /** @type {Kernel} */ kernel,
  /** @type {Decision[]} */ global,
  /** @type {Decision[]} */ dynamic,
) {
  return area(
    "global",
    "Slab",
    kernel.global_bytes_per_team ? `${bytes(kernel.global_bytes_per_team)} a team` : "",
    part(
      "Each team's part",
      placed(
        "global",
        global.filter((it) => !it.per_thread),
      ),
    ),
    part(
      "Each thread's part",
      placed(
        "global",
        global.filter((it) => it.per_thread),
      ),
    ),
    part("On the dynamic stack", chips(dynamic, true)),
  );
}

function perLaunch(/** @type {Decision[]} */ global) {
  return part(
    "Copied for each launch",
    chips(
      global.filter((it) => it.offset === null),
      true,
    ),
  );
}
