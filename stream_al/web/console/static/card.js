// One case, with its evidence and a button for each answer.
//
// A card is drawn once, and answers the case as it was then. Later news goes into places of a fixed size,
// so no button moves or changes its meaning.

import { asOne } from "./answers.js";
import { humanLabel, refusalText, same } from "./api.js";
import { Choices } from "./choices.js";
import { askForComment } from "./comment.js";
import { button, h, keyed, settle, settleOnResize, sync } from "./dom.js";
import { agreement, whyAsked, whySuggested } from "./explanation.js";
import { answeredBy, author, duration, ownId, percent, quoted, sameName, value, when } from "./formats.js";
import { askForCause, askForReason } from "./naming.js";
import { Picture, stateName } from "./picture.js";
import { askForSplit } from "./split.js";
import { dismiss } from "./trust.js";
import { values } from "./values.js";
import { rich, t } from "./words.js";

const hasEvidence = ({ context, features }) => Boolean(context.machines) || Object.keys(features).length > 0;

// Answers to other stops can change the model's view of this one. The card suggests the latest,
// and nothing once a person has answered.
function withLatestView(question) {
  const { case: item, context } = question;
  const outdated = { ...context, places: null, reasons: null, why: null };
  if (item.source === "human") return { ...question, probabilities: {}, context: outdated };
  const confidence = item.probabilities?.[item.label] ?? null;
  if (item.source !== "model" || sameName(item.label, item.suggestion)) return question;
  if (item.label !== null && !confidence) return question;
  return {
    ...question,
    case: { ...item, suggestion: item.label, confidence },
    probabilities: item.probabilities,
    context: outdated,
  };
}

export class Card {
  #question;
  #seen;
  #choices;
  #drafts = new Map();
  #lasted = h("span", { class: "lasted" });
  #remark = h("div", { role: "status" });
  #comment = h("p", { class: "comment" });
  #end = h("div", { class: "end" });
  #below = h("small", { class: "below", "aria-hidden": "true", hidden: "" }, t("card.below"));

  // `onDone` is called once the operator has finished with the case.
  // With `supervise`, it can be commented and split. A `doubt` is an entry of the status's `doubted`.
  constructor(asked, page, { readOnly = false, supervise = false, doubt = null, onDone }) {
    const question = withLatestView(asked);
    Object.assign(this, { page, readOnly, supervise, onDone });
    this.doubt = doubt && sameName(doubt.label, humanLabel(question.case)) ? doubt : null;
    this.#question = question;
    this.#seen = question.case;
    try {
      this.element = this.#draw(question);
    } catch {
      this.element = this.#draw({ ...question, context: {} }); // A damaged request must not block the others.
    }
    // The bar of other answers can cover the last rows, and a touch screen shows no scroll bar.
    new IntersectionObserver((seen) => (this.#below.hidden = seen.at(-1).isIntersecting)).observe(this.#end);
    this.#showComment(this.#seen.comment ?? "");
    this.update(this.#seen);
    this.remark(this.news(this.#seen));
  }

  // A request and its verdict travel apart, so the evidence can come a moment after the case.
  shows(question) {
    return same(question.case, this.#seen) && (hasEvidence(this.#question) || !hasEvidence(question));
  }

  focus() {
    this.element.querySelector("h2").focus({ preventScroll: true });
  }

  update({ duration_seconds: lasted }) {
    const text = lasted === null ? t("card.running") : t("card.lasted", { time: duration(lasted) });
    if (this.#choices.isStop && this.#lasted.textContent !== text) this.#lasted.textContent = text;
  }

  // What there is to say about the case as it is now, or null.
  news(item) {
    if (item.source === "human" && !sameName(item.label, humanLabel(this.#seen)))
      return `${answeredBy(item)}.`;
    if (item.source === "rule") return t("card.now", { answer: quoted(item.label), who: author(item) });
    if (item.refusal && !item.refusal.keep_answer) {
      const { label, reason, detail } = item.refusal;
      return t("answer.refused", { about: quoted(label), cause: refusalText(reason, detail) });
    }
    if (item.source === "human") return null;
    return { expired: t("card.expired"), answered: t("card.closed") }[item.request] ?? null;
  }

  // Lies over the explanation.
  remark(text, action = null) {
    sync(this.#remark, text ? [text] : [], () => h("div", { class: "remark" }, h("p", {}, text), action));
  }

  // A stop that is shown as one is answered as one. Resolves to whether the case is settled.
  async #answer(label, parts = this.#guessedParts ? undefined : asOne(this.#seen, label)) {
    if (this.element.ariaBusy === "true") return false;
    this.element.ariaBusy = "true";
    const askLater = parts?.length > 1 ? null : this.#laterReason(label);
    const done = await this.page.answers.give(this.#seen, label, (text) => this.remark(text), parts, askLater);
    this.remark(this.news(this.#seen));
    this.element.ariaBusy = "false";
    settle();
    if (done) this.onDone();
    this.page.refresh();
    return done;
  }

  // Where one tap is the whole answer, a line's first reason has to be offered afterwards.
  #laterReason(label) {
    const choices = this.#choices;
    const place = choices.isStop && !choices.fixed && !choices.asksReason && choices.find(label);
    return place && ((answer) => askForReason({ ...place, alone: false }, choices, this.#drafts, answer));
  }

  get #parts() {
    const { case: item, context } = this.#question;
    return item.parts ?? (item.source === "human" ? null : context.parts);
  }

  get #guessedParts() {
    return this.#parts?.length > 1 && !this.#seen.hand_split;
  }

  #showComment(comment) {
    this.#comment.textContent = this.#seen.comment = comment;
    this.#comment.hidden = !comment;
  }

  #draw(question) {
    const { case: item, context, features } = question;
    const choices = (this.#choices = new Choices(question));
    const picture =
      context.machines && new Picture(context, item.timestamp, (...parts) => this.#row(...parts));
    const others = choices.all.filter(({ name }) => !picture?.has(name));
    return h(
      "article",
      { class: "card", "data-id": item.id },
      h("header", {}, this.#heading(question), !this.readOnly && this.#similar(question)),
      this.#advice(question),
      changeOfCause(this.#parts, this.#guessedParts),
      this.#comment,
      picture?.element,
      !picture && (hasEvidence({ context, features }) ? values(features, context) : withoutEvidence(item)),
      !choices.all.length && h("p", { class: "muted" }, t("card.firstAnswer")),
      !this.readOnly &&
        others.length > 0 &&
        h(
          "div",
          { class: "choices" },
          others.map((option) => this.#choice(option, "choice")),
        ),
      this.#end,
      h(
        "div",
        { class: "tools" },
        this.#below,
        picture?.legend(),
        picture?.zoom(),
        !this.readOnly && this.#otherAnswers(item),
      ),
    );
  }

  #heading({ case: item, context: { lead, product, speed } }) {
    const title = lead ? t("card.stop", { lead }) : t(this.#choices.isStop ? "card.anyStop" : "card.row");
    const facts = [item.stream, when(item.timestamp), ownId(item), product];
    if (typeof speed === "number" && speed > 0) facts.push(t("card.speed", { speed: value(speed) }));
    return h(
      "div",
      {},
      h("h2", { tabindex: -1 }, title),
      h(
        "p",
        { class: "muted" },
        facts.filter(Boolean).join(" · "),
        this.#choices.isStop && [" · ", this.#lasted],
      ),
    );
  }

  #similar({ case: { stream }, context: { similar = [] } }) {
    const one = ({ id, label, timestamp }) =>
      button(
        { class: "similar", onclick: () => this.page.review({ stream, id, timestamp }, { compare: true }) },
        h("b", {}, label),
        h("small", {}, when(timestamp)),
      );
    const title = h("small", { class: "muted" }, t("card.similar"));
    return similar.length > 0 && h("div", { class: "similars" }, title, similar.map(one));
  }

  #advice(question) {
    const [box, ...words] = this.#view(question);
    const explanation = h("div", { class: "explanation" }, h("p", {}, words), this.#remark);
    settleOnResize(explanation);
    return h("div", { class: "advice" }, box, explanation);
  }

  // What stands for the case: a person's answer, else the model's view if it may be shown. Then some words.
  #view(question) {
    const item = question.case;
    if (this.doubt) {
      const { label, suggestion, confidence } = this.doubt;
      const who = item.labeller ?? t("somebody");
      return [
        this.#box(t("doubts.change"), suggestion, confidence, true),
        t("doubts.card", { who, answer: quoted(label) }),
      ];
    }
    if (item.source === "human")
      return [
        this.#box(t("card.answered", { who: item.labeller ?? t("somebody") }), item.label),
        agreement(item),
      ];
    if (item.hidden) return [null, t(this.#choices.isStop ? "card.hiddenStop" : "card.hidden")];
    if (item.suggestion === null) return [null, whySuggested(question, this.#choices)];
    const title = t(this.readOnly ? "card.suggested" : "card.confirm");
    return [
      this.#box(title, item.suggestion, item.confidence, !this.readOnly),
      whySuggested(question, this.#choices),
      " ",
      h("span", { class: "muted" }, whyAsked(question)),
    ];
  }

  #box(title, label, chance = null, confirms = false) {
    const words = h(
      "span",
      {},
      h("small", {}, title),
      h("span", {}, h("b", {}, label), chance !== null && ` ${percent(chance)}`),
    );
    if (!confirms) return h("p", { class: "suggestion" }, words);
    return keyed("enter", { class: "suggestion primary", onclick: () => this.#answer(label) }, words);
  }

  // One row of the picture. It is a button if its place can be the answer.
  #row(place, title, parts) {
    const option = !this.readOnly && this.#choices.find(place);
    const answered = sameName(place, this.#choices.split(humanLabel(this.#seen) ?? "")[0]);
    const row = option
      ? this.#choice(option, "machine", title)
      : h("div", { class: answered ? "machine suggested" : "machine" }, title);
    row.replaceChildren(h("span", { class: "handle" }, [...row.childNodes]), ...parts);
    return row;
  }

  #choice(option, kind, title = h("span", { class: "name" }, option.name)) {
    const choices = this.#choices;
    const answered = humanLabel(this.#seen);
    const { suggestion, confidence } = answered ? { suggestion: answered, confidence: 0 } : this.#seen;
    const suggested = suggestion !== null && sameName(choices.split(suggestion)[0], option.name);
    // The two figures are scaled apart, but a place is never less likely than one of its causes.
    const chance = Math.max(choices.chance(option.name), suggested ? confidence : 0);
    const answer = (label) => this.#answer(label);
    const onclick = () =>
      choices.asksReason ? askForReason(option, choices, this.#drafts, answer) : answer(option.name);
    return keyed(
      option.key,
      {
        class: suggested ? `${kind} suggested` : kind,
        "data-label": option.name,
        "aria-haspopup": choices.asksReason && "dialog",
        onclick,
      },
      title,
      answered && suggested && h("small", { class: "chance" }, "✓"),
      chance >= 0.1 && h("small", { class: "chance" }, (suggested ? "★ " : "") + percent(chance)),
    );
  }

  // "Can't tell" answers a question. It has no meaning for a case that nobody asked about, or that has an answer.
  #otherAnswers(item) {
    const name = () => askForCause(this.#choices, this.#drafts, (label) => this.#answer(label));
    const keep = async () => (await dismiss(this.page, item)) && this.onDone();
    const comment = () => askForComment(this.page, item, (text) => this.#showComment(text));
    const split = () =>
      askForSplit({ ...item, parts: this.#parts }, this.#choices, (...given) => this.#answer(...given));
    const none = { onclick: () => this.#answer(null) };
    return h(
      "div",
      { class: "other-answers" },
      this.doubt && button({ onclick: keep }, t("doubts.dismiss")),
      this.supervise && button({ onclick: comment }, t("comment.open")),
      this.supervise && this.#choices.isStop && button({ onclick: split }, t("split.open")),
      !this.#choices.fixed && keyed("n", { onclick: name }, t("card.newCause")),
      item.source === "human" && button(none, t("card.remove")),
      item.source !== "human" &&
        ["open", "expired"].includes(item.request) &&
        keyed("x", none, t("cantTell")),
    );
  }
}

function changeOfCause(parts, guessed) {
  if (!(parts?.length > 1)) return null;
  const length = (seconds) => (seconds === null ? "" : ` (${duration(seconds)})`);
  const [first, ...later] = parts.map(({ label, seconds }) => [
    h("b", {}, label ?? t("card.notExplained")),
    length(seconds),
  ]);
  const then = later.map((part) => rich("card.laterPart", { part }));
  return h("p", { class: "parts" }, rich(guessed ? "card.parts" : "card.ownParts", { parts: [first, then] }));
}

function withoutEvidence({ chain }) {
  const steps = chain?.map(([machine, state]) => `${machine} (${stateName(state)})`).join(" → ");
  return h(
    "div",
    { class: "no-evidence" },
    steps && h("p", {}, rich("card.chain", { chain: h("b", {}, steps) })),
    h("p", { class: "muted" }, t("card.noEvidence")),
  );
}
