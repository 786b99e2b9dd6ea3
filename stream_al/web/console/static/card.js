// One case, with its evidence and a button for each answer.

import { same } from "./api.js";
import { h, sync } from "./dom.js";
import { Picture, ZOOMS, legend } from "./picture.js";
import { values } from "./values.js";
import { author, duration, fold, ownId, percent, when } from "./words.js";

const KEYS = "1234567890abcdefghijklmopqrstvwyz"; // Without n, u and x, which have other jobs.
const SETTLE_MS = 400; // A tap this soon after a new case has appeared was meant for the one before.

export class Card {
  #minutes = Number(localStorage.getItem("minutes")) || 5;
  #shown = null;

  // `actions` has answer(question, label), name(question) and review(case).
  constructor(element, actions) {
    this.element = element;
    this.actions = actions;
  }

  get question() {
    return this.#shown?.question;
  }

  show(question, { blind = false, remark = null } = {}) {
    if (!same(question.case, this.question?.case)) {
      this.element.inert = true;
      setTimeout(() => (this.element.inert = false), SETTLE_MS);
    }
    this.#shown = { question, blind, remark };
    sync(this.element, [{ ...this.#shown, minutes: this.#minutes }], () => {
      try {
        return this.#draw(question);
      } catch {
        return this.#draw({ ...question, context: {} }); // A damaged request must not block the others.
      }
    });
  }

  showText(title, text) {
    this.#shown = null;
    sync(this.element, [[title, text]], () =>
      h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, text)),
    );
  }

  press(key) {
    const button = [...this.element.querySelectorAll("[aria-keyshortcuts]")].find(
      (each) => each.ariaKeyShortcuts === key,
    );
    if (button && !this.element.inert) button.click();
    return Boolean(button);
  }

  #draw(question) {
    const { blind, remark } = this.#shown;
    const { case: item, context, features } = question;
    const machines = Array.isArray(context.machines) ? context.machines : [];
    const drawn = new Set(machines.map((machine) => fold(machine.name)));
    const others = question.choices.filter((label) => !drawn.has(fold(label)));
    const lasted = item.duration_seconds === null ? "" : ` · lasted ${duration(item.duration_seconds)}`;
    return h(
      "article",
      { class: "card", "data-id": item.id },
      h(
        "header",
        {},
        h(
          "div",
          {},
          h("h2", {}, context.lead ? `Why did ${context.lead} stop?` : "What fits this case?"),
          h(
            "p",
            { class: "muted" },
            `${item.stream} · ${when(item.timestamp)}${lasted}`,
            ownId(item) && ` · ${item.id}`,
          ),
        ),
        !blind && this.#advice(question),
      ),
      remark && h("p", { class: "remark" }, remark),
      item.source !== "model" &&
        item.label !== null &&
        h("p", { class: "remark" }, "Now ", h("b", {}, item.label), `, by ${author(item)}.`),
      item.refusal && h("p", { class: "alert" }, `Not accepted: ${item.refusal.detail}`),
      machines.length > 0 && this.#picture(question, machines),
      Object.keys(features).length > 0 && values(features, context.standouts),
      !machines.length && !Object.keys(features).length && withoutEvidence(item),
      h(
        "div",
        { class: "choices" },
        others.map((label) =>
          this.#choice(label, { class: "choice" }, h("span", { class: "name" }, label), this.#chance(label)),
        ),
        h("span", { class: "spacer" }),
        !question.choices_fixed &&
          keyed("n", { onclick: () => this.actions.name(this.question) }, "New cause…"),
        keyed("x", { onclick: () => this.actions.answer(this.question, null) }, "Can’t tell"),
      ),
    );
  }

  #advice({ case: item, context }) {
    if (item.suggestion === null) return null;
    const similar = (context.similar ?? []).map((other) => {
      const onclick = () => this.actions.review({ stream: item.stream, id: other.id });
      return h(
        "button",
        { type: "button", class: "similar", onclick },
        h("b", {}, other.label),
        h("small", {}, when(other.timestamp)),
      );
    });
    return h(
      "div",
      { class: "advice" },
      h(
        "p",
        { class: "suggestion" },
        h("small", {}, "★ Model suggests"),
        h("span", {}, h("b", {}, item.suggestion), ` ${percent(item.confidence)}`),
      ),
      similar.length > 0 && h("small", { class: "muted" }, "Similar", h("br"), "cases"),
      similar,
    );
  }

  #picture({ case: item, context, choices }, machines) {
    const picture = new Picture(context, item.timestamp, this.#minutes);
    const row = (machine) => {
      const label = choices.find((choice) => fold(choice) === fold(machine.name));
      const lead = machine.name === context.lead && h("small", { class: "muted" }, " lead");
      const name = h("span", { class: "name", title: machine.name }, machine.name, lead);
      const parts = [picture.track(machine), picture.atStop(machine)];
      if (label === undefined)
        return h("div", { class: "machine" }, h("span", { class: "handle" }, name), parts);
      const button = this.#choice(label, { class: "machine" }, name, this.#chance(label));
      button.replaceChildren(h("span", { class: "handle" }, [...button.childNodes]), ...parts);
      return button;
    };
    const zoom = (minutes) =>
      h(
        "button",
        {
          type: "button",
          "aria-pressed": String(minutes === this.#minutes),
          onclick: () => this.#zoom(minutes),
        },
        `${minutes} min`,
      );
    return [
      h("div", { class: "picture" }, picture.axis(), machines.map(row)),
      h("div", { class: "under-picture" }, legend(), h("div", { class: "segments" }, ZOOMS.map(zoom))),
    ];
  }

  #zoom(minutes) {
    localStorage.setItem("minutes", (this.#minutes = minutes));
    this.show(this.question, this.#shown);
  }

  #choice(label, attributes, ...children) {
    const { question, blind } = this.#shown;
    const onclick = () => this.actions.answer(this.question, label);
    const button = keyed(
      KEYS[question.choices.indexOf(label)],
      { ...attributes, "data-label": label, onclick },
      children,
    );
    button.classList.toggle("suggested", !blind && fold(label) === fold(question.case.suggestion));
    return button;
  }

  #chance(label) {
    const { question, blind } = this.#shown;
    const chance = Object.entries(question.probabilities).find(([name]) => fold(name) === fold(label))?.[1];
    const star = fold(label) === fold(question.case.suggestion) ? "★ " : "";
    return !blind && chance >= 0.1 && h("small", { class: "chance" }, star + percent(chance));
  }
}

function keyed(key, attributes, ...children) {
  const hint = key && h("kbd", { "aria-hidden": "true" }, key.toUpperCase());
  return h("button", { type: "button", "aria-keyshortcuts": key, ...attributes }, hint, children);
}

function withoutEvidence({ chain, request }) {
  const why = request
    ? "The console no longer holds this case’s evidence."
    : "Nobody was asked about this case, so its evidence was not sent along.";
  return h(
    "div",
    { class: "no-evidence" },
    chain?.length > 0 &&
      h(
        "p",
        {},
        "The states pointed this way: ",
        h("b", {}, chain.map(([machine, state]) => `${machine} (${state})`).join(" → ")),
      ),
    h("p", { class: "muted" }, why),
  );
}
