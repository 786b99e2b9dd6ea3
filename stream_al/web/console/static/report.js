// Where one line's minutes went.

import { go, href } from "./address.js";
import { get } from "./api.js";
import { h, isPointedAt, sync } from "./dom.js";
import { Downloads } from "./download.js";
import {
  FilterBar,
  NONE,
  choose,
  daysAfter,
  field,
  nameOf,
  orProblem,
  problemPanel,
  selection,
} from "./filters.js";
import { decimal, duration, finePercent, percent, whole } from "./formats.js";
import { chooseLine } from "./lines.js";
import { LOCALES, t } from "./words.js";

const DEFAULT_PERIOD = "30-days";
const GROUPINGS = [
  "place,reason",
  "place",
  "shift",
  "product",
  "day",
  "week",
  "day,shift",
  "shift,place",
  "product,place",
];
const FORMATS = ["html", "xlsx", "csv"];
const MOST_ROWS = 200;
const BAR_NAMES = {
  hour: { hour: "2-digit", minute: "2-digit" },
  day: { day: "numeric", month: "short" },
  week: { day: "numeric", month: "short" },
  month: { month: "short", year: "numeric" },
};

const minutes = (number) => (number >= 100 || number === 0 ? whole(number) : decimal(number));
const availability = (share) => (share === null ? "–" : finePercent(share));
const width = (share) => `${100 * share}%`;
const muted = (...text) => h("p", { class: "muted" }, text);
const panel = (kind, title, ...children) =>
  h("div", { class: `panel ${kind}` }, h("h2", {}, title), children);
const grouping = (by) => by.map((name) => t(`by.${name}`)).join(" / ");
// The line's own clock, whatever the browser's zone.
const lineTime = (text, options) =>
  new Date(`${text.slice(0, 16)}${text.length > 10 ? "Z" : ""}`).toLocaleString(LOCALES, {
    ...options,
    timeZone: "UTC",
  });
const dateAndTime = (text) => lineTime(text, { dateStyle: "medium", timeStyle: "short" });

export class Report {
  static pollMs = 10_000;

  #by = h("select", { name: "by", onchange: ({ target }) => go({ by: target.value }) });
  #downloads = new Downloads(
    "report",
    FORMATS.map((format) => [t(`export.${format}`), { format }]),
  );
  #filters = new FilterBar(DEFAULT_PERIOD, [field(t("report.by"), this.#by), this.#downloads.element]);
  #body = h("div", { class: "report" });
  #drawn = null;

  constructor(element) {
    this.#filters.element.hidden = true;
    element.append(this.#filters.element, this.#body);
  }

  async load({ line, lines, filters }) {
    const stream = line || (lines.length === 1 ? lines[0].stream : null);
    if (!stream) {
      return () => {
        this.#filters.element.hidden = true;
        sync(this.#body, [lines], chooseLine);
      };
    }
    const by = filters.by ?? GROUPINGS[0];
    const query = { stream, by, ...selection(filters, DEFAULT_PERIOD) };
    const { data, problem } = await orProblem(get("report", query));
    return () => {
      const offered = GROUPINGS.filter((each) => !each.includes("shift") || data?.choices.shift.length);
      const options = offered.map((each) => [each, grouping(each.split(","))]);
      choose(
        this.#by,
        offered.includes(by) ? options : [...options, [by, data ? grouping(data.by) : by]],
        by,
      );
      this.#filters.element.hidden = false;
      this.#filters.show(filters, data);
      this.#downloads.offer(problem ? null : query);
      if (this.#drawn === JSON.stringify(query) && isPointedAt(this.#body)) return;
      this.#drawn = JSON.stringify(query);
      const parts = problem
        ? [problemPanel]
        : data.stops || data.minutes
          ? [totals, pareto, trend, places]
          : [totals];
      sync(
        this.#body,
        parts.map((draw) => [draw.name, draw, problem ?? data, query]),
        ([, draw, ...facts]) => draw(...facts),
      );
    };
  }
}

function totals(report) {
  const figure = (title, value) => h("div", {}, h("dt", { class: "muted" }, title), h("dd", {}, value));
  const { running, low, high, timezone } = report;
  return h(
    "div",
    { class: "panel totals" },
    muted(t("report.span", { start: dateAndTime(report.start), end: dateAndTime(report.end), timezone })),
    h(
      "dl",
      {},
      figure(t("report.availability"), availability(report.availability)),
      figure(t("report.lost"), minutes(report.minutes)),
      figure(t("report.stops"), whole(report.stops)),
      figure(t("report.planned"), minutes(report.planned_minutes)),
      figure(t("report.answeredShare"), percent(report.labelled_minutes / (report.minutes || 1))),
    ),
    report.stops > 0 && !report.labelled && muted(t("report.noAnswers")),
    report.day_starts !== "00:00" && muted(t("report.dayStarts", { time: report.day_starts })),
    low < high && muted(t("report.selection", { low: minutes(low), high: minutes(high) })),
    report.other_minutes >= 1 && muted(t("report.other", { minutes: minutes(report.other_minutes) })),
    report.unmeasured > 0 && muted(t("report.unmeasured", { count: report.unmeasured })),
    running && h("p", { class: "remark" }, t("report.runningStop", { time: duration(60 * running.minutes) })),
    !report.stops && !report.minutes && h("p", { class: "empty" }, t("report.none")),
  );
}

function pareto(report, query) {
  const rows = report.rows.slice(0, MOST_ROWS);
  const scale = Math.max(...rows.map((row) => row.high ?? row.minutes)) || 1;
  const item = (row) =>
    h(
      "li",
      {},
      h(
        "span",
        {},
        rowName(row, report, query),
        row.running && h("span", { class: "tag" }, t("report.running")),
      ),
      h(
        "span",
        { class: "track" },
        h("i", { class: "all", style: { width: width(row.minutes / scale) } }),
        h("i", { class: "answered", style: { width: width(row.labelled_minutes / scale) } }),
        row.low < row.high &&
          h("i", {
            class: "range",
            style: { left: width(row.low / scale), width: width((row.high - row.low) / scale) },
          }),
      ),
      h("b", { class: "number" }, `${minutes(row.minutes)} min`),
      h(
        "small",
        { class: "muted" },
        t("report.stopCount", { count: row.stops }),
        row.low < row.high &&
          ` · ${t("report.interval", { low: minutes(row.low), high: minutes(row.high) })}`,
        "availability" in row && ` · ${t("report.availability")} ${availability(row.availability)}`,
      ),
    );
  const doubtful = rows.some((row) => row.low < row.high);
  const key = (kind) => h("span", {}, h("i", { class: kind }), t(`report.key.${kind}`));
  return panel(
    "ranking",
    t("report.lostBy", { by: grouping(report.by) }),
    h("p", { class: "muted keys" }, ["answered", "all", ...(doubtful ? ["range"] : [])].map(key)),
    h("ul", {}, rows.map(item)),
    report.rows.length > rows.length &&
      muted(t("report.moreRows", { count: report.rows.length - rows.length })),
  );
}

// It leads to the row's stops.
function rowName(row, { by, day_starts }, query) {
  const name = by.map((key) => nameOf(key, row[key])).join(" / ");
  if (by.includes("week")) return name;
  const { day, ...names } = Object.fromEntries(by.map((key) => [key, row[key] ?? NONE]));
  const start = (date) => (day_starts === "00:00" ? date : `${date}T${day_starts}`);
  const dates = day
    ? { period: null, from: start(day), to: start(daysAfter(day, 1)) }
    : { period: query.period };
  const unset = { before: null, search: null, source: null, longer_than: null };
  const changes = { view: "verdicts", ...unset, ...names, ...dates };
  const follow = (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    go(changes);
  };
  return h("a", { href: href(changes), onclick: follow }, name);
}

function trend({ trend: bars, trend_by: step }) {
  const most = Math.max(...bars.map((bar) => bar.minutes));
  const name = (bar) => lineTime(bar.start, BAR_NAMES[step]);
  const column = (bar) =>
    h("i", {
      title: `${name(bar)}: ${minutes(bar.minutes)} min, ${t("report.availability")} ${availability(bar.availability)}`,
      style: { height: width(bar.minutes / (most || 1)) },
    });
  const named = new Set([bars[0], bars.length % 2 ? bars[bars.length >> 1] : bars[0], bars.at(-1)]);
  return panel(
    "trend",
    t(`report.trend.${step}`),
    h("small", { class: "muted" }, `${minutes(most)} min`),
    h("div", { class: "columns", role: "img", "aria-label": t(`report.trend.${step}`) }, bars.map(column)),
    h(
      "p",
      { class: "muted axis" },
      [...named].map((bar) => h("small", {}, name(bar))),
    ),
  );
}

function places(report) {
  const figure = (text) => h("td", { class: "number" }, text);
  const time = (number) => figure(number === null ? "–" : minutes(number));
  const row = (each) =>
    h(
      "tr",
      {},
      h("td", {}, nameOf("place", each.place)),
      figure(whole(each.stops)),
      time(each.mean_minutes),
      time(each.minutes_between),
    );
  const header = [t("report.stops"), t("report.mean"), t("report.between")].map((text) => h("th", {}, text));
  return panel(
    "places",
    t("report.places"),
    h(
      "table",
      {},
      h("thead", {}, h("tr", {}, h("th", {}, t("by.place")), header)),
      h("tbody", {}, report.places.map(row)),
    ),
  );
}
