// The headings of the list of verdicts, and the minutes with which it adds up to the report.

import { go } from "./address.js";
import { button, h } from "./dom.js";
import { decimal, whole } from "./formats.js";
import { t } from "./words.js";

const LEAST_SHOWN = 0.05; // Minutes. Less would be rounded to nothing.

/**
 * @typedef {{ duration_seconds: number | null, running_seconds: number | null, counted_minutes: number | null }} Case
 * @typedef {{ minutes: number, shared_minutes: number, off_minutes: number }} Total
 */

/** @param {number} number As the report rounds it. */
const minutes = (number) => (number >= 100 || number === 0 ? whole(number) : decimal(number));

/** @param {Case} item */
export const isStop = (item) => (item.duration_seconds ?? item.running_seconds) !== null;

/** @param {Case} item */
export const countedMinutes = ({ counted_minutes: counted }) =>
  counted !== null && h("b", { title: t("list.minutes") }, `${minutes(counted)}\u00a0min`);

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

/** @param {Total | null} total Of all pages. */
export function listTotal(total) {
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
  );
}
