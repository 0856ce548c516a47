// Why the selected variable lives where it does, and a table of all those that kernels use.

import { data, placeOf } from "#data";
import { bringIntoView, button, definitions, element, introduction, notice, prose, set, table } from "#dom";
import { bytes, sentence } from "#format";
import { chip, homeOf, HOMES, placementOf } from "#homes";
import { chosenVariable, chosenView, remarks, showVariable } from "#selection";
import { lineLink, moveUse } from "#source";

/** @typedef {import("#data").Decision} Decision */
/** @typedef {import("#data").Variable} Variable */

/** @type {import("#tabs").View} */
export const variablesView = {
  id: "variables",
  title: "Variables",
  draw(panel) {
    const detail = set(element("div", ""), { id: "variable", "aria-live": "polite" });
    panel.append(detail, ...data.kernels.map(overview));
    if (!data.kernels.length)
      panel.append(notice("The program has no `target` region, so every variable lives on the host."));
    chosenVariable.follow((chosen) => {
      const hadFocus = panel.contains(document.activeElement);
      detail.replaceChildren(chosen ? card(chosen.variable, chosen.home) : invitation());
      if (chosenView.value !== "variables") return;
      panel.scrollTop = 0;
      if (hadFocus) panel.focus({ preventScroll: true });
      if (chosen) bringIntoView(detail);
      annotate();
    });
    const actions = { ArrowLeft: () => moveUse(-1), ArrowRight: () => moveUse(1) };
    return { onShow: annotate, keys: { hint: [["← →", "previous or next variable"]], actions } };
  },
};

function invitation() {
  return introduction(
    "Where each variable lives",
    "Select a variable, in the source or below, to see why it lives there and how other threads get at it.",
  );
}

function annotate() {
  const chosen = chosenVariable.value;
  if (!chosen) return remarks.choose([]);
  const steps = homeOf(chosen.variable, chosen.home)?.decision.escape ?? [];
  remarks.choose([
    [placeOf(data.variables[chosen.variable]), "declared"],
    ...steps.map(
      (step, index) =>
        /** @type {[import("#data").Place, string]} */ ([placeOf(step), `${index + 1}. ${step.what}`]),
    ),
  ]);
}

function card(/** @type {number} */ index, /** @type {number | null} */ home) {
  const [variable, found, placement] = [data.variables[index], homeOf(index, home), placementOf(index, home)];
  const heading = element(
    "h2",
    "",
    element("code", `home ${placement}`, variable.name),
    whereabouts(variable, placement),
  );
  const facts = definitions("facts", [
    ["type", element("code", "", variable.type)],
    ["declared", link(variable)],
    ["sharing", found?.decision.sharing],
    ["size", found && size(found.decision)],
    ["offset", typeof found?.decision.offset === "number" && String(found.decision.offset)],
    ["kernel", found && element("code", "", found.kernel.name)],
  ]);
  const body = found ? reasons(found.decision) : [element("p", "reason", prose(hostReason(variable)))];
  return element(
    "article",
    `card accent ${placement}`,
    heading,
    HOMES[placement].meaning && element("p", "quiet", HOMES[placement].meaning),
    body,
    deeds(variable),
    facts,
    otherHomes(index, home),
  );
}

function whereabouts(/** @type {Variable} */ variable, /** @type {import("#homes").Home} */ placement) {
  if (placement === "host" && variable.is_in_kernel) return " has no storage here";
  const copy = placement === "host" && variable.is_mapped ? ", and is mapped to the device" : "";
  return ` lives ${HOMES[placement].phrase}${copy}`;
}

/** For a place where no kernel has a home for it. */
function hostReason(
  /** @type {Variable} */ { homes, is_declare_target, is_on_device, is_in_kernel, is_mapped, deeds },
) {
  if (is_declare_target)
    return "`declare target` gives the device a copy of its own. Only a directive copies between the two.";
  if (homes.length) return "This is the host's own variable. Kernels work on a copy.";
  if (is_on_device) return "Device code uses this static variable, so the device has a copy of its own.";
  if (is_in_kernel) return "The kernel declares it, but the compiled code does without it.";
  if (is_mapped)
    return "While it is mapped, the device has a copy. No kernel keeps a variable for it, but a pointer can lead one there.";
  if (deeds.length) return "No kernel keeps a variable for it.";
  return "No directive maps it by name, and no kernel keeps a variable for it.";
}

function deeds(/** @type {Variable} */ { deeds }) {
  const items = deeds.map(([place, what]) => element("li", "", link(place), " ", prose(what)));
  return (
    items.length > 0 &&
    element("div", "", element("h3", "", "What directives do with it"), element("ul", "plain deeds", items))
  );
}

function reasons(/** @type {Decision} */ { reason, escape, advice }) {
  const steps = escape.map((step) => element("li", "", link(step), " ", prose(step.what)));
  return [
    element("p", "reason", prose(sentence(reason))),
    steps.length > 0 &&
      element("div", "", element("h3", "", "How other threads get at it"), element("ol", "chain", steps)),
    advice &&
      element("div", "", element("h3", "", "To make it cheaper"), element("p", "", prose(sentence(advice)))),
  ];
}

function otherHomes(/** @type {number} */ variable, /** @type {number | null} */ shown) {
  const items = data.variables[variable].homes.flatMap((_, home) => {
    const found = home !== shown && homeOf(variable, home);
    if (!found) return [];
    const { placement, sharing, per_thread } = found.decision;
    const choose = button(
      `chip home ${placement}`,
      () => showVariable(variable, home),
      HOMES[placement].name,
    );
    return element(
      "li",
      "",
      choose,
      ` ${sharing}${per_thread ? ", one for each thread," : ""} in `,
      element("code", "", found.kernel.name),
    );
  });
  return (
    items.length > 0 &&
    element("div", "", element("h3", "", "Its other copies"), element("ul", "plain", items))
  );
}

function size(/** @type {Decision} */ decision) {
  if (decision.bytes === null) return "known at run time";
  return bytes(decision.bytes) + (decision.per_thread ? " a thread" : "");
}

function link(/** @type {import("#data").Located} */ located) {
  return lineLink(placeOf(located));
}

function overview(/** @type {import("#data").Kernel} */ kernel) {
  const order = ["dynamic", "global", "shared", "local", "mapped", "register"];
  const sorted = [...kernel.variables].sort(
    (a, b) => order.indexOf(a.placement) - order.indexOf(b.placement),
  );
  const rows = sorted.map((decision) => [
    chip(decision),
    decision.sharing,
    HOMES[decision.placement].name,
    prose(decision.reason),
  ]);
  return element(
    "section",
    "",
    element("h3", "kernel", "Kernel ", element("code", "", kernel.name)),
    rows.length
      ? table("overview wide", ["variable", "sharing", "lives in", "because"], rows)
      : element("p", "quiet", "It has no variables."),
  );
}
