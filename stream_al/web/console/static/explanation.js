// Plain sentences about a suggestion: the facts that speak for it, and why the model asks.

import { lookUp, splitCause } from "./choices.js";
import { duration, quoted, sameName } from "./formats.js";
import { seconds, stateName } from "./picture.js";
import { hasWords, t } from "./words.js";

const WAITING = ["lack", "tailback"];

export function whySuggested({ case: item, context }, choices) {
  const [place, reason] = choices.split(item.suggestion);
  if (!context.machines) return bySimilar(context, choices, place) ?? "";
  const code = lookUp(context.codes, place);
  const first =
    byHalt(item, context, place, code) ??
    byNeighbours(context, place) ??
    bySimilar(context, choices, place) ??
    t("because.pattern", { place });
  if (!reason) return first;
  const named =
    code && haltsOf(context, place).some((halt) => halt.code === code) && context.why?.kind !== "new-code";
  return `${first} ${t(named ? "because.reasonOfCode" : "because.reason", { reason: quoted(reason) })}`;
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

const haltsOf = (context, place) =>
  (context.machines.find(({ name }) => sameName(name, place))?.states ?? []).filter(
    ({ state }) => state !== "productive" && state !== "unknown",
  );

// The place's own halt: the one with the code that names the reason, else its latest fault, else its latest wait.
function byHalt(item, context, place, code) {
  const halts = haltsOf(context, place);
  const halt =
    (code && halts.findLast((each) => each.code === code)) ||
    (halts.findLast(({ state }) => !WAITING.includes(state)) ?? halts.at(-1));
  if (!halt) return null;
  const name = quoted(stateName(halt.state));
  const state = halt.code ? t("because.coded", { state: name, code: halt.code }) : name;
  const ahead = seconds(item.timestamp) - seconds(halt.start);
  // The picture's window cuts off a halt that began earlier.
  if (halt.start === context.start && ahead >= 60)
    return t("because.earlier", { place, state, time: `${Math.floor(ahead / 60)}\u00a0min` });
  if (ahead >= 1) return t("because.before", { place, state, time: duration(ahead) });
  return t(sameName(place, context.lead) ? "because.own" : "because.during", { place, state });
}

// A jam shows as tailback before it. After it, machines report lack, or a failure where they call it so.
function byNeighbours(context, place) {
  const latest = (name) => haltsOf(context, name).at(-1)?.state;
  const links = context.layout?.links ?? [];
  const before = links.find(([from, to]) => sameName(to, place) && latest(from) === "tailback")?.[0];
  const after = links.find(
    ([from, to]) => sameName(from, place) && ![undefined, "tailback"].includes(latest(to)),
  )?.[1];
  return before && after
    ? t("because.between", { place, before, after, state: quoted(stateName(latest(after))) })
    : null;
}

function bySimilar({ similar = [] }, choices, place) {
  const count = similar.filter(({ label }) => sameName(choices.split(label)[0], place)).length;
  return count ? t("because.similar", { count, total: similar.length, label: quoted(place) }) : null;
}
