// What the supervisor's dialogs share: a form that stays open until it is saved, and the fields for a cause.

import { joinCause } from "./choices.js";
import { openDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { NAME_LENGTH, WORD } from "./naming.js";
import { t } from "./words.js";

let lists = 0;

/**
 * @param {string} id
 * @param {string} title
 * @param {unknown[]} fields
 * @param {() => Promise<string | null>} save Resolves to null when it is done, or else to what is wrong.
 * @param {unknown[]} otherActions
 * @returns {HTMLDialogElement}
 */
export function openForm(id, title, fields, save, otherActions = []) {
  const problem = h("p", { class: "bad", role: "alert" });
  const submit = h("button", { class: "primary" }, t("save"));
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    submit.disabled = true;
    const wrong = await save();
    submit.disabled = false;
    if (wrong === null) dialog.close();
    else problem.textContent = wrong;
  };
  const form = h("form", { onsubmit }, fields, problem, h("div", { class: "actions" }, otherActions, submit));
  const dialog = openDialog({ id, class: "small" }, title, form);
  return dialog;
}

/**
 * A text field that offers names, and takes any other too.
 * @param {string} words
 * @param {string[]} names
 * @param {object} attributes
 */
export function nameField(words, names, attributes = {}) {
  const list = h("datalist", { id: `names-${++lists}` });
  /** @type {HTMLInputElement} */
  const input = h("input", { list: list.id, maxlength: NAME_LENGTH, autocomplete: "off", ...attributes });
  const offer = (/** @type {string[]} */ all) =>
    list.replaceChildren(...all.map((value) => h("option", { value })));
  offer(names);
  return { element: [h("label", {}, words, input), list], input, offer };
}

/**
 * A place and its reason, or a row's class. `read` gives the label, or null if none is chosen.
 * @param {import("./choices.js").Choices} choices
 * @param {string | null} label
 * @param {string | null} none The words for choosing no cause, if that is allowed.
 */
export function causeFields(choices, label = null, none = null) {
  const [name, given] = label ? choices.split(label) : [null, null];
  const names = choices.all.map((option) => option.name);
  const chosen = name && (choices.find(name)?.name ?? name);
  const options = [...new Set([...names, chosen])]
    .filter(Boolean)
    .map((value) => h("option", { value }, value));
  const place = h("select", { required: none ? null : "" }, h("option", { value: "" }, none ?? ""), options);
  place.value = chosen ?? "";
  const reason = nameField(t("naming.reason"), [], { value: given });
  const offerReasons = () => {
    const option = choices.find(place.value);
    reason.offer(option ? [...option.reasons, ...choices.moreReasons(option).flatMap(([, all]) => all)] : []);
    reason.input.disabled = !place.value;
  };
  place.addEventListener("change", () => {
    reason.input.value = "";
    offerReasons();
  });
  offerReasons();
  const first = h("label", {}, t(choices.isStop ? "naming.place" : "naming.class"), place);
  return {
    element: h("div", { class: "cause-fields" }, first, choices.isStop && reason.element),
    /** @returns {string | null} */
    read() {
      const typed = reason.input.value.trim();
      return place.value ? joinCause(place.value, WORD.test(typed) ? typed : "") : null;
    },
  };
}
