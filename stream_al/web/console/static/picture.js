// A stop as a picture: one row for each place, with its states over the minutes before.

import { button, h, settle } from "./dom.js";
import { Flow } from "./flow.js";
import { duration, sameName } from "./formats.js";
import { t } from "./words.js";

const STATES = ["productive", "failure", "lack", "tailback", "planned", "other", "unknown"];
const ZOOMS = [2, 5, 10]; // Minutes.

const known = (state) => (STATES.includes(state) ? state : "unknown");
const offset = (share) => `${100 * share}%`;
const seconds = (timestamp) => Date.parse(timestamp) / 1000;
export const stateName = (state) => t(`state.${known(state)}`);

// The layout's places, then the machines that it leaves out. A place without `states` reports nothing.
function placesOf({ layout, machines }) {
  const laidOut = layout?.given ? layout.places : [];
  const left = [...machines]; // After a merge, two rows can have one name.
  const reporting = (place) => {
    const found = left.findIndex(({ name }) => sameName(name, place.name));
    return found < 0 ? null : left.splice(found, 1)[0];
  };
  const rows = laidOut.map((place) => ({ states: place.silent ? null : [], ...reporting(place), ...place }));
  return [...rows, ...left];
}

export class Picture {
  #minutes = Number(localStorage.getItem("minutes")) || 5;
  #ticks = h("span", { class: "ticks" });
  #cells = new Map(); // For each place, the two cells that the zoom changes.

  // `makeRow(name, title, parts)` gives the element of one row.
  constructor(context, timestamp, makeRow) {
    this.context = context;
    this.stop = seconds(timestamp);
    this.places = placesOf(context);
    const flow = context.layout?.links.length > 0 && new Flow(this.places, context.layout.links);
    const rows = this.places.map((place, number) => {
      this.#cells.set(place, [
        h("span", { class: "track", "aria-hidden": "true" }),
        h("span", { class: "at-stop" }),
      ]);
      const row = makeRow(place.name, this.#title(place), this.#cells.get(place));
      if (flow) row.append(flow.draw(number));
      return row;
    });
    const axis = h(
      "div",
      { class: "axis", "aria-hidden": "true" },
      h("span", {}, t(context.ordered || context.layout?.given ? "picture.ordered" : "picture.guessed")),
      this.#ticks,
      h("span", { class: "at-stop" }, t("picture.atStop")),
    );
    this.element = h(
      "div",
      { class: "picture", style: { paddingLeft: `${flow ? flow.width : 0}px` } },
      axis,
      rows,
    );
    // The names' column is as wide as the longest needs.
    this.element.style.setProperty("--letters", Math.max(10, ...this.places.map(({ name }) => name.length)));
    this.#drawTimes();
  }

  has(name) {
    return this.places.some((place) => sameName(place.name, name));
  }

  legend() {
    const item = (state) => h("li", {}, h("span", { class: `swatch ${state}` }), stateName(state));
    const drawn = new Set(this.places.flatMap(({ states }) => states ?? []).map(({ state }) => known(state)));
    return h("ul", { class: "legend" }, STATES.filter((state) => drawn.has(state)).map(item));
  }

  zoom() {
    const mark = () =>
      buttons.forEach((each, place) => (each.ariaPressed = String(ZOOMS[place] === this.#minutes)));
    const buttons = ZOOMS.map((minutes) => {
      const onclick = () => {
        localStorage.setItem("minutes", (this.#minutes = minutes));
        this.#drawTimes();
        mark();
        settle(); // More codes can make rows higher.
      };
      return button({ onclick }, `${minutes} min`);
    });
    mark();
    return h("div", { class: "segments" }, buttons);
  }

  #title({ name, twins }) {
    const role = name === this.context.lead ? t("picture.lead") : twins?.length > 0 && t("picture.twin");
    return h("span", { class: "name" }, name, role && [" ", h("small", { class: "muted" }, role)]);
  }

  #drawTimes() {
    const minutes = this.#minutes;
    const start = this.stop - 60 * minutes;
    const end = Math.max(Math.min(seconds(this.context.end), this.stop + 20 * minutes), this.stop + minutes);
    const at = (time) => Math.min(Math.max((time - start) / (end - start), 0), 1);
    for (const [{ states }, [track, atStop]] of this.#cells) {
      atStop.replaceChildren(this.#atStop(states, start));
      const bars = states?.map((span) => bar(span, at(seconds(span.start)), at(seconds(span.end))));
      const mark = h("span", { class: "stop-mark", style: { left: offset(at(this.stop)) } });
      track.replaceChildren(...(bars?.filter(Boolean) ?? [h("span", { class: "no-reports" })]), mark);
    }
    this.#ticks.replaceChildren();
    for (let before = 0; before <= minutes; before += minutes > 5 ? 2 : 1) {
      const words = before ? `−${before} min` : h("b", {}, t("picture.stop"));
      this.#ticks.append(h("span", { style: { left: offset(at(this.stop - 60 * before)) } }, words));
    }
  }

  // A short halt has no room for its code in its bar, so all codes stand here.
  #atStop(states, since) {
    if (!states) return h("span", { class: "is-unknown" }, h("b", {}, t("picture.silent")));
    const span = states.findLast((each) => seconds(each.start) <= this.stop);
    const state = known(span?.state);
    const lasted = span && state !== "productive" ? this.stop - seconds(span.start) : 0;
    const cut = span?.start === this.context.start;
    const time = cut ? t("picture.over", { time: `${Math.floor(lasted / 60)} min` }) : duration(lasted);
    const drawn = states.filter(({ end }) => seconds(end) > since);
    const codes = [...new Set(drawn.map(({ code }) => code))].filter((code) => code && code !== span?.code);
    return h(
      "span",
      { class: `is-${state}` },
      h("b", {}, stateName(state)),
      span?.code && [" ", h("code", {}, span.code)],
      lasted >= 1 && [" ", h("small", {}, time)],
      codes.length > 0 && [" ", h("small", { class: "codes" }, `(${codes.join(", ")})`)],
    );
  }
}

function bar({ state, start, end, code }, left, right) {
  const name = stateName(state);
  const title = [name, code, duration(seconds(end) - seconds(start))].filter(Boolean).join(", ");
  const words = [
    name[0],
    h("span", { class: "rest" }, name.slice(1)),
    code && h("span", { class: "code" }, ` ${code}`),
  ];
  return (
    right > left &&
    h(
      "span",
      { class: `bar ${known(state)}`, title, style: { left: offset(left), width: offset(right - left) } },
      state !== "productive" && h("b", {}, words),
    )
  );
}
