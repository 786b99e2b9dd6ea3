// One case, with its evidence and a button for each answer.
//
// A card is drawn once, and answers the case as it was then. Later news goes into places of a fixed size,
// so no button moves or changes its meaning.

import { humanLabel, refusalText, same } from "./api.js";
import { Choices } from "./choices.js";
import { button, h, keyed, settle, sync } from "./dom.js";
import { whyAsked, whySuggested } from "./explanation.js";
import { answeredBy, author, duration, ownId, percent, quoted, sameName, value, when } from "./formats.js";
import { askForCause, askForReason } from "./naming.js";
import { Picture, stateName } from "./picture.js";
import { values } from "./values.js";
import { rich, t } from "./words.js";

const hasEvidence = ({ context, features }) => Boolean(context.machines) || Object.keys(features).length > 0;

// Answers to other stops can change the model's view of this one. The card suggests the latest.
function withLatestView(question) {
  const { case: item, context } = question;
  const confidence = item.probabilities?.[item.label];
  if (item.source !== "model" || sameName(item.label, item.suggestion) || !confidence) return question;
  return {
    ...question,
    case: { ...item, suggestion: item.label, confidence },
    probabilities: item.probabilities,
    context: { ...context, places: null, reasons: null, why: null },
  };
}

export class Card {
  #question;
  #seen;
  #choices;
  #drafts = new Map();
  #lasted = h("span", { class: "lasted" });
  #remark = h("div", { role: "status" });
  #end = h("div", { class: "end" });
  #below = h("small", { class: "below", "aria-hidden": "true", hidden: "" }, t("card.below"));

  // `onDone` is called once the operator has finished with the case.
  constructor(asked, page, { readOnly = false, onDone }) {
    const question = withLatestView(asked);
    Object.assign(this, { page, readOnly, onDone });
    this.#question = question;
    this.#seen = question.case;
    try {
      this.element = this.#draw(question);
    } catch {
      this.element = this.#draw({ ...question, context: {} }); // A damaged request must not block the others.
    }
    // The bar of other answers can cover the last rows, and a touch screen shows no scroll bar.
    new IntersectionObserver((seen) => (this.#below.hidden = seen.at(-1).isIntersecting)).observe(this.#end);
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
    if (item.source !== "model") return t("card.now", { answer: quoted(item.label), who: author(item) });
    if (item.refusal) {
      const { label, reason, detail } = item.refusal;
      return t("answer.refused", { about: quoted(label), cause: refusalText(reason, detail) });
    }
    return { expired: t("card.expired"), answered: t("card.closed") }[item.request] ?? null;
  }

  // Lies over the explanation.
  remark(text, action = null) {
    sync(this.#remark, text ? [text] : [], () => h("div", { class: "remark" }, h("p", {}, text), action));
  }

  async #answer(label) {
    if (this.element.ariaBusy === "true") return;
    this.element.ariaBusy = "true";
    const done = await this.page.answers.give(this.#seen, label, (text) => this.remark(text));
    this.remark(this.news(this.#seen));
    this.element.ariaBusy = "false";
    settle();
    if (done) this.onDone();
    this.page.refresh();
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
      changeOfCause(item.parts ?? context.parts),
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
    if (typeof speed === "number") facts.push(t("card.speed", { speed: value(speed) }));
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
    const suggested = question.case.suggestion !== null;
    return h(
      "div",
      { class: "advice" },
      suggested && this.#suggestion(question.case),
      h(
        "div",
        { class: "explanation" },
        suggested &&
          h(
            "p",
            {},
            whySuggested(question, this.#choices),
            " ",
            h("span", { class: "muted" }, whyAsked(question)),
          ),
        this.#remark,
      ),
    );
  }

  #suggestion({ suggestion, confidence }) {
    const words = h(
      "span",
      {},
      h("small", {}, t(this.readOnly ? "card.suggested" : "card.confirm")),
      h("span", {}, h("b", {}, suggestion), ` ${percent(confidence)}`),
    );
    if (this.readOnly) return h("p", { class: "suggestion" }, words);
    return keyed("enter", { class: "suggestion primary", onclick: () => this.#answer(suggestion) }, words);
  }

  // One row of the picture. It is a button if its place can be the answer.
  #row(place, title, parts) {
    const option = !this.readOnly && this.#choices.find(place);
    const row = option ? this.#choice(option, "machine", title) : h("div", { class: "machine" }, title);
    row.replaceChildren(h("span", { class: "handle" }, [...row.childNodes]), ...parts);
    return row;
  }

  #choice(option, kind, title = h("span", { class: "name" }, option.name)) {
    const choices = this.#choices;
    const { suggestion, confidence } = this.#seen;
    const suggested = suggestion !== null && sameName(choices.split(suggestion)[0], option.name);
    // The two figures are scaled apart, but a place is never less likely than one of its causes.
    const chance = Math.max(choices.chance(option.name), suggested ? confidence : 0);
    const answer = (label) => this.#answer(label);
    const onclick = () =>
      choices.asksReason ? askForReason(option, choices, this.#drafts, answer) : answer(option.name);
    return keyed(
      option.key,
      { class: suggested ? `${kind} suggested` : kind, "data-label": option.name, onclick },
      title,
      chance >= 0.1 && h("small", { class: "chance" }, (suggested ? "★ " : "") + percent(chance)),
    );
  }

  // "Can't tell" answers a question. It has no meaning for a case that nobody asked about, or that has an answer.
  #otherAnswers(item) {
    const name = () => askForCause(this.#choices, this.#drafts, (label) => this.#answer(label));
    const none = { onclick: () => this.#answer(null) };
    return h(
      "div",
      { class: "other-answers" },
      !this.#choices.fixed && keyed("n", { onclick: name }, t("card.newCause")),
      item.source === "human" && button(none, t("card.remove")),
      item.source !== "human" &&
        ["open", "expired"].includes(item.request) &&
        keyed("x", none, t("cantTell")),
    );
  }
}

function changeOfCause(parts) {
  if (!(parts?.length > 1)) return null;
  const length = (seconds) => (seconds === null ? "" : ` (${duration(seconds)})`);
  const [first, ...later] = parts.map(({ label, seconds }) => [h("b", {}, label), length(seconds)]);
  const then = later.map((part) => rich("card.laterPart", { part }));
  return h("p", { class: "parts" }, rich("card.parts", { parts: [first, then] }));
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
