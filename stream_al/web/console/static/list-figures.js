// The headings of the list of verdicts, and the minutes with which it adds up to the report.

import { go } from "./address.js";
import { button, h } from "./dom.js";
import { decimal, percent, whole } from "./formats.js";
import { t } from "./words.js";

const LEAST_SHOWN = 0.05; // Minutes. Less would be rounded to nothing.
const LEAST_SHARE = 0.01;
const NEARLY_ALL = 0.995;

/**
 * @typedef {{ duration_seconds: number | null, running_seconds: number | null, counted_minutes: number | null, counted_share: number | null }} Case
 * @typedef {{ minutes: number, shared_minutes: number, off_minutes: number }} Total
 */

/** @param {number} number As the report rounds it. */
const minutes = (number) => (number >= 100 || number === 0 ? whole(number) : decimal(number));

/** @param {Case} item */
export const isStop = (item) => (item.duration_seconds ?? item.running_seconds) !== null;

/** @param {Case} item */
export const countsInPart = ({ counted_share: share }) => share !== null && share < NEARLY_ALL;

/** @param {Case} item */
export function countedMinutes(item) {
  if (item.counted_minutes === null) return null;
  const share = item.counted_share ?? 1;
  const text = share < LEAST_SHARE ? `<\u00a0${percent(LEAST_SHARE)}` : percent(share);
  return [
    h("b", { title: t("list.minutes") }, `${minutes(item.counted_minutes)}\u00a0min`),
    countsInPart(item) && h("small", { class: "muted share" }, " ", t("list.share", { share: text })),
  ];
}

/** @param {[string, boolean, boolean]} state The order, whether stops are listed, and whether they are counted. */
export function headings([order, hasStops, hasTotal]) {
  /** @type {(sort: string, shown: boolean, kind?: string) => HTMLElement} */
  const sortable = (sort, shown, kind) => {
    const choose = () => go({ sort: sort === "time" ? null : sort, before: null });
    const attributes = { class: kind, "aria-sort": sort === order ? "descending" : null };
    return h("th", attributes, shown && button({ onclick: choose }, t(`list.${sort}`)));
  };
  return h(
    "tr",
    {},
    sortable("time", true),
    h("th", {}, t(hasStops ? "list.cause" : "list.label")),
    h("th", {}, t("verdicts.source")),
    sortable("length", hasStops),
    sortable("minutes", hasTotal, "number"),
    h("td"),
  );
}

/** @param {[Total | null, boolean]} state The total of all pages, and whether a listed stop counts in part. */
export function listTotal([total, hasShares]) {
  if (!total) return h("p", { class: "list-total muted" }, t("list.noTotal"));
  /** @type {(key: string, number: number) => HTMLElement} */
  const rest = (key, number) => h("span", { class: "muted" }, t(key, { minutes: minutes(number) }));
  return h(
    "p",
    { class: "list-total" },
    h("b", {}, t("list.total", { minutes: minutes(total.minutes) })),
    total.off_minutes >= LEAST_SHOWN && rest("list.off", total.off_minutes),
    total.shared_minutes >= LEAST_SHOWN && [
      rest("list.shared", total.shared_minutes),
      button({ onclick: () => go({ shares: "true", before: null }) }, t("list.showShared")),
    ],
    hasShares && h("small", { class: "muted" }, t("list.whyShares")),
  );
}
