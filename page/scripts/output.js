// What the program printed.

import { data } from "#data";
import { element, introduction, set } from "#dom";
import { counted } from "#format";

/** @type {import("#tabs").View} */
export const outputView = {
  id: "output",
  title: "Output",
  draw(panel) {
    const { failure, events, stdout, stderr } = data.run;
    const length = events === null ? "" : `, after ${counted(events, "event")} in the runtime`;
    panel.append(
      introduction("What the program printed", `It ${failure ?? "exited with status 0"}${length}.`),
      ...stream("stdout", "Standard output", stdout),
      ...stream("stderr", "Standard error", stderr),
      ...stream("command", `The command, with ferry ${data.version}`, data.command),
    );
  },
};

function stream(/** @type {string} */ id, /** @type {string} */ title, /** @type {string} */ text) {
  return [
    element("h3", "", title),
    set(text ? element("pre", "stream", text) : element("p", "quiet", "Nothing."), { id }),
  ];
}
