// This page's answers: it sends them, tells what became of them, and undoes them.

import { Answer } from "./answer.js";
import { getQuestion, humanLabel, same, troubleText } from "./api.js";
import { Correction } from "./correction.js";
import { choose } from "./dialogs.js";
import { button, byId, h, settle } from "./dom.js";
import { agreement } from "./explanation.js";
import { answeredBy, answerOf, caseName, ownId, quoted, quotedAnswer, sameName, sameParts } from "./formats.js";
import { isSaid, say } from "./notices.js";
import { t } from "./words.js";

const REMEMBERED = 50;
const FOLLOWED_AT_ONCE = 3;
const WATCHED = 5; // The latest answers, of which the operator is told if somebody changes them.
const CONFLICT_MS = 1000;

const said = ({ label, message }) => quotedAnswer(label, message.parts);
const about = (answer) => t("answer.about", { answer: said(answer), case: caseName(answer.seen) });
const unconfirmed = (words) => say(t("answer.unconfirmed", { about: words }), "busy bad");
const change = (now) => (humanLabel(now) === null ? t("answer.takenBack") : answeredBy(now));
const obstacleOf = ({ state, other, problem }) =>
  state === "conflict" ? change(other) : (problem?.text ?? null);
const labeller = () => byId("labeller").value.trim() || null;

// The parts of a label that is for a whole stop. A row of features has none.
export const asOne = (item, label) =>
  label === null || (ownId(item) && !item.place) ? undefined : [{ label }];

export class Answers {
  #underway = new Set(); // Sending or unconfirmed.
  #followed = []; // Saved, and not yet learned or among the latest.
  #corrections = new Map(); // Saved and not yet learned, each with its words.
  #undoable = []; // Oldest first.
  #replaced = null; // The latest answer that somebody has changed, and the words that said so.

  constructor() {
    addEventListener("beforeunload", (event) => this.#underway.size && event.preventDefault());
  }

  isUnderway(item) {
    return [...this.#underway].some((answer) => same(answer.seen, item));
  }

  // Resolves to whether the operator has finished with the case. `warn` gets the words of a delay.
  // With `askForReason`, the label is a place alone, and the notice offers to add its reason.
  async give(seen, label, warn, parts, askForReason) {
    if (this.isUnderway(seen)) {
      say(t("answer.underway", { case: caseName(seen) }), "bad");
      return false;
    }
    const answer = new Answer(seen, { label, labeller: labeller(), parts });
    await this.#deliver(answer, warn);
    if (answer.state !== "saved") return this.#resolve(answer);
    this.remember(answer);
    const key = label === null && humanLabel(seen) !== null ? "answer.removed" : "answer.saved";
    const saved = t(key, { about: about(answer), case: caseName(seen) });
    const onclick = () => askForReason((cause) => this.#addReason(answer, cause));
    const offer = askForReason ? button({ onclick }, t("reasons.add")) : null;
    say(saved, "good", offer);
    if (seen.hidden && label !== null) tellOfAgreement(answer, saved, offer);
    return true;
  }

  // It replaces only the operator's own answer. Anybody else's leads to the conflict dialog.
  async #addReason(answer, cause) {
    const now = (await getQuestion(answer.seen).catch(() => null))?.case;
    const seen = now && answer.standsIn(now) ? now : answer.seen;
    await this.give(seen, cause, undefined, answer.message.parts && asOne(seen, cause));
  }

  // One label for many cases. Resolves to those to try again with: none, if it is saved.
  async giveAll(items, label) {
    const correction = new Correction(items, (seen) => ({
      label,
      labeller: labeller(),
      parts: asOne(seen, label),
    }));
    const words = t("batch.about", { answer: quoted(label), count: items.length });
    say(t("answer.saving"), "busy");
    const ids = new Set(items.map(({ id }) => id));
    this.#followed = this.#followed.filter(({ seen }) => !ids.has(seen.id));
    const refusal = await this.#whileUnderway({}, () => correction.save(() => unconfirmed(words)));
    if (refusal) return tellOfUnsaved(correction, refusal);
    this.#corrections.set(correction, words);
    this.remember({ about: words, undo: () => this.#restoreAll(correction, words) });
    say(t("answer.saved", { about: words }), "good");
    return [];
  }

  // Hands Undo a change that is no single answer: { about, undo }. `undo` resolves to its obstacle, or null.
  remember(change) {
    this.#setUndoable([...this.#undoable, change].slice(-REMEMBERED));
  }

  // Takes back the latest change. Resolves to its case if it was an answer, or to null.
  async undo() {
    const last = this.#undoable.at(-1);
    if (!last || this.#underway.size) return null;
    const single = last instanceof Answer;
    const words = single ? about(last) : last.about;
    const fail = (cause) =>
      say(t(single ? "answer.notUndone" : "change.notUndone", { cause, about: words }), "bad");
    let obstacle;
    try {
      obstacle = await this.#whileUnderway({}, () => (single ? this.#restore(last) : last.undo()));
    } catch (error) {
      fail(troubleText(error));
      return null;
    }
    this.#forget(last);
    settle();
    if (obstacle) fail(obstacle);
    else say(t("answer.undone", { about: words }));
    return obstacle ? null : (last.seen ?? null);
  }

  // Resolves to what stood in the way, or to null.
  async #restore(answer) {
    const now = (await this.#whileUnderway(answer, () => getQuestion(answer.seen)))?.case;
    if (now && !answer.standsIn(now)) return change(now); // Also if somebody else has given the same label.
    const undoing = answer.opposite(now);
    await this.#deliver(undoing);
    return obstacleOf(undoing);
  }

  async #restoreAll(correction, words) {
    say(t("answer.saving"), "busy");
    this.#corrections.delete(correction);
    const { refusal, changed } = await correction.undo(() => unconfirmed(words));
    if (refusal) throw refusal; // Nothing is undone, so Undo can be pressed again.
    return changed.length ? t("batch.kept", { count: changed.length, cause: change(changed[0]) }) : null;
  }

  async #followCorrections() {
    for (const [correction, words] of this.#corrections) {
      const failed = await correction.follow();
      if (!failed || !this.#corrections.delete(correction) || !failed.length) continue;
      const facts = { about: words, count: failed.length, cause: obstacleOf(failed[0]) };
      say(t("batch.refused", facts), "bad lasting");
    }
  }

  // Looks at a few saved answers in turn, and tells of any that the service has refused or somebody has changed.
  async follow() {
    await this.#followCorrections();
    await this.#followReplaced();
    for (const answer of this.#followed.slice(0, FOLLOWED_AT_ONCE)) {
      await answer.follow();
      if (!this.#followed.includes(answer) || this.isUnderway(answer.seen)) continue;
      this.#followed = this.#followed.filter((other) => other !== answer);
      const watched = answer.state === "learned" && this.#undoable.slice(-WATCHED).includes(answer);
      if (answer.state === "saved" || watched) this.#followed.push(answer);
      else if (answer.state === "replaced") {
        this.#forget(answer);
        this.#tellOfReplaced(answer);
      } else if (answer.state !== "learned") this.#resolve(answer);
    }
  }

  #tellOfReplaced(answer) {
    const text = t("answer.replaced", { about: about(answer), change: change(answer.other) });
    this.#replaced = { answer, text };
    say(text, "bad lasting");
  }

  // That notice lasts, so it has to follow the case.
  async #followReplaced() {
    const { answer, text } = this.#replaced ?? {};
    if (!isSaid(text) || !(await answer.hasNews()) || !isSaid(text)) return;
    if (answer.standsIn(answer.other)) say("");
    else this.#tellOfReplaced(answer);
  }

  async #deliver(answer, warn) {
    say(t("answer.saving"), "busy");
    this.#followed = this.#followed.filter((other) => !same(other.seen, answer.seen));
    const onUnconfirmed = () => {
      unconfirmed(about(answer));
      warn?.(byId("note").textContent);
    };
    await this.#whileUnderway(answer, () => answer.deliver(onUnconfirmed));
    if (answer.state === "saved") this.#followed = [answer, ...this.#followed].slice(0, REMEMBERED);
  }

  async #whileUnderway(answer, work) {
    this.#underway.add(answer);
    this.#setUndoable(this.#undoable);
    try {
      return await work();
    } finally {
      this.#underway.delete(answer);
      this.#setUndoable(this.#undoable);
    }
  }

  // An answer does not count: the operator is told, and chooses where there is a choice.
  async #resolve(answer) {
    this.#forget(answer);
    say("");
    if (answer.state === "refused") return tellOfRefusal(answer);
    if (await prefersOwn(answer))
      return this.give(answer.other, answer.label, undefined, answer.message.parts);
    say(t("conflict.kept", { case: caseName(answer.seen) }));
    return true;
  }

  #forget(answer) {
    this.#setUndoable(this.#undoable.filter((other) => other !== answer));
  }

  #setUndoable(answers) {
    this.#undoable = answers;
    byId("undo").disabled = !answers.length || this.#underway.size > 0;
  }
}

// The model's view is shown only once the answer is saved.
async function tellOfAgreement(answer, saved, offer) {
  const now = (await getQuestion(answer.seen).catch(() => null))?.case;
  if (now && answer.standsIn(now) && isSaid(saved)) say(`${saved}. ${agreement(now)}`, "good", offer);
}

// Resolves to the correction's cases, without those that somebody has changed meanwhile.
async function tellOfUnsaved(correction, refusal) {
  const now = refusal.status === 409 ? await correction.now().catch(() => []) : [];
  const changed = now.filter(([answer, item]) => item && !answer.fits(item));
  const text = changed.length
    ? t("batch.changed", { count: changed.length, cause: change(changed[0][1]) })
    : t("change.failed", { cause: troubleText(refusal) });
  say(text, "bad lasting");
  return correction.answers.filter((one) => !changed.some(([other]) => other === one)).map(({ seen }) => seen);
}

async function tellOfRefusal(answer) {
  const { text, detail } = answer.problem;
  const words = [
    h("p", {}, t("answer.refused", { about: about(answer), cause: text })),
    detail !== text && h("small", { class: "muted", lang: "en" }, detail),
  ];
  await choose("refusal", t("answer.refusedTitle"), words, { ok: t("ok") });
  return false;
}

// "Can't tell" never replaces an answer.
async function prefersOwn(answer) {
  const theirs = humanLabel(answer.other);
  const splits = [answer.message.parts, answer.other.hand_split];
  const otherSplit = splits.some((parts) => parts?.length > 1) && !sameParts(...splits);
  const differs = answer.label !== null && (otherSplit || !sameName(answer.label, theirs));
  const text = t(differs ? "conflict.yours" : "conflict.stands", {
    about: about(answer),
    case: caseName(answer.seen),
  });
  const keep = theirs === null ? t("conflict.leave") : t("conflict.keep", { answer: answerOf(answer.other) });
  const options = differs
    ? { keep, replace: t("conflict.replace", { answer: said(answer) }) }
    : { ok: t("ok") };
  const { comment } = answer.other;
  const body = h("div", {}, h("p", {}, text));
  if (comment) body.prepend(h("p", { class: "comment" }, t("conflict.comment", { comment })));
  const close = () => body.closest("dialog").close("news");
  const timer = setInterval(async () => (await answer.hasNews()) && close(), CONFLICT_MS);
  const shown = answer.other;
  const choice = await choose("conflict", change(shown), body, options);
  clearInterval(timer);
  if (choice === "keep") await answer.hasNews();
  return answer.other === shown || choice === "" ? choice === "replace" : prefersOwn(answer);
}
