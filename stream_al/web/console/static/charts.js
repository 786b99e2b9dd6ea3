// The overview's charts.

import { h, svg } from "./dom.js";
import { dayAndTime, decimal, percent, whole } from "./formats.js";
import { t } from "./words.js";

const BARS = 12;

// `points` are { timestamp, cases, estimate }. Without times, the axis counts cases.
// Only the curves are stretched to fit, so that the text keeps its size on any screen.
export function accuracyChart(points) {
  const timed = points.every((point) => point.timestamp);
  const along = (point) => (timed ? Date.parse(point.timestamp) : point.cases);
  const [first, last] = [Math.min(...points.map(along)), Math.max(...points.map(along))];
  const line = (name) =>
    points.map((point) => `${(along(point) - first) / (last - first || 1)},${1 - point.estimate[name]}`);
  const grid = [0, 0.25, 0.5, 0.75, 1].map((share) => {
    const y = `${100 - 100 * share}%`;
    return [
      svg("line", { class: "grid", x1: 0, x2: "100%", y1: y, y2: y }),
      svg("text", { x: -6, y, dy: 4, "text-anchor": "end" }, percent(share)),
    ];
  });
  const tick = (position, x, anchor) =>
    svg(
      "text",
      { x, y: "100%", dy: 18, "text-anchor": anchor },
      timed ? dayAndTime(position) : t("accuracy.case", { count: position }),
    );
  return svg(
    "svg",
    { class: "chart", role: "img", "aria-label": t("accuracy.chart") },
    grid,
    svg(
      "svg",
      { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
      svg("polygon", { class: "band", points: [...line("high"), ...line("low").reverse()].join(" ") }),
      svg("polyline", { class: "trend", points: line("accuracy").join(" ") }),
    ),
    tick(first, 0, "start"),
    tick(last, "100%", "end"),
  );
}

export function meter(share) {
  return h("span", { class: "meter" }, h("span", { style: { width: `${100 * share}%` } }));
}

// `measure` is "cases" or "minutes". Causes past the first few are summed.
export function paretoChart(causes, measure) {
  const ranked = causes
    .map((cause) => [cause.label ?? t("causes.noVerdict"), cause[measure]])
    .sort((a, b) => b[1] - a[1]);
  const sum = (rows) => rows.reduce((total, [, amount]) => total + amount, 0);
  const rest = ranked.splice(BARS);
  if (rest.length) ranked.push([t("causes.more", { count: rest.length }), sum(rest)]);
  const [total, most] = [sum(ranked), Math.max(...ranked.map(([, amount]) => amount))];
  const rows = ranked.map(([name, amount], place) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      h("td", { class: "wide" }, meter(amount / most)),
      h("td", { class: "number" }, amount < 10 && measure === "minutes" ? decimal(amount) : whole(amount)),
      h("td", { class: "number muted" }, percent(sum(ranked.slice(0, place + 1)) / total)),
    ),
  );
  const head = h(
    "tr",
    {},
    h("th", { colspan: 2 }, t(`causes.${measure}`)),
    h("th", { class: "number", colspan: 2 }, t("causes.cumulative")),
  );
  return h("table", { class: "pareto", "data-measure": measure }, h("thead", {}, head), h("tbody", {}, rows));
}
