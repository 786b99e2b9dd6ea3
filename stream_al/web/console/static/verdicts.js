// The latest verdicts, asked about or not.

import { get } from "./api.js";
import { button, h, isPointedAt, sync } from "./dom.js";
import { author, duration, ownId, quoted, sameName, when } from "./formats.js";
import { t } from "./words.js";

export class Verdicts {
  #rows = h("tbody", { id: "rows" });
  #none = h("p", { class: "empty", hidden: "" }, t("verdicts.none"));

  constructor(element, page) {
    this.page = page;
    element.append(h("div", { class: "panel" }, h("table", {}, this.#rows), this.#none));
  }

  async load({ line }) {
    const items = await get("verdicts", { stream: line });
    return () => {
      this.#none.hidden = items.length > 0;
      if (!isPointedAt(this.#rows)) sync(this.#rows, items, (item) => this.#row(item));
    };
  }

  #row(item) {
    const overruled =
      item.source === "human" && item.suggestion !== null && !sameName(item.suggestion, item.label);
    const tag = (text, mood = "") => h("span", { class: `tag ${mood}` }, text);
    return h(
      "tr",
      { "data-id": item.id, onclick: () => this.page.review(item) },
      h(
        "td",
        { title: item.id },
        when(item.timestamp),
        " ",
        h("small", { class: "muted" }, item.stream, " ", ownId(item)),
      ),
      h(
        "td",
        {},
        item.label === null ? h("span", { class: "muted" }, t("verdicts.noLabel")) : h("b", {}, item.label),
        overruled && h("small", { class: "muted" }, " ", t("verdicts.modelSaid", { label: item.suggestion })),
      ),
      h(
        "td",
        {},
        h("span", { class: item.source === "human" ? "person" : "muted" }, author(item)),
        item.request === "open" && tag(t("verdicts.open")),
        item.pending && tag(t("verdicts.pending")),
        item.refusal && tag(t("verdicts.refused", { answer: quoted(item.refusal.label) }), "bad"),
      ),
      h("td", {}, item.duration_seconds === null ? "" : duration(item.duration_seconds)),
      h(
        "td",
        { class: "number" },
        button({}, t(item.request === "open" ? "verdicts.answer" : "verdicts.change")),
      ),
    );
  }
}
