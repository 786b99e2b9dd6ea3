// A row of features: the values that stand out, then all of them.

import { h } from "./dom.js";
import { decimal, percent, value } from "./formats.js";
import { t } from "./words.js";

const FULL_SCALE = 5; // Standard deviations.
const FEW = 12;

// `flags` names the features that came as true or false. The model holds them as 1 and 0.
export function values(features, { standouts = [], flags = [] }) {
  const shown = (name, found) =>
    flags.includes(name) ? t(found ? "values.true" : "values.false") : value(found);
  const all = Object.entries(features);
  const head = h(
    "tr",
    {},
    h("th", {}, t("values.standsOut")),
    [t("values.value"), t("values.usual")].map((title) => h("th", { class: "number" }, title)),
  );
  const standout = ({ name, value: found, usual, deviations }) => {
    const size = Math.abs(deviations);
    const side = deviations > 0 ? "high" : "low";
    const width = `${(50 * Math.min(size, FULL_SCALE)) / FULL_SCALE}%`;
    const typical = flags.includes(name)
      ? `${percent(usual)} ${t("values.true")}`
      : value(Number(usual.toPrecision(4)));
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      h("td", { class: "number" }, h("b", {}, shown(name, found))),
      h("td", { class: "number muted" }, typical),
      h("td", { class: "gap" }, h("span", { class: side, style: { width } })),
      h(
        "td",
        { title: t("values.deviations") },
        t(`values.${side}`, { size: size < 100 ? decimal(size) : "> 100" }),
      ),
    );
  };
  return h(
    "div",
    { class: "values" },
    standouts.length > 0 && h("table", {}, h("thead", {}, head), h("tbody", {}, standouts.map(standout))),
    h(
      "details",
      { open: all.length <= FEW || !standouts.length },
      h("summary", {}, t("values.all", { count: all.length })),
      h(
        "dl",
        {},
        all.map(([name, found]) => h("div", {}, h("dt", {}, name), h("dd", {}, shown(name, found)))),
      ),
    ),
  );
}
