// Why the model gives a stop its cause, in one sentence. The service sends the facts, and the page words them.

import { duration, percent, quoted } from "./formats.js";
import { LANGUAGE, hasWords, t } from "./words.js";

/**
 * @typedef {{ kind: string, place?: string, value?: number | string }} Fact
 * @typedef {{ label: string | null, facts: Fact[], like: number }} Because
 */

const AND = new Intl.ListFormat(LANGUAGE);
const WEEKDAY = new Intl.DateTimeFormat(LANGUAGE, { weekday: "long", timeZone: "UTC" });

/** @param {Because} because */
export function sentence({ label, facts, like }) {
  const said = AND.format(facts.filter(({ kind }) => hasWords(`fact.${kind}`)).map(phrase));
  if (label === null) return said ? t("because.unlike", { said }) : t("card.unexplained");
  if (!said) return t("because.noFact", { label: quoted(label) });
  return t(like ? "because.like" : "because.alone", { said, count: like, label: quoted(label) });
}

/** @param {Fact} fact */
function phrase({ kind, place, value }) {
  const number = typeof value === "number" ? value : 0;
  const day = kind === "weekday" ? WEEKDAY.format(Date.UTC(2024, 0, number)) : ""; // That year began on a Monday.
  return t(`fact.${kind}`, { place, value, day, time: duration(number), share: percent(number / 100) });
}
