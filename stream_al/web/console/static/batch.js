// One correction for many cases of a list. Its labels share a `batch`, so the model learns only one of them.

import { getQuestion, troubleText } from "./api.js";
import { Choices } from "./choices.js";
import { button, h } from "./dom.js";
import { caseName } from "./formats.js";
import { causeFields, openForm } from "./forms.js";
import { say } from "./notices.js";
import { t } from "./words.js";

/** @typedef {import("./types.js").Case} Case */

const MOST = 1000; // As in the API.

const keyOf = (/** @type {Case} */ { stream, id }) => JSON.stringify([stream, id]);

export class Batch {
  /** @type {Map<string, Case>} The cases as they were last shown. The choice outlasts pages and filters. */
  #chosen = new Map();
  /** @type {Case[]} */
  #listed = [];
  /** @type {Map<string, HTMLInputElement>} */
  #boxes = new Map();
  #all = h("input", { type: "checkbox", onchange: () => this.#choose(this.#listed, this.#all.checked) });
  #correct = button({ class: "primary", hidden: "", onclick: () => this.#ask() });
  #clear = button(
    { hidden: "", onclick: () => this.#choose([...this.#chosen.values()], false) },
    t("batch.clear"),
  );
  element = h(
    "div",
    { class: "batch" },
    h("label", {}, this.#all, t("batch.all")),
    this.#correct,
    this.#clear,
  );

  /** @param {import("./types.js").Page} page */
  constructor(page) {
    this.page = page;
  }

  /**
   * The box for one row of the list.
   * @param {Case} item
   */
  box(item) {
    const input = h("input", {
      type: "checkbox",
      "aria-label": t("batch.choose", { case: caseName(item) }),
      onchange: () => this.#choose([item], input.checked),
    });
    this.#boxes.set(keyOf(item), input);
    const onclick = (/** @type {Event} */ event) => event.stopPropagation(); // The row would open its case.
    return h("label", { class: "pick", onclick }, input);
  }

  /**
   * Call it once the rows are drawn.
   * @param {Case[]} listed
   */
  show(listed) {
    this.#listed = listed;
    for (const [key, input] of this.#boxes) if (!input.isConnected) this.#boxes.delete(key);
    this.#choose(
      listed.filter((item) => this.#chosen.has(keyOf(item))),
      true,
    );
  }

  /**
   * @param {Case[]} items
   * @param {boolean} wanted
   */
  #choose(items, wanted) {
    for (const item of items) {
      if (wanted) this.#chosen.set(keyOf(item), item);
      else this.#chosen.delete(keyOf(item));
    }
    const count = this.#chosen.size;
    for (const [key, input] of this.#boxes) input.checked = this.#chosen.has(key);
    this.#all.checked = count > 0 && this.#listed.every((item) => this.#chosen.has(keyOf(item)));
    this.#correct.textContent = t("batch.correct", { count });
    this.#correct.hidden = this.#clear.hidden = !count;
    this.element.hidden = !count && !this.#listed.length;
  }

  async #ask() {
    const items = [...this.#chosen.values()];
    if (items.some(({ stream }) => stream !== items[0].stream)) return say(t("batch.oneLine"), "bad");
    if (items.length > MOST) return say(t("batch.tooMany", { most: MOST }), "bad");
    const question = await getQuestion(items[0]).catch((error) => ({ problem: troubleText(error) }));
    if (!question?.case) {
      const cause = question?.problem ?? t("error.unknown-case");
      return say(t("review.failed", { case: caseName(items[0]), cause }), "bad");
    }
    const cause = causeFields(new Choices(question));
    const fields = [h("p", { class: "muted" }, t("batch.hint")), cause.element];
    const dialog = openForm("batch", t("batch.title", { count: items.length }), fields, async () => {
      dialog.close(); // The footer says what becomes of it.
      this.#choose(items, false);
      this.#choose(await this.page.answers.giveAll(items, cause.read()), true);
      this.page.refresh();
      return null;
    });
  }
}
