// What `ferry profile` says: where the estimated time goes, and what would save some.

import { card } from "#check";
import { data, placeOf } from "#data";
import { element, introduction, notice, table } from "#dom";
import { chosenLine } from "#selection";
import { lineLink } from "#source";

const FAULTED = "The launch that faulted is not counted.";
const HEADINGS = ["what", "share", "estimate", "where", "detail"];
const findings = data.profile?.findings ?? [];

/** @type {import("#tabs").View} */
export const profileView = {
  id: "profile",
  title: "Profile",
  badge: findings.length ? String(findings.length) : undefined,
  draw(panel) {
    const { profile } = data;
    if (!profile) {
      const why = data.is_once ? "`--once` leaves it out." : "The program ended abruptly on the host.";
      panel.append(introduction("There is no profile", why));
      return;
    }
    panel.append(
      introduction(
        `Where the time would go on an ${profile.estimated_for}`,
        "These are the estimates of `ferry profile`, from counts on the simulator. No GPU was timed.",
      ),
      ...(data.run.has_faulted ? [FAULTED] : []).concat(profile.caveats).map(notice),
      ...(profile.shares.length ? [table("wide", HEADINGS, profile.shares.map(row))] : []),
      ...findings.map(card),
    );
    if (!findings.length && !data.run.has_faulted)
      panel.append(element("p", "card status fine", "This run shows no waste worth mending."));
    return { onShow: () => chosenLine.choose(findings[0]?.locations.map(placeOf)[0] ?? null) };
  },
};

function row(/** @type {import("#data").Share} */ { what, share, estimate, place, detail }) {
  return [what, share, estimate, place && lineLink(placeOf(place)), detail];
}
