// Switches between the views, each of which is drawn when it is first shown.

import { followAddress } from "#address";
import { button, byId, element, set } from "#dom";
import { claimKeys, setViewKeys, startKeys } from "#keys";
import { chosenLine, chosenView, remarks } from "#selection";

/**
 * @typedef {object} View
 * @property {string} id
 * @property {string} title
 * @property {string} [badge]
 * @property {(panel: HTMLElement) => Drawn | void} draw
 *
 * @typedef {object} Drawn
 * @property {() => void} [onShow] It is called whenever the view is shown.
 * @property {import("#keys").Keys} [keys]
 */

export function drawTabs(/** @type {View[]} */ views) {
  // No element has a view's own name as its id, or the address would scroll to it.
  const panels = views.map(({ id }) =>
    set(element("section", "panel scroller"), {
      id: `${id}-view`,
      role: "tabpanel",
      tabindex: 0,
      "aria-labelledby": `tab-${id}`,
    }),
  );
  // After a click or a digit, the arrows are the view's.
  const open = (/** @type {number} */ index) => () => {
    if (chosenView.value !== views[index].id) chosenView.choose(views[index].id);
    panels[index].focus({ preventScroll: true });
  };
  const tabs = views.map(({ id, title, badge }, index) => {
    const tab = button("", open(index), title, badge && element("span", "badge", badge));
    return set(tab, { id: `tab-${id}`, role: "tab", "aria-controls": `${id}-view` });
  });
  byId("tabs").append(...tabs);
  byId("panels").append(...panels);

  const move = (/** @type {number} */ by) => () => {
    const index = (views.findIndex(({ id }) => id === chosenView.value) + by + views.length) % views.length;
    chosenView.choose(views[index].id);
    tabs[index].focus();
  };
  claimKeys(byId("tabs"), {
    hint: [["← →", "previous or next view"]],
    actions: { ArrowLeft: move(-1), ArrowRight: move(1) },
  });
  startKeys({
    hint: [[`1–${views.length}`, "views"]],
    actions: Object.fromEntries(views.map((_, index) => [index + 1, open(index)])),
  });

  /** @type {Map<number, Drawn>} */
  const drawn = new Map();
  chosenView.follow((id) => {
    const shown = views.findIndex((view) => view.id === id);
    if (shown < 0) return;
    const hadFocus = panels.some((panel) => panel.contains(document.activeElement));
    tabs.forEach((tab, index) =>
      set(tab, { "aria-selected": index === shown, tabindex: index === shown ? 0 : -1 }),
    );
    panels.forEach((panel, index) => (panel.hidden = index !== shown));
    document.body.dataset.view = id;
    remarks.choose([]);
    if (id !== "code") chosenLine.choose(null);
    if (!drawn.has(shown)) drawn.set(shown, views[shown].draw(panels[shown]) ?? {});
    drawn.get(shown)?.onShow?.();
    if (hadFocus) panels[shown].focus({ preventScroll: true });
    setViewKeys(drawn.get(shown)?.keys);
    scrollTo(0, 0);
  });
  followAddress(views.map(({ id }) => id));
}
