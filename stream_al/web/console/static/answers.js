// This page's answers: it sends them, tells what became of them, and undoes them.

import { Answer } from "./answer.js";
import { getQuestion, humanLabel, same, troubleText } from "./api.js";
import { choose } from "./dialogs.js";
import { byId, h, settle } from "./dom.js";
import { agreement } from "./explanation.js";
import { answeredBy, caseName, ownId, quoted, sameName } from "./formats.js";
import { say } from "./notices.js";
import { t } from "./words.js";

const REMEMBERED = 50;
const FOLLOWED_AT_ONCE = 3;
const WATCHED = 5; // The latest answers, of which the operator is told if somebody changes them.
const CONFLICT_MS = 1000;

const about = ({ label, seen }) => t("answer.about", { answer: quoted(label), case: caseName(seen) });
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
  #undoable = []; // Oldest first.

  constructor() {
    addEventListener("beforeunload", (event) => this.#underway.size && event.preventDefault());
  }

  isUnderway(item) {
    return [...this.#underway].some((answer) => same(answer.seen, item));
  }

  // Resolves to whether the operator has finished with the case. `warn` gets the words of a delay.
  async give(seen, label, warn, parts) {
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
    say(saved, "good");
    if (seen.hidden && label !== null) tellOfAgreement(answer, saved);
    return true;
  }

  // One label for many cases. Resolves to those that did not take it.
  async giveAll(items, label) {
    const batch = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
    const answers = items.map(
      (seen) => new Answer(seen, { label, labeller: labeller(), batch, parts: asOne(seen, label) }),
    );
    for (const [done, answer] of answers.entries())
      await this.#deliver(answer, undefined, t("batch.saving", { done, count: answers.length }));
    const saved = answers.filter(({ state }) => state === "saved");
    const failed = answers.filter(({ state }) => state !== "saved");
    const words = t("batch.about", { answer: quoted(label), count: saved.length });
    if (saved.length) this.remember({ about: words, undo: () => this.#restoreAll(saved) });
    if (!failed.length) say(t("answer.saved", { about: words }), "good");
    else
      say(
        t("batch.partly", { about: words, count: failed.length, cause: obstacleOf(failed[0]) }),
        "bad lasting",
      );
    return failed.map(({ seen }) => seen);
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
    const undoing = answer.opposite();
    const obstacle = await this.#whileUnderway(undoing, () => obstacleTo(answer));
    if (!obstacle) await this.#deliver(undoing);
    return obstacle ?? obstacleOf(undoing);
  }

  async #restoreAll(answers) {
    const obstacles = [];
    for (const answer of answers) {
      const obstacle = answer.undone ? null : await this.#restore(answer);
      if (obstacle) obstacles.push(obstacle);
      answer.undone = !obstacle; // If the console goes away, the next Undo goes on from here.
    }
    return obstacles.length ? t("batch.kept", { count: obstacles.length, cause: obstacles[0] }) : null;
  }

  // Looks at a few saved answers in turn, and tells of any that the service has refused or somebody has changed.
  async follow() {
    for (const answer of this.#followed.slice(0, FOLLOWED_AT_ONCE)) {
      await answer.follow();
      if (!this.#followed.includes(answer) || this.isUnderway(answer.seen)) continue;
      this.#followed = this.#followed.filter((other) => other !== answer);
      const watched = answer.state === "learned" && this.#undoable.slice(-WATCHED).includes(answer);
      if (answer.state === "saved" || watched) this.#followed.push(answer);
      else if (answer.state === "replaced") {
        this.#forget(answer);
        say(t("answer.replaced", { about: about(answer), change: change(answer.other) }), "bad lasting");
      } else if (answer.state !== "learned") this.#resolve(answer);
    }
  }

  async #deliver(answer, warn, progress = t("answer.saving")) {
    say(progress, "busy");
    this.#followed = this.#followed.filter((other) => !same(other.seen, answer.seen));
    const onUnconfirmed = () => {
      const text = t("answer.unconfirmed", { about: about(answer) });
      say(text, "busy bad");
      warn?.(text);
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

// The service compares only labels. This also notices the same label from somebody else.
async function obstacleTo(answer) {
  const now = (await getQuestion(answer.seen))?.case;
  return now && !answer.standsIn(now) ? change(now) : null;
}

// The model's view is shown only once the answer is saved.
async function tellOfAgreement(answer, saved) {
  const now = (await getQuestion(answer.seen).catch(() => null))?.case;
  if (now && answer.standsIn(now) && byId("note").textContent === saved)
    say(`${saved}. ${agreement(now)}`, "good");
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
  const differs = answer.label !== null && !sameName(answer.label, theirs);
  const text = t(differs ? "conflict.yours" : "conflict.stands", {
    about: about(answer),
    case: caseName(answer.seen),
  });
  const keep = theirs === null ? t("conflict.leave") : t("conflict.keep", { answer: quoted(theirs) });
  const options = differs
    ? { keep, replace: t("conflict.replace", { answer: quoted(answer.label) }) }
    : { ok: t("ok") };
  const body = h("p", {}, text);
  const close = () => body.closest("dialog").close("news");
  const timer = setInterval(async () => (await answer.hasNews()) && close(), CONFLICT_MS);
  const shown = answer.other;
  const choice = await choose("conflict", change(shown), body, options);
  clearInterval(timer);
  if (choice === "keep") await answer.hasNews();
  return answer.other === shown || choice === "" ? choice === "replace" : prefersOwn(answer);
}
