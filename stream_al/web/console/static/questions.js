// The open requests. A question stays on the screen until the operator leaves it, whatever happens to it.

import { get, getQuestion, same } from "./api.js";
import { Card } from "./card.js";
import { topDialog } from "./dialogs.js";
import { button, h, isPointedAt, settle, sync } from "./dom.js";
import { ago, answeredBy, duration, ownId, when } from "./formats.js";
import { rich, t } from "./words.js";

const LISTED = 100;
const IDLE_MS = 120_000; // A closed question that nobody has touched for this long gives way to an open one.

let touched = 0;
for (const type of ["pointerdown", "pointermove", "keydown", "wheel"])
  addEventListener(type, () => (touched = Date.now()));

export class Questions {
  #listed = [];
  #wanted = null; // The case to show. Null for the newest.
  #card = null;
  #closed = Infinity; // When the card's question was first seen closed.
  #reopened = null;
  #renames = null; // Those of the card's line when it was drawn.
  #current = h("div", { id: "current", class: "panel" });
  #queue = h("div", { id: "queue" });
  #more = h("p", { id: "more", class: "muted" });

  constructor(element, page) {
    this.page = page;
    element.append(this.#current, h("aside", { "aria-label": t("questions.list") }, this.#queue, this.#more));
  }

  async load({ line, lines }) {
    const open = await get("requests", { stream: line, limit: LISTED });
    const abandoned = this.#card && !topDialog() && Date.now() - Math.max(touched, this.#closed) > IDLE_MS;
    const held = this.#wanted && !abandoned ? await getQuestion(this.#wanted) : null;
    const question = held ?? (open[0] && (await getQuestion(open[0])));
    const total = lines.reduce((sum, each) => sum + (!line || each.stream === line) * each.open_requests, 0);
    return () => {
      const changed = question ? this.#show(question, lines) : this.#showNone(lines);
      if (changed || !isPointedAt(this.#queue)) this.#list(open);
      this.#more.textContent = total > LISTED ? t("questions.older", { count: total - LISTED }) : "";
      this.#markCurrent(changed);
    };
  }

  step(by) {
    const next = this.#listed[this.#listed.findIndex((item) => same(item, this.#wanted)) + by];
    if (next) this.#choose(next);
    return true;
  }

  reopened(item) {
    this.#choose(item);
    this.#reopened = item;
  }

  // The card is given up at once, so that no key or tap can reach it while the next one loads.
  #choose(item) {
    [this.#wanted, this.#card, this.#reopened] = [item, null, null];
    this.#current.inert = true;
    this.#markCurrent(true);
    this.page.refresh();
  }

  // Returns whether another card is shown now.
  #show(question, lines) {
    const item = question.case;
    const renames = JSON.stringify(lines.find(({ stream }) => stream === item.stream)?.renames);
    const inUse = topDialog() || this.page.answers.isUnderway(item);
    const kept = this.#card?.shows(question) && (renames === this.#renames || inUse);
    if (!kept) {
      this.#renames = renames;
      this.#open(question);
    }
    this.#closed = item.request === "open" ? Infinity : Math.min(kept ? this.#closed : Infinity, Date.now());
    if (this.page.answers.isUnderway(item)) return !kept;
    this.#card.update(item);
    const next = () => button({ onclick: () => this.#choose(null) }, t("card.next"));
    if (item.request !== "open") this.#card.remark(this.#card.news(item) ?? `${answeredBy(item)}.`, next());
    else this.#card.remark(same(item, this.#reopened) ? t("card.reopened") : this.#card.news(item));
    return !kept;
  }

  async #open(question) {
    const card = new Card(question, this.page, { onDone: () => card === this.#card && this.#choose(null) });
    [this.#wanted, this.#card] = [question.case, card];
    this.#current.inert = true;
    this.#current.replaceChildren(card.element);
    this.#current.scrollTop = document.documentElement.scrollTop = 0;
    await settle();
    if (card !== this.#card) return;
    this.#current.inert = false;
    this.#focus();
  }

  #focus() {
    if (!topDialog() && !document.activeElement.matches("input, select"))
      this.#current.querySelector("h2").focus({ preventScroll: true });
  }

  #showNone(lines) {
    const hadCard = this.#current.querySelector(".card");
    [this.#wanted, this.#card] = [null, null];
    this.#current.inert = false;
    const tab = h("a", { href: "#verdicts" }, t("tab.verdicts"));
    const hint = lines.length ? rich("questions.noneHint", { tab }) : t("lines.noneHint");
    sync(this.#current, [lines.length > 0], () =>
      h("div", { class: "empty" }, h("h2", { tabindex: -1 }, t("questions.none")), h("p", {}, hint)),
    );
    if (hadCard) this.#focus();
    return true;
  }

  #list(open) {
    this.#listed = open;
    const rows = open.map(({ stream, id, timestamp, duration_seconds: lasted }) => ({
      item: { stream, id, timestamp },
      detail: ownId({ stream, id }) || ago(timestamp) || (lasted === null ? "" : duration(lasted)),
    }));
    sync(this.#queue, rows, ({ item, detail }) =>
      button(
        { "data-id": item.id, onclick: () => this.#choose(item) },
        h("b", {}, when(item.timestamp)),
        h("small", {}, [item.stream, detail].filter(Boolean).join(" · ")),
      ),
    );
  }

  // The Tab key stops once in the list; the arrows move within it.
  #markCurrent(reveal) {
    const current = this.#listed.findIndex((item) => same(item, this.#wanted));
    [...this.#queue.children].forEach((row, place) => {
      row.ariaCurrent = String(place === current);
      row.tabIndex = place === Math.max(current, 0) ? 0 : -1;
    });
    if (reveal) this.#queue.children[current]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}
