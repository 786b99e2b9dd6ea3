// This page's answers: it sends them, tells what became of them, and undoes them.

import { Answer } from "./answer.js";
import { getQuestion, humanLabel, same, troubleText } from "./api.js";
import { choose } from "./dialogs.js";
import { byId, h, settle } from "./dom.js";
import { answeredBy, caseName, quoted, sameName } from "./formats.js";
import { say } from "./notices.js";
import { t } from "./words.js";

const REMEMBERED = 50;
const FOLLOWED_AT_ONCE = 3;

const about = ({ label, seen }) => t("answer.about", { answer: quoted(label), case: caseName(seen) });
const change = (now) => (humanLabel(now) === null ? t("answer.takenBack") : answeredBy(now));

export class Answers {
  #underway = new Set(); // Sending or unconfirmed.
  #followed = []; // Saved, and not yet learned.
  #undoable = []; // Oldest first.

  constructor() {
    addEventListener("beforeunload", (event) => this.#underway.size && event.preventDefault());
  }

  isUnderway(item) {
    return [...this.#underway].some((answer) => same(answer.seen, item));
  }

  // Resolves to whether the operator has finished with the case. `warn` gets the words of a delay.
  async give(seen, label, warn) {
    if (this.isUnderway(seen)) {
      say(t("answer.underway", { case: caseName(seen) }), "bad");
      return false;
    }
    const answer = new Answer(seen, { label, labeller: byId("labeller").value.trim() || null });
    await this.#deliver(answer, warn);
    if (answer.state !== "saved") return this.#resolve(answer);
    this.#setUndoable([...this.#undoable, answer].slice(-REMEMBERED));
    const key = label === null && humanLabel(seen) !== null ? "answer.removed" : "answer.saved";
    say(t(key, { about: about(answer), case: caseName(seen) }), "good");
    return true;
  }

  // Restores what was there before the latest answer. Resolves to its case, or to null.
  async undo() {
    const last = this.#undoable.at(-1);
    if (!last || this.#underway.size) return null;
    const { seen } = last;
    const former = humanLabel(seen);
    const undoing = new Answer(seen, {
      label: former,
      labeller: former === null ? last.message.labeller : seen.labeller,
      replaces: last.label,
      reopen: former === null ? seen.request !== "answered" : undefined,
    });
    let obstacle;
    try {
      obstacle = await this.#whileUnderway(undoing, () => obstacleTo(last));
    } catch (error) {
      say(t("answer.notUndone", { cause: troubleText(error), about: about(last) }), "bad");
      return null;
    }
    if (!obstacle) await this.#deliver(undoing);
    if (undoing.state === "conflict") obstacle = change(undoing.other);
    if (undoing.state === "refused") obstacle = undoing.problem.text;
    this.#forget(last);
    settle();
    if (obstacle) say(t("answer.notUndone", { cause: obstacle, about: about(last) }), "bad");
    else say(t("answer.undone", { about: about(last) }));
    return obstacle ? null : seen;
  }

  // Looks at a few saved answers in turn, and tells of any that the service has refused.
  async follow() {
    for (const answer of this.#followed.slice(0, FOLLOWED_AT_ONCE)) {
      await answer.follow();
      if (!this.#followed.includes(answer) || this.isUnderway(answer.seen)) continue;
      this.#followed = this.#followed.filter((other) => other !== answer);
      if (answer.state === "saved") this.#followed.push(answer);
      else if (answer.state !== "learned") this.#resolve(answer);
    }
  }

  async #deliver(answer, warn) {
    say(t("answer.saving"), "busy");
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
    if (await prefersOwn(answer)) return this.give(answer.other, answer.label);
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
  return (await choose("conflict", change(answer.other), h("p", {}, text), options)) === "replace";
}
