// The open requests. New ones join the list, but never replace the one that is being read.

import { say } from "./answers.js";
import { get, getQuestion, same } from "./api.js";
import { Card } from "./card.js";
import { byId, h, sync } from "./dom.js";
import { ago, author, duration, ownId, when, whole } from "./words.js";

const LISTED = 100;
const IDLE_MS = 120_000; // After this long without a touch, nobody is reading: show the newest again.

export class Questions {
  #open = [];
  #chosen = null;
  #undone = null;
  #touched = Date.now();

  constructor(actions, refresh) {
    this.card = new Card(byId("current"), actions);
    this.refresh = refresh;
    for (const type of ["pointerdown", "pointermove", "keydown"])
      addEventListener(type, () => (this.#touched = Date.now()));
  }

  choose(item, { undone = false } = {}) {
    this.#chosen = item;
    this.#undone = undone ? item : null;
    this.#touched = Date.now();
  }

  answered(item) {
    if (same(item, this.#chosen)) this.choose(null);
  }

  move(step) {
    const next = this.#open[this.#open.findIndex((item) => same(item, this.#chosen)) + step];
    if (next) this.choose(next);
    this.refresh();
  }

  // Fetches, and resolves to the function that draws.
  async load({ stream, total, blind }) {
    const open = await get("requests", { stream, limit: LISTED });
    const idle = Date.now() - this.#touched > IDLE_MS;
    const held = this.#chosen && !idle ? await getQuestion(this.#chosen) : null;
    const taken =
      held?.case.request === "answered" && !(same(held.case, this.#undone) && held.case.source !== "human");
    const question = held && !taken ? held : open[0] && (await getQuestion(open[0]));
    return () => {
      if (taken && held.case.source === "human")
        say(`${author(held.case)} has answered that one: “${held.case.label}”`);
      if (question && !same(question.case, this.#chosen)) this.choose(question.case);
      this.#open = open;
      if (!question) this.#chosen = null;
      const rows = open.map((item) => ({
        item,
        current: same(item, this.#chosen),
        age: ago(item.timestamp),
      }));
      sync(byId("queue"), rows, (row) => this.#row(row));
      byId("more").textContent = total > LISTED ? `and ${whole(total - LISTED)} older` : "";
      if (question) this.card.show(question, { blind, remark: this.#remark(question.case) });
      else this.card.showText("Nothing to answer", "New questions appear here by themselves.");
    };
  }

  #remark(item) {
    if (same(item, this.#undone)) return "Your answer was taken back. Choose again.";
    return item.request === "expired" ? "This question has expired, but an answer still counts." : null;
  }

  #row({ item, current, age }) {
    const onclick = () => {
      this.choose(item);
      this.refresh();
    };
    const lasted = item.duration_seconds === null ? "" : duration(item.duration_seconds);
    return h(
      "button",
      { type: "button", "aria-current": String(current), "data-id": item.id, onclick },
      h("b", {}, when(item.timestamp)),
      h("small", {}, [item.stream, ownId(item) || age || lasted].filter(Boolean).join(" · ")),
    );
  }
}
