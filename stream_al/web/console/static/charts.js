// The overview's charts.

import { h, svg } from "./dom.js";
import { dayAndTime, percent, whole } from "./words.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [600, 220, 44, 12, 10, 28];
const BARS = 12;

// `points` are { timestamp, cases, estimate }. Without times, the axis counts cases.
export function accuracyChart(points) {
  const timed = points.every((point) => point.timestamp);
  const along = (point) => (timed ? Date.parse(point.timestamp) : point.cases);
  const [first, last] = [Math.min(...points.map(along)), Math.max(...points.map(along))];
  const x = (position) => LEFT + ((position - first) / (last - first || 1)) * (WIDTH - LEFT - RIGHT);
  const y = (share) => TOP + (1 - share) * (HEIGHT - TOP - BOTTOM);
  const line = (name) => points.map((point) => `${x(along(point))},${y(point.estimate[name])}`);
  const grid = [0, 0.25, 0.5, 0.75, 1].map((share) => [
    svg("line", { class: "grid", x1: LEFT, x2: WIDTH - RIGHT, y1: y(share), y2: y(share) }),
    svg("text", { x: LEFT - 6, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
  ]);
  const ticks = ["start", "middle", "end"].map((anchor, place) => {
    const position = first + ((last - first) * place) / 2;
    const text = timed ? dayAndTime(position) : `case ${whole(position)}`;
    return svg("text", { x: x(position), y: HEIGHT - 8, "text-anchor": anchor }, text);
  });
  return svg(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      class: "chart",
      role: "img",
      "aria-label": "Estimated accuracy over time",
    },
    grid,
    svg("polygon", { class: "band", points: [...line("high"), ...line("low").reverse()].join(" ") }),
    svg("polyline", { class: "trend", points: line("accuracy").join(" ") }),
    ticks,
  );
}

export function meter(share) {
  return h("span", { class: "meter" }, h("span", { style: { width: `${100 * share}%` } }));
}

// `measure` is "cases" or "minutes". Causes past the first few are summed.
export function paretoChart(causes, measure, unit) {
  const ranked = causes
    .map((cause) => [cause.label ?? "(no verdict)", cause[measure]])
    .sort((a, b) => b[1] - a[1]);
  const sum = (rows) => rows.reduce((total, [, amount]) => total + amount, 0);
  const rest = ranked.splice(BARS);
  if (rest.length) ranked.push([`(${rest.length} more)`, sum(rest)]);
  const [total, most] = [sum(ranked), Math.max(...ranked.map(([, amount]) => amount))];
  const rows = ranked.map(([name, amount], place) =>
    h(
      "tr",
      {},
      h("th", { scope: "row", title: name }, name),
      h("td", { class: "wide" }, meter(amount / most)),
      h("td", { class: "number" }, amount < 10 && measure === "minutes" ? amount.toFixed(1) : whole(amount)),
      h("td", { class: "number muted" }, percent(sum(ranked.slice(0, place + 1)) / total)),
    ),
  );
  const head = h("tr", {}, h("th", { colspan: 3 }, unit), h("th", { class: "number" }, "Cumulative"));
  return h("table", { class: "pareto", "data-measure": measure }, h("thead", {}, head), h("tbody", {}, rows));
}
