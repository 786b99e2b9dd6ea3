// Plain sentences about a suggestion: the facts that speak for it, and why the model asks.

import { sentence } from "./because.js";
import { splitCause } from "./choices.js";
import { quoted, sameName } from "./formats.js";
import { hasWords, t } from "./words.js";

// A row of features has no facts, and nor has a stop of an earlier release.
export function whySuggested({ case: item, context }, choices) {
  const because = item.because ?? context.because;
  if (because && sameName(because.label, item.suggestion)) return sentence(because);
  if (item.suggestion === null) return choices.isStop ? t("card.unexplained") : "";
  const { similar = [] } = context;
  const count = similar.filter(({ label }) => sameName(label, item.suggestion)).length;
  return count ? t("because.similar", { count, total: similar.length, label: quoted(item.suggestion) }) : "";
}

// Whether the model, before it knew a person's answer, had said the same.
export function agreement({ label, suggestion, place }) {
  if (suggestion === null) return t("agreement.none");
  if (sameName(label, suggestion)) return t("agreement.same");
  const samePlace = place && sameName(splitCause(label)[0], splitCause(suggestion)[0]);
  return t(samePlace ? "agreement.place" : "agreement.other", { other: quoted(suggestion) });
}

export function whyAsked({ case: item, context: { why } }) {
  if (!hasWords(`why.${why?.kind}`)) return "";
  const other = why.between?.find((cause) => !sameName(cause, item.suggestion));
  return t(`why.${why.kind}`, { ...why, other: quoted(other) });
}
