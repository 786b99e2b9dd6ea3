// Every case, asked about or not: filtered, searched and in pages.

import { go } from "./address.js";
import { get } from "./api.js";
import { Batch } from "./batch.js";
import { button, h, isPointedAt, sync } from "./dom.js";
import { Downloads } from "./download.js";
import { FilterBar, choose, field, orProblem, problemPanel, selection } from "./filters.js";
import { author, duration, ownId, quoted, sameName, when } from "./formats.js";
import { countedMinutes, countsInPart, headings, isStop, listTotal } from "./list-figures.js";
import { t } from "./words.js";

const PAGE = 100;
const MOST_COUNTED = 10_000; // As in the API.
const TYPING_MS = 300;
const SOURCES = ["human", "model", "rule"];
const LENGTHS = ["1", "5", "10", "30", "60"];

const setter =
  (name) =>
  ({ target }) =>
    go({ before: null, [name]: target.value }, { replace: name === "search" });

export class Verdicts {
  static pollMs = 2000;

  #rows = h("tbody", { id: "rows" });
  #head = h("thead");
  #total = h("div");
  #foot = h("div", { class: "pager" });
  #search = h("input", {
    name: "search",
    type: "search",
    maxlength: 200,
    placeholder: t("verdicts.searchHint"),
  });
  #source = h("select", { name: "source", onchange: setter("source") });
  #length = h("select", { name: "longer_than", onchange: setter("longer_than") });
  #downloads = new Downloads("export.csv", [
    [t("export.list"), {}],
    [t("export.causes"), { rows: "causes" }],
  ]);
  #filters = new FilterBar(
    [field(t("verdicts.search"), this.#search), this.#downloads.element],
    [field(t("verdicts.source"), this.#source), field(t("verdicts.longerThan"), this.#length)],
  );
  #drawn = null; // The query whose rows are on the screen.

  constructor(element, page) {
    this.page = page;
    this.batch = new Batch(page);
    let typing;
    this.#search.addEventListener("input", (event) => {
      clearTimeout(typing);
      typing = setTimeout(() => element.isConnected && setter("search")(event), TYPING_MS);
    });
    element.append(
      this.#filters.element,
      h(
        "div",
        { class: "panel" },
        [this.#total, this.batch.element],
        [h("table", {}, this.#head, this.#rows), this.#foot],
      ),
    );
  }

  async load({ line, filters }) {
    const { search, source, longer_than, shares, sort = "time", before } = filters;
    const chosen = { ...selection(filters, "all"), search, source, longer_than };
    const query = { stream: line, ...chosen, shares };
    const { data, problem } = await orProblem(get("cases", { ...query, sort, before, limit: PAGE }));
    return () => {
      this.#showFilters(filters, data);
      this.#downloads.offer(problem ? null : query);
      const drawn = JSON.stringify([query, sort, before]);
      if (drawn === this.#drawn && isPointedAt(this.#rows.closest(".panel"))) return;
      if (drawn !== this.#drawn) this.#rows.closest("section").scrollTop = 0;
      this.#drawn = drawn;
      sync(this.#rows, data?.cases ?? [], (item) => this.#row(item));
      this.batch.show(data?.cases ?? []);
      const hasStops = data?.cases.some(isStop);
      sync(this.#head, data?.cases.length ? [[sort, hasStops, Boolean(data.total)]] : [], headings);
      sync(this.#total, data?.total || hasStops ? [[data.total, data.cases.some(countsInPart)]] : [], listTotal);
      const state = [problem, data?.cases.length, data?.older, data?.next, before, sort];
      sync(this.#foot, [[...state, Object.values(chosen).some(Boolean)]], foot);
    };
  }

  #showFilters(filters, data) {
    const all = ["", t("filters.all")];
    const lengths = [...new Set([...LENGTHS, filters.longer_than])].filter(Boolean);
    choose(this.#source, [all, ...SOURCES.map((name) => [name, t(`source.${name}`)])], filters.source ?? "");
    choose(this.#length, [all, ...lengths.map((n) => [n, `${n} min`])], filters.longer_than ?? "");
    if (this.#search !== document.activeElement) this.#search.value = filters.search ?? "";
    this.#filters.show(filters, "all", data);
  }

  #row(item) {
    const overruled =
      item.source === "human" && item.suggestion !== null && !sameName(item.suggestion, item.label);
    const note = (text) => h("small", { class: "muted" }, " ", text);
    const tag = (text, mood = "") => h("span", { class: `tag ${mood}` }, text);
    const code = item.codes?.[item.place];
    const seconds = item.duration_seconds ?? item.running_seconds;
    return h(
      "tr",
      { "data-id": item.id, onclick: () => this.page.review(item) },
      h(
        "td",
        { title: item.id },
        this.batch.box(item),
        when(item.timestamp),
        note([item.stream, ownId(item), item.product].filter(Boolean).join(" · ")),
      ),
      h(
        "td",
        {},
        item.label === null
          ? h("span", { class: "muted" }, t(item.hidden ? "card.hiddenInList" : "card.notExplained"))
          : h("b", {}, item.label),
        code && note(code),
        item.parts?.slice(1).map(({ label }) => note(t("verdicts.then", { label }))),
        overruled && note(`(${t("verdicts.modelSaid", { label: item.suggestion })})`),
        item.comment && h("small", { class: "comment" }, item.comment),
      ),
      h(
        "td",
        {},
        h("span", { class: item.source === "human" ? "person" : "muted" }, namedBy(item)),
        item.request === "open" && tag(t("verdicts.open")),
        item.pending && tag(t("verdicts.pending")),
        item.unlearned && tag(t("verdicts.unlearned")),
        item.refusal && tag(t("verdicts.refused", { answer: quoted(item.refusal.label) }), "bad"),
      ),
      h(
        "td",
        {},
        seconds !== null && duration(seconds),
        item.running_seconds !== null && tag(t("report.running")),
      ),
      h("td", { class: "number" }, countedMinutes(item)),
      h(
        "td",
        { class: "number" },
        button({}, t(item.request === "open" ? "verdicts.answer" : "verdicts.change")),
      ),
    );
  }
}

// `confidence` belongs to the model's first suggestion, which it may have revised since.
function namedBy(item) {
  if (item.source !== "model" || item.label === null) return author(item);
  const confidence =
    item.probabilities[item.label] ?? (sameName(item.label, item.suggestion) ? item.confidence : null);
  return author({ ...item, confidence });
}

function foot([problem, count, older, next, before, sort, filtered]) {
  if (problem) return problemPanel(problem);
  if (!count && !before)
    return h("p", { class: "empty" }, t(filtered ? "verdicts.noMatch" : "verdicts.none"));
  const byTime = sort === "time";
  const rest =
    older >= MOST_COUNTED ? "verdicts.manyOlder" : older ? "verdicts.olderCount" : "verdicts.noOlder";
  const [first, further] = byTime
    ? ["verdicts.newest", "verdicts.older"]
    : ["verdicts.first", "verdicts.next"];
  return h(
    "nav",
    {},
    button({ disabled: before ? null : "", onclick: () => go({ before: null }) }, t(first)),
    h("span", { class: "muted" }, t(byTime ? rest : "verdicts.further", { count: older })),
    button({ disabled: next ? null : "", onclick: () => go({ before: next }) }, t(further)),
  );
}
