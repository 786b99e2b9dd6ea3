// Dialogs. Each is made when it is needed, and leaves the page when it closes.

import { button, h, settle } from "./dom.js";
import { t } from "./words.js";

export const topDialog = () => [...document.querySelectorAll("dialog[open]")].at(-1);

// The title has the focus, unless a field asks for it, so that a stray Enter presses no button.
export function openDialog(attributes, title, ...children) {
  const close = button({ class: "close", "aria-label": t("close"), onclick: () => dialog.close() }, "×");
  const heading = h("h2", { tabindex: -1, class: "title" }, title);
  const dialog = h("dialog", { "aria-label": title, ...attributes }, heading, close, children);
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("click", () => dialog.open || settle());
  document.body.append(dialog);
  dialog.showModal();
  (dialog.querySelector("[autofocus]") ?? heading).focus();
  settle();
  return dialog;
}

export const closed = (dialog) => new Promise((resolve) => dialog.addEventListener("close", resolve));

// `options` maps values to the words on their buttons. Resolves to the value chosen, or to "".
export async function choose(id, title, text, options) {
  const option = ([value, words]) => button({ onclick: () => dialog.close(value) }, words);
  const actions = h("div", { class: "actions" }, Object.entries(options).map(option));
  const dialog = openDialog({ id, class: "small", role: "alertdialog" }, title, text, actions);
  await closed(dialog);
  return dialog.returnValue;
}
