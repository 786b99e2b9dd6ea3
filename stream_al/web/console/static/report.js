// Where the minutes went, on one line or in the plant. The server draws it, just as it draws the saved page.

import { go, href } from "./address.js";
import { get } from "./api.js";
import { h, isPointedAt, sync } from "./dom.js";
import { Downloads } from "./download.js";
import { FilterBar, choose, dateInput, field, orProblem, problemPanel, selection } from "./filters.js";
import { LANGUAGE, t } from "./words.js";

const GROUPINGS = [
  "line,place,reason",
  "line",
  "place,reason",
  "place",
  "category",
  "category,reason",
  "line,category",
  "shift",
  "product",
  "day",
  "week",
  "day,shift",
  "shift,place",
  "product,place",
];
const FORMATS = ["html", "xlsx", "csv"];

const keysOf = (by) => by.split(",");
const grouping = (by) =>
  keysOf(by)
    .map((name) => t(`by.${name}`))
    .join(" / ");

export class Report {
  static pollMs = 10_000;

  #by = h("select", { name: "by", onchange: ({ target }) => go({ by: target.value }) });
  #compareAt = dateInput("compare_at", (value) => go({ compare_at: value }));
  #downloads = new Downloads(
    "report",
    FORMATS.map((format) => [t(`export.${format}`), { format }]),
  );
  #filters = new FilterBar([
    field(t("report.by"), this.#by),
    field(t("report.compareAt"), this.#compareAt),
    this.#downloads.element,
  ]);
  #body = h("div", { class: "report" });
  #drawn = null;

  constructor(element) {
    this.#filters.element.hidden = true;
    element.append(this.#filters.element, this.#body);
  }

  async load({ line, lines, filters }) {
    const isPlant = !line && lines.filter((each) => !each.is_rows).length > 1;
    const { by = isPlant ? "line,place,reason" : "place,reason", compare_at } = filters;
    // A comparison needs all the time that it can get.
    const period = compare_at ? "all" : "30-days";
    const query = { stream: line, by, compare_at, language: LANGUAGE, ...selection(filters, period) };
    const { data, problem } = await orProblem(get("report/page", query));
    return () => {
      const has = (name) => (name === "line" ? isPlant : data?.choices[name]?.length);
      const fits = (name) => !["line", "shift", "category"].includes(name) || has(name);
      const offered = GROUPINGS.filter((each) => each === by || keysOf(each).every(fits));
      const options = offered.map((each) => [each, grouping(each)]);
      choose(this.#by, offered.includes(by) ? options : [...options, [by, by]], by);
      if (this.#compareAt !== document.activeElement) this.#compareAt.value = compare_at?.slice(0, 10) ?? "";
      this.#filters.element.hidden = false;
      this.#filters.show(filters, period, data);
      this.#downloads.offer(problem ? null : query);
      if (this.#drawn === JSON.stringify(query) && isPointedAt(this.#body)) return;
      this.#drawn = JSON.stringify(query);
      if (problem) return sync(this.#body, [problem], problemPanel);
      const panels = data.panels.map((panel) => [panel, query.period, location.search]);
      sync(this.#body, panels, (item) => build(...item));
    };
  }
}

// `node` is a text, or a tag with its attributes and children.
function build(node, period) {
  if (typeof node === "string") return node;
  const [tag, { to, ...attributes }, children] = node;
  const inside = children.map((child) => build(child, period));
  return h(tag, { ...attributes, ...(to && link(to, period)) }, inside);
}

// A list of stops has the report's period, all that counts in the figure, and the way back.
function link(to, period) {
  const unset = { before: null, search: null, source: null, longer_than: null };
  const list = { ...unset, period, shares: "true", sort: "minutes", back: location.search || "?" };
  const changes = to.view === "verdicts" ? { ...list, ...to } : to;
  const follow = (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    go(changes);
  };
  return { href: href(changes), onclick: follow };
}
