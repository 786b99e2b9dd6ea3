// Any case in a dialog: to correct it, or only to compare it with the question on the screen.

import { getQuestion, troubleText } from "./api.js";
import { Card } from "./card.js";
import { openDialog } from "./dialogs.js";
import { button, h, settle } from "./dom.js";
import { caseName } from "./formats.js";
import { say } from "./notices.js";
import { t } from "./words.js";

let loading = false;

export async function review(page, item, { compare = false, doubt = null } = {}) {
  if (loading) return;
  loading = true;
  try {
    show(page, await getQuestion(item), compare, doubt);
  } catch (error) {
    say(t("review.failed", { case: caseName(item), cause: troubleText(error) }), "bad");
  } finally {
    loading = false;
  }
}

function show(page, question, compare, doubt) {
  const holder = h("div", { id: "reviewed" });
  const dialog = openDialog({ id: "review" }, t("review.title"), holder);
  const draw = async (readOnly) => {
    const card = new Card(question, page, { readOnly, supervise: true, doubt, onDone: () => dialog.close() });
    const change = button({ onclick: () => draw(false) }, t("review.change"));
    holder.replaceChildren(card.element);
    if (readOnly) holder.prepend(h("div", { class: "remark" }, h("p", {}, t("review.readOnly")), change));
    holder.inert = true; // The key that opened the case must not answer it.
    await settle();
    holder.inert = false;
    card.focus();
  };
  if (question) draw(compare);
  else holder.append(h("p", { class: "empty" }, t("card.gone")));
}
