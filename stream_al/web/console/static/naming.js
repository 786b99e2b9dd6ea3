// The dialogs that finish an answer: a place's reasons, and a name for a new cause.
//
// Each calls `answer(label)` and closes. `drafts` keeps what was typed, in case the answer is not saved.

import { joinCause, keyAt, lookUp } from "./choices.js";
import { openDialog } from "./dialogs.js";
import { h, keyed } from "./dom.js";
import { percent } from "./formats.js";
import { t } from "./words.js";

const NAME_LENGTH = 256;

function field(words, drafts, name, attributes) {
  const oninput = (event) => drafts.set(name, event.target.value);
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
    h("div", { class: "actions" }, h("button", { class: "primary" }, t("save"))),
  );
}

const REQUIRED = { required: "", pattern: ".*[^\\s\\p{Cf}].*" };
// People type "-" or "?" for "none". That must not become a place or a reason.
const WORD = /[^\p{P}\s\p{Cf}]/u;
const NAMED = { required: "", pattern: `.*${WORD.source}.*`, title: t("naming.needsWord") };

// "wash/nozzle" is a reason of the place "wash". Any other name may hold a slash.
function stopCause(choices, name, reason) {
  const [head, ...rest] = name.split("/");
  const place = !choices.find(name) && choices.find(head);
  const reasons = [place ? rest.join("/").trim() : "", reason].filter((text) => WORD.test(text));
  return reasons.reduce(joinCause, place ? place.name : name);
}

export function askForReason({ name: place, reasons, alone }, choices, drafts, answer) {
  const give = (reason) => {
    dialog.close();
    answer(joinCause(place, reason));
  };
  const chances = lookUp(choices.context.reasons, place);
  const option = (reason, number) => {
    const chance = lookUp(chances, reason);
    return keyed(
      keyAt(number),
      { class: "choice", "data-reason": reason, onclick: () => give(reason) },
      h("span", { class: "name" }, reason),
      chance >= 0.1 && h("small", { class: "chance" }, percent(chance)),
    );
  };
  const code = lookUp(choices.context.codes, place);
  const another = field(
    [h("kbd", { "aria-hidden": "true" }, "N"), t("reasons.new")],
    drafts,
    `reason ${place}`,
    {
      ...NAMED,
      "aria-keyshortcuts": "n",
      onclick: (event) => event.target.focus(),
    },
  );
  const dialog = openDialog(
    { id: "reasons", class: "small" },
    t("reasons.title", { place }),
    code && h("p", { class: "muted" }, t("reasons.code", { code })),
    h(
      "div",
      { class: "reasons" },
      reasons.map(option),
      alone && keyed("x", { "data-reason": "", onclick: () => give(null) }, t("reasons.unknown")),
    ),
    !choices.fixed && form(another, give),
  );
}

export function askForCause(choices, drafts, answer) {
  const first = { ...(choices.isStop ? NAMED : REQUIRED), autofocus: "" };
  const fields = choices.isStop
    ? [field(t("naming.place"), drafts, "place", first), field(t("naming.reason"), drafts, "reason", {})]
    : field(t("naming.cause"), drafts, "cause", first);
  const save = (name, reason) => {
    dialog.close();
    answer(choices.isStop ? stopCause(choices, name, reason) : name);
  };
  const dialog = openDialog({ id: "naming", class: "small" }, t("naming.title"), form(fields, save));
}
