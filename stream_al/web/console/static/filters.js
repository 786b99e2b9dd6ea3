// The filters that the report and the list of verdicts share. Their values live in the address.

import { address, go } from "./address.js";
import { troubleText } from "./api.js";
import { button, h, sync } from "./dom.js";
import { t } from "./words.js";

const NONE = "-"; // As a filter: the stops that have no place, reason or product.
const NAMES = ["place", "reason", "category", "product", "shift"];
const SHIFT_PERIODS = ["shift", "last-shift"];
const PERIODS = ["today", "yesterday", "7-days", "week", "last-week", "30-days", "month", "last-month"];
const NARROW = matchMedia("(max-width: 1100px)");
const DAY_MS = 86_400_000;

const nameOf = (kind, name) => (name === NONE ? t(`filters.no.${kind}`) : name);
const daysAfter = (day, count) => new Date(Date.parse(day) + count * DAY_MS).toISOString().slice(0, 10);
export const field = (title, control) => h("label", {}, h("small", { class: "muted" }, title), control);

// `set` is not called while the year is still being typed.
export function dateInput(name, set) {
  const onchange = ({ target }) => target.value.startsWith("0") || set(target.value);
  return h("input", { name, type: "date", max: "8999-12-30", onchange });
}

// A list whose options and value follow the address. `options` are pairs of a value and its text.
export function choose(select, options, value) {
  sync(select, options, ([key, text]) => h("option", { value: key }, text));
  if (select.value !== value) select.value = value;
}

// What the API takes of the address. `period` stands in if the address has no dates.
export function selection(filters, period) {
  const { from, to } = filters;
  const chosen = filters.period ?? (from || to ? null : period);
  const names = Object.fromEntries(NAMES.map((name) => [name, filters[name]]));
  return { from, to, period: chosen === "all" ? null : chosen, ...names };
}

// Resolves to the answer, or to the reason why the filters cannot be meant.
export async function orProblem(request) {
  try {
    return { data: await request };
  } catch (error) {
    if (error.status !== 422) throw error;
    return { problem: troubleText(error) };
  }
}

export const problemPanel = (problem) =>
  h(
    "div",
    { class: "empty", role: "alert" },
    h("p", { class: "bad" }, t("filters.problem", { problem })),
    button({ onclick: clear }, t("filters.clear")),
  );

function clear() {
  go(Object.fromEntries(Object.keys(address().filters).map((name) => [name, null])));
}

const change = (changes) => go({ before: null, ...changes });

export class FilterBar {
  #period = h("select", { name: "period", onchange: (event) => this.#setPeriod(event.target.value) });
  #dates = ["from", "to"].map((name) => dateInput(name, (value) => this.#setDate(name, value)));
  #selects = NAMES.map((name) =>
    h("select", {
      name,
      onchange: ({ target }) => change({ ...(name === "place" && { reason: null }), [name]: target.value }),
    }),
  );
  #summary = h("summary", {}, t("filters.more", { count: 0 }));
  #zone = h("small", { class: "muted zone" });

  // `first` are controls that always show, `more` those that a narrow screen folds away.
  constructor(first, more = []) {
    const folded = [
      this.#dates.map((input) => field(t(`filters.${input.name}`), input)),
      this.#selects.map((select) => field(t(`by.${select.name}`), select)),
      more,
      button({ onclick: clear }, t("filters.clear")),
      this.#zone,
    ];
    this.element = h(
      "div",
      { class: "panel filters" },
      h("div", { class: "fields" }, field(t("filters.period"), this.#period), first),
      h(
        "details",
        { open: NARROW.matches ? null : "" },
        this.#summary,
        h("div", { class: "fields" }, folded),
      ),
    );
  }

  show(filters, defaultPeriod, { choices = {}, timezone = null } = {}) {
    const period = filters.period ?? (filters.from || filters.to ? "dates" : defaultPeriod);
    const periods = ["all", ...(choices.shift?.length ? SHIFT_PERIODS : []), ...PERIODS];
    const options = periods.map((name) => [name, t(`period.${name}`)]);
    choose(
      this.#period,
      periods.includes(period) ? options : [...options, [period, t("period.dates")]],
      period,
    );
    for (const input of this.#dates) {
      const text = filters[input.name] ?? "";
      const isWholeDay = input.name === "to" && text.length === 10 && Date.parse(text);
      if (input !== document.activeElement)
        input.value = isWholeDay ? daysAfter(text, -1) : text.slice(0, 10);
    }
    for (const select of this.#selects) {
      const value = filters[select.name] ?? "";
      const names = [...new Set([...(choices[select.name] ?? []), value])].filter(Boolean);
      choose(
        select,
        [["", t("filters.all")], ...names.map((name) => [name, nameOf(select.name, name)])],
        value,
      );
      select.disabled = names.length === 0;
      select.parentElement.hidden = select.disabled && select.name === "category";
    }
    const folded = [...this.element.querySelectorAll("details [name]")];
    this.#summary.textContent = t("filters.more", {
      count: folded.filter(({ name }) => filters[name]).length,
    });
    this.#zone.textContent = timezone ? t("filters.zone", { timezone }) : "";
  }

  // People name the last day that they want. In the address, `to` is the first that is left out.
  #setDate(name, value) {
    change({ period: null, [name]: name === "to" && value ? daysAfter(value, 1) : value });
  }

  #setPeriod(period) {
    change({ period, from: null, to: null });
  }
}
