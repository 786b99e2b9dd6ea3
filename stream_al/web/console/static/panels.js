// What the overview's panels are made of.

import { h } from "./dom.js";
import { percent } from "./formats.js";
import { t } from "./words.js";

/** @typedef {import("./types.js").Estimate} Estimate */

export const FEWEST_ANSWERS = 5;
const WIDEST_INTERVAL = 0.6;

/** @type {(kind: string, title: string, ...children: unknown[]) => HTMLElement} */
export const panel = (kind, title, ...children) =>
  h("div", { class: `panel ${kind}` }, h("h2", {}, title), children);

/** @type {(...text: unknown[]) => HTMLElement} */
export const muted = (...text) => h("p", { class: "muted" }, text);

/** @type {(text: string) => HTMLElement} */
export const strong = (text) => h("b", {}, text);

/** @type {(estimate: Estimate) => string} */
export const interval = ({ low, high }) => t("interval", { low: percent(low), high: percent(high) });

/**
 * Whether an estimate says enough to be shown as a figure. People read the figure and skip its interval.
 * @type {(estimate: Estimate, answers: number) => boolean}
 */
export const isKnown = ({ low, high }, answers) => answers >= FEWEST_ANSWERS && high - low <= WIDEST_INTERVAL;
