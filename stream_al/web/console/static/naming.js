// The dialogs that finish an answer: a place's reasons, and a name for a new cause.
//
// Each calls `answer(label)` and closes. `drafts` keeps what was typed, in case the answer is not saved.

import { SEPARATOR, joinCause, keyAt, lookUp } from "./choices.js";
import { openDialog } from "./dialogs.js";
import { h, keyed } from "./dom.js";
import { fold, percent, quoted } from "./formats.js";
import { t } from "./words.js";

export const NAME_LENGTH = 256;
const DIGITS = 10; // Letters are text here, so only so many reasons have a key.

function field(words, drafts, name, attributes) {
  const oninput = ({ target }) => {
    drafts.set(name, target.value);
    target.form.querySelector("[role=alert]").textContent = "";
  };
  const input = h("input", {
    maxlength: NAME_LENGTH,
    autocomplete: "off",
    value: drafts.get(name),
    oninput,
    ...attributes,
  });
  return h("label", {}, words, input);
}

function form(fields, save) {
  const onsubmit = (event) => {
    event.preventDefault();
    save(...[...event.target.querySelectorAll("input")].map((input) => input.value.trim()));
  };
  return h(
    "form",
    { onsubmit },
    fields,
    h("p", { class: "bad", role: "alert" }),
    h("div", { class: "actions" }, h("button", { class: "primary" }, t("save"))),
  );
}

const REQUIRED = { required: "", pattern: ".*[^\\s\\p{Cf}].*" };
// People type "-" or "?" for "none". That must not become a place or a reason.
export const WORD = /[^\p{P}\s\p{Cf}]/u;
const NAMED = { required: "", pattern: `.*${WORD.source}.*`, title: t("naming.needsWord") };

// "wash/nozzle" is a reason of the place "wash". Any other name may hold a slash.
function stopCause(choices, name, reason) {
  const [head, ...rest] = name.split("/");
  const place = !choices.find(name) && choices.find(head);
  const reasons = [place ? rest.join("/").trim() : "", reason].filter((text) => WORD.test(text));
  return reasons.reduce(joinCause, place ? place.name : name);
}

export function askForReason(chosen, choices, drafts, answer) {
  const { name: place, reasons, alone } = chosen;
  const give = (reason) => {
    dialog.close();
    answer(joinCause(place, reason));
  };
  const chances = lookUp(choices.context.reasons, place);
  const option = (reason, key) => {
    const chance = lookUp(chances, reason);
    return keyed(
      key,
      { class: "choice", "data-reason": reason, onclick: () => give(reason) },
      h("span", { class: "name" }, reason),
      chance >= 0.1 && h("small", { class: "chance" }, percent(chance)),
    );
  };
  const more = h("div", { class: "more-reasons" });
  const showMore = (typed = "") => {
    const group = ([category, all]) => {
      const found = all.filter((reason) => fold(reason).includes(fold(typed)));
      const title = h("h3", {}, category ?? t("reasons.elsewhere"));
      return found.length ? [title, ...found.map((reason) => option(reason))] : [];
    };
    more.replaceChildren(...choices.moreReasons(chosen).flatMap(group));
  };
  const code = lookUp(choices.context.codes, place);
  const isFirst = !reasons.length && !choices.moreReasons(chosen).length;
  const another = field(t(isFirst ? "reasons.first" : "reasons.new"), drafts, `reason ${place}`, {
    ...NAMED,
    "data-takes-typing": "",
  });
  another.addEventListener("input", (event) => showMore(event.target.value));
  showMore();
  const dialog = openDialog(
    { id: "reasons", class: "small" },
    t("reasons.title", { place }),
    code && h("p", { class: "muted" }, t("reasons.code", { code })),
    h(
      "div",
      { class: "reasons" },
      reasons.map((reason, number) => option(reason, number < DIGITS ? keyAt(number) : undefined)),
      alone && keyed("x", { "data-reason": "", onclick: () => give(null) }, t("reasons.unknown")),
    ),
    !choices.fixed && form(another, give),
    more,
  );
}

export function askForCause(choices, drafts, answer) {
  const first = { ...(choices.isStop ? NAMED : REQUIRED), autofocus: "" };
  const fields = choices.isStop
    ? [field(t("naming.place"), drafts, "place", first), field(t("naming.reason"), drafts, "reason", {})]
    : field(t("naming.cause"), drafts, "cause", first);
  const save = (name, reason) => {
    const whole = name.replace(/\s+/g, " ");
    if (choices.isStop && whole.includes(SEPARATOR) && !choices.find(name.split("/")[0])) {
      const other = quoted(whole.replaceAll(SEPARATOR, "/"));
      dialog.querySelector("[role=alert]").textContent = t("naming.separator", { other });
      return;
    }
    dialog.close();
    answer(choices.isStop ? stopCause(choices, name, reason) : name);
  };
  const dialog = openDialog({ id: "naming", class: "small" }, t("naming.title"), form(fields, save));
}
