// The places where a variable can live. Each has a letter as well as a colour.

import { data } from "#data";
import { button, element } from "#dom";
import { showVariable } from "#selection";

/** @typedef {import("#data").Placement | "host"} Home */

/** @type {Record<Home, {name: string, phrase: string, meaning: string}>} */
export const HOMES = {
  register: {
    name: "register",
    phrase: "in a register",
    meaning: "The fastest place. Only its own thread can use it.",
  },
  local: {
    name: "local",
    phrase: "on the thread's stack",
    meaning: "It has an address, but one that means nothing to any other thread.",
  },
  shared: {
    name: "shared",
    phrase: "in shared memory",
    meaning: "Fast and small. The threads of one team can all reach it.",
  },
  global: { name: "global", phrase: "in global memory", meaning: "Large and slow. Any thread can reach it." },
  dynamic: {
    name: "dynamic",
    phrase: "on the dynamic stack",
    meaning: "A stack in global memory, which other threads can reach.",
  },
  mapped: {
    name: "mapped",
    phrase: "in mapped memory",
    meaning: "The device's copy of the host's data, in global memory.",
  },
  host: { name: "host", phrase: "on the host", meaning: "" },
};

/** The kernel and the decision of one of a variable's homes. */
export function homeOf(/** @type {number} */ variable, /** @type {number | null} */ home) {
  const indices = home === null ? undefined : data.variables[variable]?.homes[home];
  const kernel = indices && data.kernels[indices[0]];
  return kernel && { kernel, decision: kernel.variables[indices[1]] };
}

/** @returns {Home} */
export function placementOf(/** @type {number} */ variable, /** @type {number | null} */ home) {
  const { is_declare_target, is_on_device, homes } = data.variables[variable];
  const otherwise = is_declare_target ? "mapped" : is_on_device && !homes.length ? "global" : "host";
  return homeOf(variable, home)?.decision.placement ?? otherwise;
}

/** @type {Map<import("#data").Decision | undefined, [variable: number, home: number]>} */
const owners = new Map(
  data.variables.flatMap(({ homes }, variable) =>
    homes.map(
      (_, home) =>
        /** @type {const} */ ([
          homeOf(variable, home)?.decision,
          /** @type {[number, number]} */ ([variable, home]),
        ]),
    ),
  ),
);

/** A variable's name in the style of its home. It selects the variable, if the source declares it. */
export function chip(/** @type {import("#data").Decision} */ decision) {
  const [owner, classes] = [owners.get(decision), `chip home ${decision.placement}`];
  return owner
    ? button(classes, () => showVariable(...owner), decision.name)
    : element("span", classes, decision.name);
}

export function legend() {
  return Object.entries(HOMES).map(([home, { name }]) =>
    element("li", "", element("span", `home ${home}`, name)),
  );
}
