// A row of features: the values that stand out, then all of them.

import { h } from "./dom.js";
import { plural, value } from "./words.js";

const FULL_SCALE = 5; // Standard deviations.
const FEW = 12;

function standout({ name, value: found, usual, deviations }) {
  const width = `${(50 * Math.min(Math.abs(deviations), FULL_SCALE)) / FULL_SCALE}%`;
  const high = deviations > 0;
  const size = Math.abs(deviations) < 100 ? Math.abs(deviations).toFixed(1) : "over 100";
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, name),
    h("td", { class: "number" }, h("b", {}, value(found))),
    h("td", { class: "number muted" }, value(Number(Number(usual).toPrecision(4)))),
    h("td", { class: "gap" }, h("span", { class: high ? "high" : "low", style: { width } })),
    h("td", { title: "In standard deviations" }, `${high ? "▲ high" : "▼ low"}, ${size} σ`),
  );
}

export function values(features, standouts = []) {
  const all = Object.entries(features);
  const head = ["Stands out", "Value", "Usual"].map((title, place) =>
    h("th", { class: place ? "number" : null }, title),
  );
  return h(
    "div",
    { class: "values" },
    standouts.length > 0 &&
      h(
        "table",
        {},
        h("thead", {}, h("tr", {}, head, h("td", { colspan: 2 }))),
        h("tbody", {}, standouts.map(standout)),
      ),
    h(
      "details",
      { open: all.length <= FEW || !standouts.length },
      h("summary", {}, `All ${plural(all.length, "value")}`),
      h(
        "dl",
        {},
        all.map(([name, found]) => h("div", {}, h("dt", {}, name), h("dd", {}, value(found)))),
      ),
    ),
  );
}
