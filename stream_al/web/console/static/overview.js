// How one line is doing, for the engineer.

import { get, refusalText } from "./api.js";
import { accuracyChart, meter, paretoChart } from "./charts.js";
import { h, isPointedAt, sync } from "./dom.js";
import { caseName, dayAndTime, percent, quoted, when, whole } from "./formats.js";
import { chooseLine } from "./lines.js";
import { FEWEST_ANSWERS, interval, isKnown, muted, panel, strong } from "./panels.js";
import { renameButtons } from "./rename.js";
import { doubts, people, recall } from "./trust.js";
import { rich, t } from "./words.js";

const DRIFTING = 0.9; // As in the alert rule.

export class Overview {
  static pollMs = 2000;

  constructor(element, page) {
    this.element = element;
    this.page = page;
  }

  async load({ line, lines }) {
    const stream = line || (lines.length === 1 ? lines[0].stream : null);
    if (!stream) return () => sync(this.element, [lines], chooseLine);
    const { status, written, pareto } = await get("overview", { stream });
    const refusals = await get("refusals", { stream, limit: 10 });
    // Only answers to questions have a known chance, so other labels give no estimate.
    const answers = status ? answersToQuestions(status) : 0;
    const known = answers > 0 && isKnown(status.recent_estimate, answers);
    const { classes, places, renames, per_class: perClass } = status ?? {};
    const parts = [
      status && [asOf, written, this.page.silentSince],
      status && (known ? [accuracy, status] : [noAccuracy, answers, status.marked_answers, status.recent_estimate]),
      status && [budget, status],
      known && status.recent_comparison && [gain, status.recent_comparison, status.labels],
      status?.labellers.length > 0 && [people, status.labellers],
      status?.labels > 0 && [this.#doubts, stream, status.doubted, perClass],
      perClass?.some((each) => isKnown(each.recall, each.answers)) && [recall, perClass],
      [this.#causes, pareto, status && { stream, classes, places, renames }],
      refusals.length > 0 && [refused, refusals],
    ];
    return () =>
      isPointedAt(this.element.querySelector(".doubts ul:not(.outdated)")) ||
      sync(this.element, parts.filter(Boolean).map(named), ([, draw, ...data]) => draw.apply(this, data));
  }

  #doubts(...data) {
    return doubts(this.page, ...data);
  }

  #causes(pareto, names) {
    return causes(pareto, names && renameButtons(this.page, names));
  }
}

// The effective number is lower where the answers had unequal chances.
const answersToQuestions = ({ effective_sample_size: effective, per_class: classes }) =>
  effective > 0
    ? Math.max(
        Math.round(effective),
        classes.reduce((sum, each) => sum + each.answers, 0),
        1,
      )
    : 0;

// A function has no JSON of its own, so its name tells the parts apart.
const named = (part) => [part[0].name, ...part];

function asOf(written, silentSince) {
  const time = when(written);
  return silentSince
    ? h("p", { class: "full as-of alert", role: "alert" }, t("overview.stale", { time }))
    : h("small", { class: "full as-of muted" }, t("overview.asOf", { time }));
}

const marked = (count) => count > 0 && muted(t("accuracy.marked", { count }));

function noAccuracy(count, markedAnswers, estimate) {
  const tab = h("a", { href: "#questions" }, t("tab.questions"));
  const none = markedAnswers ? "accuracy.onlyMarked" : "accuracy.none";
  const some = count < FEWEST_ANSWERS ? "accuracy.tooFew" : "accuracy.tooWide";
  return panel(
    "accuracy",
    t("accuracy.title"),
    h("p", {}, rich(count ? some : none, { tab, count, interval: interval(estimate) })),
    marked(markedAnswers),
  );
}

function accuracy(status) {
  const { recent_estimate: recent, estimate, timestamp, cases, history } = status;
  const figure = h("b", { class: "figure" }, percent(recent.accuracy));
  return panel(
    "accuracy",
    t("accuracy.title"),
    h(
      "p",
      {},
      rich(status.comparison ? "accuracy.stops" : "accuracy.cases", { figure }),
      recent.low < recent.high && [" ", t("accuracy.interval", { interval: interval(recent) })],
    ),
    accuracyChart([...history, { timestamp, cases, estimate: recent }]),
    muted(t("accuracy.overall", { figure: percent(estimate.accuracy), interval: interval(estimate) })),
    muted(t("accuracy.method")),
    marked(status.marked_answers),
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

// A budget is a share, as "5%", or a rate, as "12/h" and "20/8h".
function allowance(name) {
  const [, count, length, unit] = /^(\d+)\/(\d*)(\w+)$/.exec(name) ?? [];
  if (!unit) return rich("budget.share", { share: strong(name) });
  return rich("budget.rate", {
    name: strong(name),
    count,
    time: `${length || 1}\u00a0${unit === "m" ? "min" : unit}`,
  });
}

function budget(status) {
  const use = ([name, share]) =>
    h(
      "div",
      { class: "use" },
      h(
        "p",
        {},
        h("span", {}, allowance(name)),
        h("span", { class: "number" }, t("budget.used", { share: percent(share) })),
      ),
      meter(share),
      h("small", { class: "muted" }, t(name.includes("/") ? "budget.ofRate" : "budget.ofShare")),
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

function causes({ start, end, causes: all }, buttons) {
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
    h(
      "div",
      { class: "buttons" },
      sum("minutes") > 0 && h("a", { class: "button", href: "#report" }, t("causes.report")),
      buttons,
    ),
  );
}

function refused(refusals) {
  const row = (refusal) => {
    const { timestamp, label, labeller, reason, detail, stream, id } = refusal;
    const stopped = id.match(/\d{4}-\d\d-\d\dT.*Z$/)?.[0]; // A stop's id ends with its time.
    const about = t("answer.about", {
      answer: refusal.keep_answer ? t("refusals.comment") : quoted(label),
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
