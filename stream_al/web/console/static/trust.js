// The overview's panels on how far the answers can be trusted: people, doubted answers and single classes.

import { besideAnswer, change } from "./changes.js";
import { meter } from "./charts.js";
import { button, h, settle } from "./dom.js";
import { caseName, percent, when } from "./formats.js";
import { say } from "./notices.js";
import { interval, isKnown, muted, panel, strong } from "./panels.js";
import { rich, t } from "./words.js";

/**
 * @typedef {import("./types.js").Estimate} Estimate
 * @typedef {{ name: string | null, answers: number, reliability: Estimate | null, unreliable: boolean }} Labeller
 * @typedef {{ label: string, answers: number, recall: Estimate }} ClassEstimate
 *
 * @typedef {object} Doubt
 * @property {string} id
 * @property {string | null} timestamp
 * @property {string} label
 * @property {string} suggestion
 * @property {number} confidence
 * @property {string | null} labeller
 */

const FEW_ANSWERS = 10;
const CLASSES = 12;

/**
 * In the order of their names, as this is no ranking.
 * @param {Labeller[]} labellers
 */
export function people(labellers) {
  const row = (/** @type {Labeller} */ { name, answers, reliability, unreliable }) =>
    h(
      "div",
      { class: unreliable ? "use unreliable" : "use" },
      figureRow(name ?? t("people.unnamed"), answers, reliability, answers >= FEW_ANSWERS),
      unreliable &&
        h("p", { class: "remark" }, name ? t("people.unreliable", { name }) : t("people.unreliableUnnamed")),
    );
  const sorted = labellers.toSorted((one, other) => (one.name ?? "").localeCompare(other.name ?? ""));
  return panel(
    "full people",
    t("people.title"),
    muted(t("people.method")),
    h("div", { class: "pair" }, sorted.map(row)),
  );
}

/**
 * A high accuracy can hide a rare class that is never found, so the worst found come first.
 * @param {ClassEstimate[]} classes
 */
export function recall(classes) {
  const known = classes.filter((each) => isKnown(each.recall, each.answers));
  const shown = known.toSorted((one, other) => one.recall.accuracy - other.recall.accuracy).slice(0, CLASSES);
  const few = classes.filter((each) => each.answers > 0).length - known.length;
  const row = (/** @type {ClassEstimate} */ { label, answers, recall }) =>
    h("div", { class: "use" }, figureRow(label, answers, recall));
  return panel(
    "full recall",
    t("recall.title"),
    muted(t("recall.method")),
    h("div", { class: "pair" }, shown.map(row)),
    known.length > CLASSES && muted(t("causes.more", { count: known.length - CLASSES })),
    few > 0 && muted(t("recall.few", { count: few })),
  );
}

/**
 * @param {string} name
 * @param {number} count
 * @param {Estimate | null} estimate
 * @param {boolean} unchecked If there is no estimate, that is not for lack of answers.
 */
function figureRow(name, count, estimate, unchecked = false) {
  const small = (/** @type {string} */ text) => h("small", { class: "muted" }, text);
  const figure = estimate
    ? [strong(percent(estimate.accuracy)), " ", small(interval(estimate))]
    : small(t(unchecked ? "people.unchecked" : "tooFew"));
  return [
    h("p", {}, h("span", {}, strong(name), " ", small(t("answerCount", { count }))), h("span", {}, figure)),
    estimate && meter(estimate.accuracy),
  ];
}

/**
 * @param {import("./types.js").Page} page
 * @param {string} stream
 * @param {Doubt[]} doubted
 * @param {ClassEstimate[]} classes
 */
export function doubts(page, stream, doubted, classes) {
  const row = (/** @type {Doubt} */ doubt) => {
    const { id, timestamp, label, suggestion, confidence, labeller } = doubt;
    const item = { stream, id, timestamp };
    const own = classes.find((each) => each.label === label);
    const missed = own && isKnown(own.recall, own.answers) && own.recall.accuracy < 0.5;
    const onclick = async (
      /** @type {{ currentTarget: HTMLButtonElement }} */ { currentTarget: pressed },
    ) => {
      pressed.disabled = true;
      // The list keeps still under the pointer, but not for the pointer's own change.
      if (await dismiss(page, item)) pressed.closest("ul")?.classList.add("outdated");
      settle();
      pressed.disabled = false;
    };
    return h(
      "li",
      { "data-id": id },
      h(
        "p",
        {},
        h("small", { class: "muted" }, [when(timestamp), labeller].filter(Boolean).join(" · ")),
        rich("doubts.row", { label: strong(label), other: strong(suggestion), share: percent(confidence) }),
        missed && h("small", {}, t("doubts.missed", { label, share: percent(own.recall.accuracy) })),
      ),
      h(
        "div",
        { class: "buttons" },
        button({ onclick: () => page.review(item, { doubt }) }, t("doubts.look")),
        button({ onclick }, t("doubts.dismiss")),
      ),
    );
  };
  const list = doubted.length ? h("ul", { class: "items" }, doubted.map(row)) : muted(t("doubts.none"));
  return panel("full doubts", t("doubts.title"), list);
}

/**
 * Resolves to whether the dismissal is saved.
 * @param {import("./types.js").Page} page
 * @param {{ stream: string, id: string }} item
 */
export async function dismiss(page, item) {
  const problem = await change(page, {
    route: "labels",
    message: { ...besideAnswer(item), dismiss: true },
    opposite: { dismiss: false },
    about: t("doubts.about", { case: caseName(item) }),
  });
  if (problem) say(problem, "bad");
  return !problem;
}
