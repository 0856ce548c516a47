// Why the selected variable lives where it does, and a table of all those that kernels use.

import { data, placeOf } from "#data";
import { button, definitions, element, introduction, notice, prose, set, table } from "#dom";
import { bytes, sentence, where } from "#format";
import { chip, homeOf, HOMES, placementOf } from "#homes";
import { chosenLine, chosenVariable, chosenView, remarks, showVariable } from "#selection";

/** @typedef {import("#data").Decision} Decision */

/** @type {import("#tabs").View} */
export const variablesView = {
  id: "variables",
  title: "Variables",
  keys: [["← →", "previous or next variable"]],
  draw(panel) {
    const detail = set(element("div", ""), { id: "variable", "aria-live": "polite" });
    panel.append(detail, ...data.kernels.map(overview));
    if (!data.kernels.length)
      panel.append(notice("The program has no `target` region, so every variable lives on the host."));
    chosenVariable.follow((chosen) => {
      const hadFocus = panel.contains(document.activeElement);
      detail.replaceChildren(chosen ? card(chosen.variable, chosen.home) : invitation());
      panel.scrollTop = 0;
      if (hadFocus) panel.focus();
      if (chosenView.value === "variables") annotate();
    });
    return annotate;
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
  if (!chosen) return;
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
    ` lives ${HOMES[placement].phrase}`,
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
    element("p", "quiet", HOMES[placement].meaning),
    body,
    facts,
    otherHomes(index, home),
  );
}

function hostReason(/** @type {import("#data").Variable} */ { homes, is_declare_target }) {
  if (is_declare_target)
    return "`declare target` gives the device a copy of its own. Only a directive copies between the two.";
  return homes.length
    ? "This is the host's own variable. Kernels work on a copy."
    : "No kernel has a copy of it.";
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
  return button("link", () => chosenLine.choose(placeOf(located)), where(placeOf(located)));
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
      ? table("", ["variable", "sharing", "lives in", "because"], rows)
      : element("p", "quiet", "It has no variables."),
  );
}
