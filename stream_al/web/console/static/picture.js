// A stop as a picture: one row a machine, with its states over the minutes before.

import { h } from "./dom.js";
import { duration } from "./words.js";

const STATES = {
  productive: "Running",
  failure: "Failure",
  lack: "Lack",
  tailback: "Tailback",
  planned: "Planned",
  other: "Other",
  unknown: "Unknown",
};
export const ZOOMS = [2, 5, 10]; // Minutes.

const known = (state) => (Object.hasOwn(STATES, state) ? state : "unknown");
const seconds = (timestamp) => Date.parse(timestamp) / 1000;
const offset = (share) => `${100 * share}%`;

export class Picture {
  constructor(context, timestamp, minutes) {
    this.context = context;
    this.minutes = minutes;
    this.stop = seconds(timestamp);
    this.start = this.stop - 60 * minutes;
    this.end = Math.max(Math.min(seconds(context.end), this.stop + 20 * minutes), this.stop + minutes);
  }

  place(time) {
    return Math.min(Math.max((time - this.start) / (this.end - this.start), 0), 1);
  }

  track(machine) {
    const bars = machine.states.map((span) => {
      const [left, right] = [this.place(seconds(span.start)), this.place(seconds(span.end))];
      const state = known(span.state);
      const width = right - left;
      const name = STATES[state];
      const title = `${name}, ${duration(seconds(span.end) - seconds(span.start))}`;
      return (
        width > 0 &&
        h(
          "span",
          { class: `bar ${state}`, title, style: { left: offset(left), width: offset(width) } },
          state !== "productive" && h("b", {}, name[0], h("span", {}, name.slice(1))),
        )
      );
    });
    const mark = h("span", { class: "stop-mark", style: { left: offset(this.place(this.stop)) } });
    return h("span", { class: "track", "aria-hidden": "true" }, bars, mark);
  }

  atStop(machine) {
    const span = machine.states.findLast((each) => seconds(each.start) <= this.stop);
    const state = known(span?.state);
    const lasted = span ? this.stop - seconds(span.start) : 0;
    const cut = span?.start === this.context.start;
    return h(
      "span",
      { class: `at-stop is-${state}` },
      h("b", {}, STATES[state]),
      state !== "productive" &&
        lasted >= 1 && [" ", h("small", {}, cut ? `over ${Math.floor(lasted / 60)} min` : duration(lasted))],
    );
  }

  axis() {
    const step = this.minutes > 5 ? 2 : 1;
    const ticks = [];
    for (let before = 0; before <= this.minutes; before += step) {
      const left = offset(this.place(this.stop - 60 * before));
      ticks.push(h("span", { style: { left } }, before ? `−${before} min` : h("b", {}, "stop")));
    }
    return h(
      "div",
      { class: "axis", "aria-hidden": "true" },
      h("span", {}, this.context.ordered ? "Line order ↓" : "Guessed order ↓"),
      h("span", { class: "ticks" }, ticks),
      h("span", { class: "at-stop" }, "At the stop"),
    );
  }
}

export function legend() {
  const item = ([state, name]) => h("li", {}, h("span", { class: `swatch ${state}` }), name);
  return h("ul", { class: "legend" }, Object.entries(STATES).map(item));
}
