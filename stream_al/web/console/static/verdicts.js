// The latest verdicts, asked about or not.

import { get } from "./api.js";
import { byId, h, sync } from "./dom.js";
import { author, duration, fold, ownId, when } from "./words.js";

export class Verdicts {
  constructor(actions) {
    this.actions = actions;
  }

  // Fetches, and resolves to the function that draws.
  async load({ stream }) {
    const items = await get("verdicts", { stream });
    return () => {
      byId("no-verdicts").hidden = items.length > 0;
      sync(byId("rows"), items, (item) => this.#row(item));
    };
  }

  #row(item) {
    const overruled =
      item.source === "human" && item.suggestion !== null && fold(item.suggestion) !== fold(item.label);
    const tag = (text, mood = "") => h("span", { class: `tag ${mood}` }, text);
    return h(
      "tr",
      { "data-id": item.id, onclick: () => this.actions.review(item) },
      h("td", { title: item.id }, when(item.timestamp)),
      h("td", {}, item.stream, " ", h("small", { class: "muted" }, ownId(item))),
      h(
        "td",
        {},
        item.label === null ? h("span", { class: "muted" }, "none yet") : h("b", {}, item.label),
        overruled && h("small", { class: "muted" }, ` model said ${item.suggestion}`),
      ),
      h(
        "td",
        {},
        h("span", { class: item.source === "human" ? "person" : "muted" }, author(item)),
        item.request === "open" && tag("question open"),
        item.pending && tag("saved, not yet learned"),
        item.refusal && tag(`“${item.refusal.label ?? "can’t tell"}” not accepted`, "bad"),
      ),
      h("td", {}, item.duration_seconds === null ? "" : duration(item.duration_seconds)),
      h(
        "td",
        { class: "number" },
        h("button", { type: "button" }, item.request === "open" ? "Answer" : "Change"),
      ),
    );
  }
}
