// How one stream is doing, for the engineer.

import { address, get } from "./api.js";
import { accuracyChart, meter, paretoChart } from "./charts.js";
import { byId, h, sync } from "./dom.js";
import { dayAndTime, percent, plural, when, whole } from "./words.js";

const SPANS = [
  ["8 h", 8],
  ["24 h", 24],
  ["7 days", 168],
  ["All", null],
];
const DRIFTING = 0.9; // As in the alert rule.

const panel = (kind, title, ...children) =>
  h("div", { class: `panel ${kind}` }, h("h2", {}, title), children);
const muted = (...text) => h("p", { class: "muted" }, text);
const interval = ({ low, high }) => `${percent(low)} to ${percent(high)}`;

export class Overview {
  #hours = null;

  constructor(actions, refresh) {
    this.actions = actions;
    this.refresh = refresh;
  }

  // Fetches, and resolves to the function that draws.
  async load({ stream, streams }) {
    const name = stream || (streams.length === 1 ? streams[0].stream : null);
    if (!streams.some((summary) => summary.stream === name)) {
      return () => sync(byId("overview"), [streams], () => this.#lines(streams));
    }
    const { status, pareto } = await get("overview", { stream: name, hours: this.#hours });
    const refusals = await get("refusals", { stream: name, limit: 10 });
    const parts = [
      status && [accuracy, status],
      status && [budget, status],
      [this.#controls, name, this.#hours],
      [causes, pareto],
      status && [this.#doubts, name, status.doubted],
      refusals.length > 0 && [refused, refusals],
    ];
    return () =>
      sync(byId("overview"), parts.filter(Boolean).map(named), ([, draw, ...data]) => draw.apply(this, data));
  }

  #lines(streams) {
    const line = ({ stream, open_requests }) =>
      h(
        "button",
        { type: "button", onclick: () => this.actions.filter(stream) },
        h("b", {}, stream),
        h("small", {}, `${open_requests} open`),
      );
    const download = h(
      "a",
      { class: "button", href: address("export.csv"), download: "" },
      "Export all lines as CSV",
    );
    if (!streams.length) return panel("full", "No lines yet", muted("A line appears with its first event."));
    return panel("full", "Choose a line", h("div", { class: "lines" }, streams.map(line)), download);
  }

  #controls(stream, chosen) {
    const span = ([title, hours]) => {
      const onclick = () => {
        this.#hours = hours;
        this.refresh();
      };
      return h("button", { type: "button", "aria-pressed": String(hours === chosen), onclick }, title);
    };
    return h(
      "div",
      { class: "controls full" },
      h("div", { class: "segments", role: "group", "aria-label": "Span of the causes" }, SPANS.map(span)),
      h("a", { class: "button", href: address("export.csv", { stream }), download: "" }, "Export CSV"),
    );
  }

  #doubts(stream, doubted) {
    const row = (doubt) =>
      h(
        "tr",
        { "data-id": doubt.id, onclick: () => this.actions.review({ stream, id: doubt.id }) },
        h("td", {}, when(doubt.timestamp)),
        h("td", {}, "Labelled ", h("b", {}, doubt.label)),
        h(
          "td",
          {},
          "The other labels point to ",
          h("b", {}, doubt.suggestion),
          ` (${percent(doubt.confidence)})`,
        ),
        h("td", { class: "number" }, h("button", { type: "button" }, "Look again")),
      );
    const list = doubted.length
      ? h("table", {}, h("tbody", {}, doubted.map(row)))
      : muted("None: the labels agree with each other.");
    return panel("full doubts", "Labels that the model doubts", list);
  }
}

// A function has no JSON of its own, so its name tells the parts apart.
const named = (part) => [part[0].name, ...part];

function accuracy(status) {
  const { recent_estimate: recent, estimate, timestamp, cases } = status;
  if (!status.labels)
    return panel(
      "accuracy",
      "Estimated accuracy",
      muted("There is no estimate until a question has been answered."),
    );
  return panel(
    "accuracy",
    "Estimated accuracy",
    h(
      "p",
      {},
      h("b", { class: "figure" }, percent(recent.accuracy)),
      ` lately, with a 90% interval of ${interval(recent)}`,
    ),
    accuracyChart([...status.history, { timestamp, cases, estimate: recent }]),
    muted(`Over all cases: ${percent(estimate.accuracy)} (${interval(estimate)}).`),
  );
}

function budget(status) {
  const uses = Object.entries(status.budget_use).map(([name, use]) =>
    h(
      "div",
      { class: "use" },
      h("p", {}, h("span", {}, "Budget ", h("b", {}, name)), `${percent(use)} used`),
      meter(use),
    ),
  );
  const counts = {
    Cases: status.cases,
    Questions: status.requests,
    Labels: status.labels,
    "Still open": status.open_requests,
  };
  const remark = (text) => h("p", { class: "remark" }, text);
  return panel(
    "budget",
    "Budget use",
    uses,
    h(
      "dl",
      {},
      Object.entries(counts).map(([name, count]) =>
        h("div", {}, h("dt", {}, name), h("dd", {}, whole(count))),
      ),
    ),
    status.frozen && remark("Frozen: the model neither asks nor learns."),
    status.drift >= DRIFTING && remark("The line seems to have changed."),
    status.saturated && remark("More labels no longer help: the budget could be lowered."),
  );
}

function causes({ start, end, complete, causes: all }) {
  if (!all.length) return panel("full", "Causes", muted("No cases yet."));
  const sum = (measure) => all.reduce((total, cause) => total + cause[measure], 0);
  return panel(
    "full",
    "Causes",
    muted(
      `${plural(sum("cases"), "case")} from ${dayAndTime(start)} to ${dayAndTime(end)}, ${whole(sum("labelled"))} of them answered by an operator.`,
      !complete && " Earlier cases are in the export only.",
    ),
    h(
      "div",
      { class: "paretos" },
      paretoChart(all, "cases", "By count"),
      sum("minutes") > 0 && paretoChart(all, "minutes", "By minutes lost"),
    ),
  );
}

function refused(refusals) {
  const row = ({ timestamp, label, labeller, detail }) =>
    h(
      "tr",
      {},
      [when(timestamp), label ?? "can’t tell", labeller ?? "", detail].map((text) => h("td", {}, text)),
    );
  return panel(
    "full",
    "Labels that the service did not accept",
    h("table", {}, h("tbody", {}, refusals.map(row))),
  );
}
