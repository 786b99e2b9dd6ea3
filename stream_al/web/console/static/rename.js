// Renaming a cause, or merging it into another.

import { address, go } from "./address.js";
import { knownRenames } from "./answer.js";
import { change, send } from "./changes.js";
import { joinCause, splitCause } from "./choices.js";
import { button, h } from "./dom.js";
import { quoted, sameName } from "./formats.js";
import { nameField, openForm } from "./forms.js";
import { WORD } from "./naming.js";
import { say } from "./notices.js";
import { t } from "./words.js";

/**
 * @typedef {object} Names
 * @property {string} stream
 * @property {string[]} classes
 * @property {Record<string, string[]>} places
 * @property {[string, string][]} renames
 */

/**
 * @typedef {{ rename: string, to: string, undo?: boolean }} Rename
 * @typedef {{ stream: string, renames: [string, string][], renaming: Rename | null }} Line
 */

/** @param {Rename} change */
const oldAndNew = ({ rename, to, undo }) => (undo ? [to, rename] : [rename, to]);

/**
 * The words for each rename that the service has yet to carry out.
 * @param {Line[]} lines
 */
export const renamesUnderway = (lines) =>
  lines
    .flatMap(({ renaming }) => (renaming ? [oldAndNew(renaming).map(quoted)] : []))
    .map(([old, name]) => t("rename.underway", { old, name }));

/**
 * Whether a line's names have changed between two answers of /api/streams. Filters lose the old name.
 * @param {Line[]} before
 * @param {Line[]} lines
 */
export function followRenames(before, lines) {
  for (const { stream, renames, renaming } of lines)
    knownRenames.set(stream, renaming && !renaming.undo ? [...renames, oldAndNew(renaming)] : renames);
  let changed = false;
  for (const { stream, renames, renaming } of before) {
    const now = lines.find((line) => line.stream === stream);
    if (!now) continue;
    if (JSON.stringify(now.renames) !== JSON.stringify(renames)) {
      changed = true;
      const old = now.renames.length < renames.length ? renames.at(-1)?.[1] : now.renames.at(-1)?.[0];
      if (old) clearFilters(old);
    } else if (renaming && !now.renaming)
      say(t("rename.refused", { old: quoted(oldAndNew(renaming)[0]) }), "bad lasting");
  }
  return changed;
}

/** @param {string} old */
function clearFilters(old) {
  const [place, reason] = splitCause(old);
  /** @type {Record<string, string>} */
  const filters = address().filters;
  if (reason ? sameName(filters.reason, reason) : sameName(filters.place, place))
    go({ [reason ? "reason" : "place"]: null }, { replace: true });
}

/**
 * The buttons under a line's causes.
 * @param {import("./types.js").Page} page
 * @param {Names} names
 */
export function renameButtons(page, { stream, classes, places, renames }) {
  const causes = Object.entries(places).flatMap(([place, reasons]) => [
    place,
    ...reasons.map((reason) => joinCause(place, reason)),
  ]);
  const known = [...new Set([...causes, ...classes])];
  const [rename, to] = renames.at(-1) ?? [];
  const undo = async () => {
    const about = t("rename.about", { name: quoted(to) });
    const cause = await send("renames", { stream, rename, to, undo: true });
    say(cause ? t("change.notUndone", { cause, about }) : t("answer.undone", { about }), cause ? "bad" : "");
    page.refresh();
  };
  return [
    known.length > 0 &&
      button({ onclick: () => askForName(page, stream, known, causes.length > 0) }, t("rename.open")),
    to && button({ onclick: undo }, t("rename.undo", { name: quoted(to) })),
  ];
}

/**
 * A cause keeps its place, unless the new name has one: "place / reason", or a known place at its start.
 * @param {string} typed
 * @param {string} old
 * @param {string[]} known
 */
function withPlace(typed, old, known) {
  const [place, reason] = splitCause(old);
  const isPlace = (/** @type {string} */ name) => known.some((each) => sameName(splitCause(each)[0], name));
  if (!reason || !WORD.test(typed) || isPlace(typed) || /\s\/\s/.test(typed)) return typed;
  const [head, ...rest] = typed.split("/");
  return isPlace(head) ? joinCause(head.trim(), rest.join("/").trim()) : joinCause(place, typed);
}

/**
 * @param {import("./types.js").Page} page
 * @param {string} stream
 * @param {string[]} known
 * @param {boolean} isLine
 */
function askForName(page, stream, known, isLine) {
  const old = h(
    "select",
    { required: "" },
    ["", ...known].map((value) => h("option", { value }, value)),
  );
  const { element, input } = nameField(t("rename.to"), known, { required: "" });
  const effect = h("p", { class: "muted", role: "status" }, t("rename.hint"));
  const newName = () => (isLine ? withPlace(input.value.trim(), old.value, known) : input.value.trim());
  const explain = () => {
    const to = newName();
    const merges = !sameName(old.value, to) && known.some((name) => sameName(name, to));
    const hint = to === input.value.trim() ? "rename.hint" : "rename.completed";
    effect.textContent = t(merges ? "rename.merges" : hint, { name: quoted(to) });
  };
  old.addEventListener("change", () => {
    input.value = old.value;
    explain();
  });
  input.addEventListener("input", explain);
  openForm(
    "rename",
    t("rename.title"),
    [h("label", {}, t("rename.from"), old), element, effect],
    async () => {
      const to = newName();
      if (!WORD.test(input.value)) return t("naming.needsWord");
      if (to === old.value) return t("rename.same");
      const slashes = (/** @type {string} */ name) => name.split(/\s+\/\s+/);
      // A place that is renamed "Ein- / Auslauf" would become the place "Ein-".
      const [place, ...reason] = slashes(to);
      if (
        isLine &&
        slashes(old.value).length === 1 &&
        reason.length &&
        !known.some((name) => sameName(name, place))
      )
        return t("rename.separator", { other: quoted(slashes(to).join("/")) });
      const about = t("rename.about", { name: quoted(to) });
      const message = { stream, rename: old.value, to };
      return change(page, { route: "renames", message, opposite: { undo: true }, about });
    },
  );
}
