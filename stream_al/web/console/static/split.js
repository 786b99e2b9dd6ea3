// Splitting a stop by hand, or overruling the model's split.

import { humanLabel } from "./api.js";
import { button, h } from "./dom.js";
import { duration } from "./formats.js";
import { causeFields, openForm } from "./forms.js";
import { t } from "./words.js";

/** @typedef {import("./types.js").Part} Part */

/**
 * @param {import("./types.js").Case} item
 * @param {import("./choices.js").Choices} choices
 * @param {(label: string, parts: Part[]) => Promise<boolean>} answer Resolves to whether it is settled.
 */
export function askForSplit(item, choices, answer) {
  const list = h("ol", { class: "split-parts" });
  const total = item.duration_seconds;
  /** @type {ReturnType<typeof partFields>[]} */
  let rows = [];
  /** @type {() => Part[]} */
  const read = () => rows.map((row) => row.read());
  const left = () => (total ?? Infinity) - read().reduce((sum, part) => sum + (part.seconds ?? 0), 0);
  const rest = h("p", { class: "rest" });
  const showRest = () => {
    const known = total !== null && left() > 0;
    rest.textContent = known ? t("split.rest", { time: duration(left()) }) : t("split.toEnd");
  };
  const draw = (/** @type {Part[]} */ parts) => {
    rows = parts.map((part, place) => {
      const remove = parts.length > 1 ? () => draw(read().filter((_, other) => other !== place)) : null;
      return partFields(part, place, choices, place === parts.length - 1 ? rest : null, remove);
    });
    list.replaceChildren(...rows.map(({ element }) => element));
    showRest();
  };
  const add = () => {
    const parts = read();
    parts[parts.length - 1].seconds = total === null ? 60 : Math.max(Math.round(left() / 2), 1);
    draw([...parts, { label: null, seconds: null }]);
  };
  /** @type {(label: string, parts: Part[]) => Promise<string | null>} */
  const give = async (label, parts) => ((await answer(label, parts)) ? null : t("split.unsaved"));
  const save = async () => {
    const parts = read();
    // The model learns one label for a stop, from how it began.
    const label = parts.find((part) => part.label)?.label;
    if (!label) return t("split.needsCause");
    if (parts.slice(0, -1).some(({ seconds }) => !seconds)) return t("split.needsLength");
    return left() > 0 ? give(label, parts) : t("split.tooLong", { time: duration(total) });
  };
  const restore = async () => (await answer(humanLabel(item), [])) && dialog.close();

  list.addEventListener("input", showRest);
  const shown = item.parts ?? [{ label: item.label, seconds: null }];
  draw(shown.map(({ label, seconds }) => ({ label, seconds })));
  if (shown.length === 1) add();
  const lasted = total === null ? t("card.running") : t("card.lasted", { time: duration(total) });
  const fields = [h("p", { class: "muted" }, t("split.hint", { lasted })), list];
  const dialog = openForm("split", t("split.title"), fields, save, [
    button({ onclick: add }, t("split.add")),
    item.hand_split && item.parts && button({ onclick: restore }, t("split.restore")),
  ]);
}

/**
 * @param {Part} part
 * @param {number} place
 * @param {import("./choices.js").Choices} choices
 * @param {Element | null} rest What the last part shows in place of a length.
 * @param {(() => void) | null} remove
 */
function partFields({ label, seconds }, place, choices, rest, remove) {
  const cause = causeFields(choices, label, t("split.byModel"));
  const whole = Math.round(seconds ?? 0);
  const [minutes, more] = [Math.floor(whole / 60), whole % 60].map((value) =>
    h("input", { type: "number", min: 0, step: 1, value }),
  );
  const length = [h("label", {}, t("split.minutes"), minutes), h("label", {}, t("split.seconds"), more)];
  const title = h("h3", {}, t("split.part", { number: place + 1 }));
  return {
    element: h(
      "li",
      {},
      h("header", {}, title, remove && button({ onclick: remove }, t("split.remove"))),
      cause.element,
      rest ?? h("div", { class: "length" }, length),
    ),
    /** @returns {Part} */
    read: () => ({
      label: cause.read(),
      seconds: rest ? null : 60 * Number(minutes.value) + Number(more.value),
    }),
  };
}
