// What `ferry check` finds. The source pane shows each finding at its lines too.

import { data, placeOf } from "#data";
import { element, introduction, notice, prose } from "#dom";
import { counted } from "#format";
import { chosenLine } from "#selection";
import { lineLink } from "#source";

const findings = data.findings ?? [];

/** @type {import("#tabs").View} */
export const checkView = {
  id: "check",
  title: "Check",
  badge: findings.length ? String(findings.length) : undefined,
  draw(panel) {
    if (!data.findings) {
      const why = data.is_once
        ? "`--once` leaves it out."
        : "The program does not compile for `ferry check`.";
      panel.append(introduction("The checker did not run", why));
      return;
    }
    panel.append(
      introduction(
        "What the checker found",
        "It watched the accesses on both sides, as it does for `ferry check`.",
      ),
    );
    if (data.unwatched.length)
      panel.append(
        ...data.unwatched.map((what) => notice(`The check is incomplete: it could not watch ${what}.`)),
      );
    else if (!findings.length)
      panel.append(element("p", "card status fine", "It found nothing wrong in this run."));
    panel.append(...findings.map(card));
    return { onShow: () => chosenLine.choose(findings[0]?.locations.map(placeOf)[0] ?? null) };
  },
};

/** For the page's header. */
export function verdict() {
  if (!data.findings) return "not run";
  const errors = findings.filter(({ severity }) => severity === "error").length;
  if (errors) return element("span", "status error", counted(errors, "error"));
  if (data.unwatched.length) return element("span", "status advice", "incomplete");
  return findings.length
    ? element("span", "status advice", "has advice")
    : element("span", "status fine", "clean");
}

export function card(/** @type {import("#data").Finding} */ { kind, severity, locations, message, fix }) {
  const places = locations.map((it) => element("li", "", lineLink(placeOf(it)), " ", prose(it.note)));
  return element(
    "article",
    `card accent finding ${severity}`,
    element("h3", "", element("span", `status ${severity}`, severity), element("code", "", kind)),
    element("p", "reason", prose(message)),
    element("ul", "plain", places),
    fix && element("p", "", element("strong", "", "Fix: "), prose(fix)),
  );
}
