// Numbers, times and names as people read them, in the browser's language and zone.

import { LOCALES, t } from "./words.js";

const TIME = new Intl.DateTimeFormat(LOCALES, { timeStyle: "medium" });
const TO_THE_MINUTE = { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" };
const DAY_AND_TIME = new Intl.DateTimeFormat(LOCALES, TO_THE_MINUTE);
const DAY_AND_SECOND = new Intl.DateTimeFormat(LOCALES, { ...TO_THE_MINUTE, second: "2-digit" });
const PERCENT = new Intl.NumberFormat(LOCALES, { style: "percent" });
// No digit before the point is rounded away, as the number may be a serial number.
const VALUE = new Intl.NumberFormat(LOCALES, {
  maximumSignificantDigits: 6,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
  useGrouping: false,
});

export const percent = (share) => PERCENT.format(share);
export const finePercent = (share) =>
  share.toLocaleString(LOCALES, { style: "percent", minimumFractionDigits: 1 });
export const whole = (number) => Math.round(number).toLocaleString(LOCALES);
export const decimal = (number, digits = 1) =>
  number.toLocaleString(LOCALES, { minimumFractionDigits: digits, maximumFractionDigits: digits });
export const value = (item) =>
  typeof item === "number" ? VALUE.format(item) : (item ?? t("values.missing"));
export const dayAndTime = (timestamp) => (timestamp ? DAY_AND_TIME.format(new Date(timestamp)) : t("noTime"));

// As the service compares names. The way through upper case makes "ẞ", "ß" and "ss" the same.
export const fold = (name) =>
  (name ?? "")
    .replace(/[\uff01-\uffdf]/g, (letter) => letter.normalize("NFKC"))
    .normalize()
    .replace(/\p{Cf}/gu, "")
    .trim()
    .replace(/\s+/g, " ")
    .toLowerCase()
    .toUpperCase()
    .toLowerCase();
export const sameName = (one, other) => fold(one) === fold(other);

// A row's id may be a part's number. A stop's only repeats its line and time.
export const ownId = ({ stream, id }) => (id.startsWith(`${stream}:`) ? "" : id);
export const caseName = (item) => `${item.stream}, ${ownId(item) || when(item.timestamp)}`;
export const quoted = (label) => t("quoted", { text: label ?? t("cantTell") });

// To the second, as a line can stop twice in a minute.
export function when(timestamp) {
  if (!timestamp) return t("noTime");
  const time = new Date(timestamp);
  return time.toDateString() === new Date().toDateString() ? TIME.format(time) : DAY_AND_SECOND.format(time);
}

export function ago(timestamp) {
  const minutes = (Date.now() - Date.parse(timestamp)) / 60_000;
  if (!(minutes >= 0 && minutes < 24 * 60)) return "";
  if (minutes < 1) return t("justNow");
  return t("ago", {
    time: minutes < 120 ? `${Math.floor(minutes)}\u00a0min` : `${Math.floor(minutes / 60)}\u00a0h`,
  });
}

export function duration(seconds) {
  const total = Math.round(seconds);
  if (total < 60) return `${total}\u00a0s`;
  if (total < 3600) return `${Math.floor(total / 60)}\u00a0min ${total % 60}\u00a0s`;
  return `${Math.floor(total / 3600)}\u00a0h ${Math.floor((total % 3600) / 60)}\u00a0min`;
}

export function author(item) {
  if (item.source === "human") return item.labeller ?? t("person");
  if (item.source === "rule") return t("rule");
  // `confidence` belongs to the first suggestion, which the model may have revised since.
  const share =
    item.probabilities?.[item.label] ?? (sameName(item.label, item.suggestion) ? item.confidence : null);
  return share === null ? (item.label ? t("modelAlone") : "") : t("model", { share: percent(share) });
}

// A label, or else each part of the split that a person gave with it.
export function quotedAnswer(label, parts) {
  if (!(parts?.length > 1)) return quoted(label);
  const one = ({ label, seconds }, place) =>
    (label ? quoted(label) : t("split.byModel")) +
    (place < parts.length - 1 ? ` (${duration(seconds)})` : "");
  return parts.map(one).reduce((first, next) => t("split.then", { first, next }));
}

// The last part lasts to the end, whatever its length says.
export const sameParts = (some, others) =>
  (some?.length ?? 0) === (others?.length ?? 0) &&
  (some ?? []).every(
    ({ label, seconds }, place) =>
      sameName(label, others[place].label) &&
      (place === some.length - 1 || Math.abs(seconds - others[place].seconds) < 0.1),
  );

export const answerOf = (item) => quotedAnswer(item.label, item.hand_split);

export const answeredBy = (item) =>
  t("answer.byOther", { who: item.labeller ?? t("somebody"), answer: answerOf(item) });
