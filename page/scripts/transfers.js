// Host and device memory side by side, stepped through the run.

import { data, placeOf } from "#data";
import { button, clamp, element, introduction, notice, prose, set } from "#dom";
import { counted, where } from "#format";
import { drawMapping } from "#mappings";
import { chosenStep, chosenView, remarks } from "#selection";
import { lineLink } from "#source";

/** @typedef {import("#data").Step} Step */
/** @typedef {import("#data").Place} Place */

const NOWAIT = "For a report, a `nowait` construct runs to its end at once. Otherwise it could finish later.";

/** @type {Record<Step["kind"], (title: string) => string>} */
const HEADINGS = {
  host: () => "The host changes its own copy",
  enter: (title) => `\`${title}\` maps its data`,
  exit: (title) => `\`${title.replace(/^end of /, "")}\` unmaps its data`,
  update: (title) => `\`${title}\` copies`,
  kernel: (title) => `The kernel \`${title}\` runs`,
  fault: (title) => `The kernel \`${title}\` faults`,
  failure: (title) => `\`${title}\` fails`,
  on_host: () => "The region runs on the host",
  routine: (title) => `The host calls \`${title}\``,
};

/** @type {import("#tabs").View} */
export const transfersView = {
  id: "transfers",
  title: "Transfers",
  draw(panel) {
    const count = data.steps.length;
    panel.append(
      introduction(
        "Host and device memory",
        "A mapped variable has two copies, and only a directive makes them agree. The bar under some values stands for the whole mapping.",
      ),
    );
    if (!count) {
      panel.append(notice("The run reached no device construct."));
      return;
    }
    const slider = set(element("input", ""), { type: "range", min: 0, max: count - 1, "aria-label": "Step" });
    const [position, stage] = [
      set(element("output", ""), { id: "step-number" }),
      set(element("div", ""), { id: "step" }),
    ];
    const present = () => clamp(chosenStep.value, count);
    const move = (/** @type {number} */ by) => () => {
      chosenStep.choose(clamp(present() + by, count));
      // A long step before it may have left the page scrolled.
      if (stage.getBoundingClientRect().top < toolbar.getBoundingClientRect().bottom) stage.scrollIntoView();
    };
    const [back, forward] = [button("", move(-1), "← Back"), button("primary", move(1), "Next →")];
    const toolbar = element("div", "toolbar sticky", back, forward, slider, position);
    slider.addEventListener("input", () => chosenStep.choose(slider.valueAsNumber));
    const annotate = () => remarks.choose(marks(data.steps[present()], present()));
    panel.append(toolbar, stage);
    chosenStep.follow(() => {
      const index = present();
      slider.valueAsNumber = index;
      position.textContent = `Step ${index + 1} of ${count}`;
      set(back, { "aria-disabled": index === 0 });
      set(forward, { "aria-disabled": index === count - 1 });
      stage.replaceChildren(drawStep(data.steps[index], index === count - 1));
      if (chosenView.value === "transfers") annotate();
    });
    /** @type {import("#keys").Keys} */
    const keys = {
      hint: [
        ["← →", "step"],
        ["Home End", "first or last step"],
      ],
      actions: { ArrowLeft: move(-1), ArrowRight: move(1), Home: move(-count), End: move(count) },
    };
    return { onShow: annotate, keys };
  },
};

function endsRegion(/** @type {Step} */ { title, last_line }) {
  return title.startsWith("end of ") && last_line !== null;
}

/** That of its directive or call, or of the end of its region. */
function ownPlace(/** @type {Step} */ step) {
  return (
    step.place && placeOf({ ...step.place, line: (endsRegion(step) && step.last_line) || step.place.line })
  );
}

/** The lines where the host has written, as far as probes saw that. */
function writes(/** @type {Step} */ { kind, details }) {
  const places =
    kind === "host" ? details.flatMap(({ written_at }) => written_at.map(([it]) => placeOf(it))) : [];
  return [...new Map(places.map((place) => [String(place), place])).values()].sort(
    (a, b) => a[0] - b[0] || a[1] - b[1],
  );
}

/** @returns {[Place, string][]} */
function marks(/** @type {Step} */ step, /** @type {number} */ index) {
  const [own, written] = [ownPlace(step), writes(step)];
  if (written.length) return written.map((place) => [place, `step ${index + 1}`]);
  return own ? [[own, step.kind === "host" ? "before this" : `step ${index + 1}`]] : [];
}

/** @returns {import("#dom").Child[]} */
function whereabouts(/** @type {Step} */ step) {
  const [own, written] = [ownPlace(step), writes(step)];
  if (written.length) return written.flatMap((place, index) => [index ? " and " : "at ", lineLink(place)]);
  if (!own || !step.place) return step.kind === "host" ? prose(`before it calls \`${step.title}\``) : [];
  const region = endsRegion(step) && `, where the region of ${where(placeOf(step.place))} ends`;
  if (step.kind === "host") return [region ? "by " : "before ", lineLink(own), region];
  return ["at ", lineLink(own), region];
}

function drawStep(/** @type {Step} */ step, /** @type {boolean} */ isLast) {
  const hasFailed = step.kind === "fault" || step.kind === "failure";
  const gap = (/** @type {number} */ count, /** @type {string} */ when) =>
    count > 0 &&
    notice(
      `The record leaves out ${counted(count, "construct")} or call${count > 1 ? "s" : ""} ${when} this step.`,
    );
  return element(
    "div",
    "",
    gap(step.skipped, "before"),
    element(
      "h3",
      "step-title",
      prose(HEADINGS[step.kind](step.title)),
      " ",
      element("span", "quiet", whereabouts(step)),
    ),
    hasFailed && element("pre", "stream error", data.run.stderr),
    step.kind === "host" ? hostActions(step) : actions(step),
    step.more_actions > 0 && notice(`Not listed: ${counted(step.more_actions, "more action")}.`),
    step.kind !== "host" && step.title.endsWith(" nowait") && element("p", "caption", prose(NOWAIT)),
    step.mappings.map((state, index) =>
      drawMapping({ ...state, ...step.details[index], isRoutine: step.kind === "routine" }),
    ),
    !step.mappings.length && element("p", "quiet", "Nothing is mapped."),
    step.more_mappings > 0 && notice(`Not shown: ${counted(step.more_mappings, "more mapping")}.`),
    gap(isLast ? data.run.skipped_at_end : 0, "after"),
  );
}

function hostActions(/** @type {Step} */ { details }) {
  const items = details.flatMap(({ name, written_at }) =>
    written_at.map(([place, isIndirect]) => {
      const deed = isIndirect ? "gives a library its address" : "writes it";
      return element("li", "", element("code", "", name), ` ${where(placeOf(place))} ${deed}`);
    }),
  );
  return element("ul", "actions", items);
}

/** An item of a mapper, or with an iterator, stands for many. */
function withoutRepeats(/** @type {string[]} */ whats) {
  return [...new Set(whats)].map((what) => {
    const times = whats.filter((it) => it === what).length;
    return times > 1 ? `${what} (${times} times)` : what;
  });
}

/** One line for each item, with all that happened to it. */
function actions(/** @type {Step} */ step) {
  /** @type {Map<string, string[]>} */
  const byItem = new Map();
  for (const { item, what } of step.actions) byItem.set(item, [...(byItem.get(item) ?? []), what]);
  return element(
    "ul",
    "actions",
    [...byItem].map(([item, whats]) => {
      const [clause, rule] = item.split(/, (?=implicit|by )/);
      return element(
        "li",
        "",
        clause && element("code", "", clause),
        rule && element("span", "quiet", ` (${rule})`),
        " ",
        prose(withoutRepeats(whats).join("; ")),
      );
    }),
  );
}
