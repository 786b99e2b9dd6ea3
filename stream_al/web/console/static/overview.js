// How one line is doing, for the engineer.

import { get, refusalText } from "./api.js";
import { accuracyChart, meter, paretoChart } from "./charts.js";
import { button, h, isPointedAt, sync } from "./dom.js";
import { caseName, dayAndTime, percent, quoted, when, whole } from "./formats.js";
import { chooseLine } from "./lines.js";
import { rich, t } from "./words.js";

const DRIFTING = 0.9; // As in the alert rule.

const panel = (kind, title, ...children) =>
  h("div", { class: `panel ${kind}` }, h("h2", {}, title), children);
const muted = (...text) => h("p", { class: "muted" }, text);
const strong = (text) => h("b", {}, text);
const interval = ({ low, high }) => t("interval", { low: percent(low), high: percent(high) });

export class Overview {
  static pollMs = 2000;

  constructor(element, page) {
    this.element = element;
    this.page = page;
  }

  async load({ line, lines }) {
    const stream = line || (lines.length === 1 ? lines[0].stream : null);
    if (!stream) return () => sync(this.element, [lines], chooseLine);
    const { status, pareto } = await get("overview", { stream });
    const refusals = await get("refusals", { stream, limit: 10 });
    // Only answers to questions have a known chance, so other labels give no estimate.
    const estimated = status?.effective_sample_size > 0;
    const parts = [
      status && [estimated ? accuracy : noAccuracy, estimated && status],
      status && [budget, status],
      estimated && status.recent_comparison && [gain, status.recent_comparison, status.labels],
      status?.labels > 0 && [this.#doubts, stream, status.doubted],
      [causes, pareto],
      refusals.length > 0 && [refused, refusals],
    ];
    return () =>
      isPointedAt(this.element.querySelector(".doubts")) ||
      sync(this.element, parts.filter(Boolean).map(named), ([, draw, ...data]) => draw.apply(this, data));
  }

  #doubts(stream, doubted) {
    const row = ({ id, timestamp, label, suggestion, confidence }) =>
      h(
        "li",
        { "data-id": id },
        h(
          "p",
          {},
          h("small", { class: "muted" }, when(timestamp)),
          rich("doubts.row", { label: strong(label), other: strong(suggestion), share: percent(confidence) }),
        ),
        button({ onclick: () => this.page.review({ stream, id, timestamp }) }, t("doubts.look")),
      );
    const list = doubted.length ? h("ul", { class: "items" }, doubted.map(row)) : muted(t("doubts.none"));
    return panel("full doubts", t("doubts.title"), list);
  }
}

// A function has no JSON of its own, so its name tells the parts apart.
const named = (part) => [part[0].name, ...part];

function noAccuracy() {
  const tab = h("a", { href: "#questions" }, t("tab.questions"));
  return panel("accuracy", t("accuracy.title"), muted(rich("accuracy.none", { tab })));
}

function accuracy({ recent_estimate: recent, estimate, timestamp, cases, history }) {
  const figure = h("b", { class: "figure" }, percent(recent.accuracy));
  return panel(
    "accuracy",
    t("accuracy.title"),
    h(
      "p",
      {},
      recent.low < recent.high ? rich("accuracy.lately", { figure, interval: interval(recent) }) : figure,
    ),
    accuracyChart([...history, { timestamp, cases, estimate: recent }]),
    muted(t("accuracy.overall", { figure: percent(estimate.accuracy), interval: interval(estimate) })),
  );
}

function gain(comparison, count) {
  const row = (kind, words, estimate) =>
    h(
      "div",
      { class: `use ${kind}` },
      h(
        "p",
        {},
        words,
        h(
          "span",
          {},
          strong(percent(estimate.accuracy)),
          " ",
          h("small", { class: "muted" }, interval(estimate)),
        ),
      ),
      meter(estimate.accuracy),
    );
  const pair = (what) =>
    h(
      "div",
      {},
      h("h3", {}, t(`gain.${what}`)),
      row("without", t("gain.without"), comparison[`baseline_${what}`]),
      row("with", t("gain.with", { count }), comparison[what]),
    );
  return panel(
    "full gain",
    t("gain.title"),
    h("div", { class: "pair" }, ["place", "cause"].map(pair)),
    muted(t("gain.method")),
  );
}

function budget(status) {
  const use = ([name, share]) =>
    h(
      "div",
      { class: "use" },
      h(
        "p",
        {},
        h("span", {}, rich("budget.name", { name: strong(name) })),
        t("budget.used", { share: percent(share) }),
      ),
      meter(share),
    );
  const count = (name) => h("div", {}, h("dt", {}, t(`count.${name}`)), h("dd", {}, whole(status[name])));
  const remark = (text) => h("p", { class: "remark" }, text);
  return panel(
    "budget",
    t("budget.title"),
    Object.entries(status.budget_use).map(use),
    h("dl", {}, ["cases", "requests", "labels", "open_requests"].map(count)),
    status.frozen && remark(t("budget.frozen")),
    status.drift >= DRIFTING && remark(t("budget.drift")),
    status.saturated && remark(t("budget.saturated")),
    status.starved_by && remark(t("budget.starved", { name: status.starved_by })),
  );
}

function causes({ start, end, causes: all }) {
  const sum = (measure) => all.reduce((total, cause) => total + cause[measure], 0);
  const span = {
    count: sum("cases"),
    start: dayAndTime(start),
    end: dayAndTime(end),
    answered: sum("labelled"),
  };
  return panel(
    "full",
    t("causes.title"),
    muted(all.length ? t("causes.span", span) : t("causes.none")),
    h(
      "div",
      { class: "pair" },
      ["cases", "minutes"].map((measure) => sum(measure) > 0 && paretoChart(all, measure)),
    ),
    sum("minutes") > 0 && h("a", { class: "button", href: "#report" }, t("causes.report")),
  );
}

function refused(refusals) {
  const row = (refusal) => {
    const { timestamp, label, labeller, reason, detail, stream, id } = refusal;
    const stopped = id.match(/\d{4}-\d\d-\d\dT.*Z$/)?.[0]; // A stop's id ends with its time.
    const about = t("answer.about", {
      answer: quoted(label),
      case: caseName({ stream, id, timestamp: stopped }),
    });
    return h(
      "li",
      { title: detail },
      h(
        "p",
        {},
        h("small", { class: "muted" }, [when(timestamp), labeller].filter(Boolean).join(" · ")),
        t("answer.refused", { about, cause: refusalText(reason, detail) }),
      ),
    );
  };
  return panel("full", t("refusals.title"), h("ul", { class: "items" }, refusals.map(row)));
}
