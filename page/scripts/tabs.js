// Switches between the views, each of which is drawn when it is first shown.

import { button, byId, element, onKeys, set } from "#dom";
import { chosenLine, chosenView, remarks } from "#selection";

/**
 * @typedef {object} View
 * @property {string} id
 * @property {string} title
 * @property {string} [badge]
 * @property {[keys: string, does: string][]} [keys]
 * @property {(panel: HTMLElement) => (() => void) | void} draw Its result is called whenever the view is shown.
 */

export function drawTabs(/** @type {View[]} */ views) {
  const tabs = views.map(({ id, title, badge }) => {
    const tab = button("", () => chosenView.choose(id), title, badge && element("span", "badge", badge));
    return set(tab, { id: `tab-${id}`, role: "tab", "aria-controls": id });
  });
  const panels = views.map(({ id }) =>
    set(element("section", "panel scroller"), {
      id,
      role: "tabpanel",
      tabindex: 0,
      "aria-labelledby": `tab-${id}`,
    }),
  );
  byId("tabs").append(...tabs);
  byId("panels").append(...panels);

  /** @type {Map<View, (() => void) | void>} */
  const drawn = new Map();
  const indexOf = (/** @type {string} */ id) =>
    Math.max(
      0,
      views.findIndex((view) => view.id === id),
    );
  const fromAddress = () => chosenView.choose(views[indexOf(location.hash.slice(1))].id);
  fromAddress();
  addEventListener("hashchange", fromAddress);
  chosenView.follow((id) => {
    const shown = indexOf(id);
    const hadFocus = panels.some((panel) => panel.contains(document.activeElement));
    tabs.forEach((tab, index) =>
      set(tab, { "aria-selected": index === shown, tabindex: index === shown ? 0 : -1 }),
    );
    panels.forEach((panel, index) => (panel.hidden = index !== shown));
    document.body.dataset.view = id;
    history.replaceState(null, "", `#${id}`);
    remarks.choose([]);
    if (id !== "code") chosenLine.choose(null);
    if (!drawn.has(views[shown])) drawn.set(views[shown], views[shown].draw(panels[shown]));
    drawn.get(views[shown])?.();
    showKeys([[`1–${views.length}`, "views"], ...(views[shown].keys ?? [])]);
    if (hadFocus) panels[shown].focus();
  });

  const move = (/** @type {number} */ by) => () => {
    const index = (indexOf(chosenView.value) + by + views.length) % views.length;
    chosenView.choose(views[index].id);
    tabs[index].focus();
  };
  onKeys(byId("tabs"), { ArrowLeft: move(-1), ArrowRight: move(1) });
  // After a click or a digit, the arrows are the view's.
  byId("tabs").addEventListener("click", () =>
    panels[indexOf(chosenView.value)].focus({ preventScroll: true }),
  );
  onKeys(document.body, Object.fromEntries(tabs.map((tab, index) => [index + 1, () => tab.click()])));
}

function showKeys(/** @type {[string, string][]} */ keys) {
  byId("keys").replaceChildren(
    ...keys.map(([key, does]) => element("span", "", element("kbd", "", key), ` ${does}`)),
  );
}
