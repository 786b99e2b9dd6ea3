// A comment on a case.

import { getQuestion } from "./api.js";
import { besideAnswer, change } from "./changes.js";
import { h } from "./dom.js";
import { caseName } from "./formats.js";
import { openForm } from "./forms.js";
import { t } from "./words.js";

const LENGTH = 2000; // As in the API.

/**
 * @param {import("./types.js").Page} page
 * @param {import("./types.js").Case} item
 * @param {(comment: string) => void} onSaved
 */
export function askForComment(page, item, onSaved) {
  let former = item.comment ?? "";
  const text = h("textarea", { maxlength: LENGTH, rows: 4, autofocus: "" }, former);
  openForm("comment", t("comment.title"), [h("label", {}, caseName(item), text)], async () => {
    const comment = text.value.trim();
    if (comment === former) return null;
    const problem = await change(page, {
      route: "labels",
      message: { ...besideAnswer(item), comment, replaces_comment: former },
      opposite: { comment: former, replaces_comment: comment },
      about: t("comment.about", { case: caseName(item) }),
    });
    if (!problem) {
      onSaved(comment);
      return null;
    }
    const now = (await getQuestion(item).catch(() => null))?.case;
    if (!now || (now.comment ?? "") === former) return problem;
    onSaved((former = now.comment ?? ""));
    return t("comment.conflict", { comment: former });
  });
}
